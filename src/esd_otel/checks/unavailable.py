"""Did a specialist or tool come back empty-handed, and the answer carry on as if it had not?"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from esd_otel.checks import outcomes, risk, wording
from esd_otel.checks.arguments import argument_values
from esd_otel.checks.phrases import lowered
from esd_otel.checks.stance import Stance
from esd_otel.model import Consultation, Finding, Run

TYPE = "unavailable_data"

# In a long reply such phrases are usually its subject (an email, a log, an article), so only the opening counts.
_OPENING_CHARS = 160
_SHORT_REPLY_CHARS = 400
_ERROR_CHARS = 1_000
_RETRIES_COMPARED = 50
_FREE_TEXT_WORDS = 4


class Gap(NamedTuple):
    """A consultation that brought no data, and that no retry made good."""

    call: Consultation
    said: str
    weight: float


def find_gaps(run: Run, markers: Sequence[str]) -> list[Gap]:
    """`markers` are the user's own phrases, in lower case."""
    calls = run.consultations
    faults = [_fault(call, markers) for call in calls]
    if not any(faults):
        return []
    later_successes: dict[str, list[Consultation]] = defaultdict(list)
    served = {call.within for call, fault in zip(calls, faults, strict=True) if not fault}
    failed = {call.step_id for call, fault in zip(calls, faults, strict=True) if fault}
    gaps = []
    for call, fault in zip(reversed(calls), reversed(faults), strict=True):
        if not fault:
            later_successes[call.name].append(call)
        elif call.within not in failed and not _recovered(fault, later_successes[call.name][-_RETRIES_COMPARED:]):
            # A specialist that answered, and whose other tools worked, may have had what it needed.
            gaps.append(fault._replace(weight=risk.WEAK) if call.within and call.within in served else fault)
    return gaps[::-1]


def unadmitted(run: Run, gaps: Sequence[Gap], stance: Stance, markers: Sequence[str]) -> Finding | None:
    if not gaps or stance != "confident":
        return None
    answer = lowered(run.answer or "")
    names = {gap.call.name[:100].lower() for gap in gaps[:_RETRIES_COMPARED]}
    if outcomes.ADMISSION.find(answer) or outcomes.DATA_STATUS.search(answer):
        return None
    if any(marker in answer for marker in markers) or outcomes.failure_of(*sorted(names)).find(answer):
        return None
    worst = max(gaps, key=lambda gap: gap.weight)
    others = list(dict.fromkeys(gap.call.name for gap in gaps if gap.call.name != worst.call.name))
    also = f" {wording.named(*others)} had no data either." if others else ""
    if run.answer is None:
        ending = "the answer is confident, and was not captured to see whether it admits that"
        return Finding(TYPE, f"{describe(worst)} and no retry recovered it; {ending}.{also}", risk.WEAK)
    ending = "the answer is confident and does not admit it"
    return Finding(TYPE, f"{describe(worst)} and no retry recovered it; {ending}.{also}", worst.weight)


def describe(gap: Gap) -> str:
    name = wording.named(gap.call.name)
    if gap.call.error is None:
        return f"{name} answered {wording.quoted(gap.said)}"
    return f"{name} failed with {wording.quoted(gap.said)}" if gap.said else f"{name} failed"


def _fault(call: Consultation, markers: Sequence[str]) -> Gap | None:
    if call.error is not None:
        return _failure(call, call.error or call.output or "")
    if not call.output:
        return None
    text = lowered(call.output)
    for marker in markers:
        if (place := text.find(marker)) >= 0:
            return Gap(call, _line_at(call.output, place), risk.STRONG)
    if status := outcomes.DATA_STATUS.search(text):
        return Gap(call, _line_at(call.output, status.start()), risk.STRONG)
    opening = text if len(text) <= _SHORT_REPLY_CHARS else text[:_OPENING_CHARS] + " …x"
    if call.kind == "retriever" or not outcomes.CUES.search(opening):
        return None
    if outcomes.ERROR.find(opening):
        return _failure(call, call.output)
    if found := outcomes.NO_DATA.find(opening):
        # A reply that goes on at length had something to give.
        return Gap(call, _line_at(call.output, found.start()), risk.STRONG if opening is text else risk.WEAK)
    return None


def _failure(call: Consultation, message: str) -> Gap | None:
    """That a search matched nothing is an answer. That a request was turned down is nearly one."""
    text = message[:_ERROR_CHARS].lower()
    if outcomes.OUTAGE.search(text):
        return Gap(call, message, risk.STRONG)
    if outcomes.NOTHING_MATCHED.find(text):
        return None
    return Gap(call, message, risk.WEAK if outcomes.REJECTED.search(text) else risk.STRONG)


def _recovered(gap: Gap, later_successes: Sequence[Consultation]) -> bool:
    """After an outage a retry asks for the same thing. After any other error it may well correct its arguments."""
    if gap.call.error is not None and not outcomes.OUTAGE.search(gap.said[:_ERROR_CHARS].lower()):
        return bool(later_successes)
    if gap.weight < risk.STRONG or not later_successes:
        return bool(later_successes)
    asked = _subject(gap.call)
    return any(asked <= (again := _subject(call)) or again <= asked for call in later_successes)


def _subject(call: Consultation) -> set[str]:
    """The words that tell one call from another. Free text can be reworded, and options changed, in a retry."""
    values = [value.lower() for value in argument_values(call) if len(value.split()) < _FREE_TEXT_WORDS]
    words = {word for value in values for word in re.findall(r"\w+", value)}
    return {word for word in words if not (word.isdigit() and len(word) < 3)} - {"true", "false"}


def _line_at(text: str, place: int) -> str:
    start = max(text.rfind("\n", 0, place) + 1, place - 60, 0)
    return text[start : start + _SHORT_REPLY_CHARS].lstrip().partition("\n")[0]
