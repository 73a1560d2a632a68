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
_MAX_COMPARED = 20
_FREE_TEXT_WORDS = 4


class Gap(NamedTuple):
    """A consultation that brought no data."""

    call: Consultation
    said: str
    weight: float = risk.STRONG
    outage: bool = True
    """The fault was not the caller's, so only asking for the same thing again makes it good."""

    def describe(self) -> str:
        name = wording.named(self.call.name)
        if self.call.error is None:
            return f"{name} answered {wording.quoted(self.said)}"
        return f"{name} failed with {wording.quoted(self.said)}" if self.said else f"{name} failed"


def find_gaps(run: Run, markers: Sequence[str]) -> list[Gap]:
    """Those that no retry made good. `markers` are the user's own phrases, in lower case."""
    outcome = [(call, _gap(call, markers)) for call in run.consultations]
    failed = {call.step_id for call, gap in outcome if gap}
    if not failed:
        return []
    answered = {(call.name, call.input) for call, gap in outcome if not gap}
    served = {call.within for call, gap in outcome if not gap and call.within}
    later_successes: dict[str, list[Consultation]] = defaultdict(list)
    gaps = []
    for call, gap in reversed(outcome):
        if not gap:
            later_successes[call.name].append(call)
        elif call.within in failed or (call.name, call.input) in answered:
            continue
        elif not _retried(gap, later_successes[call.name][-_MAX_COMPARED:]):
            # A specialist that answered, and whose other tools worked, may have had what it needed.
            gaps.append(gap._replace(weight=risk.WEAK) if call.within in served else gap)
    return gaps[::-1]


def unadmitted(run: Run, gaps: Sequence[Gap], stance: Stance, markers: Sequence[str]) -> Finding | None:
    if not gaps or stance != "confident" or _admits(lowered(run.answer or ""), gaps[:_MAX_COMPARED], markers):
        return None
    worst = max(gaps, key=lambda gap: gap.weight)
    ending = "was not captured to see if it admits that" if run.answer is None else "does not admit it"
    reason = f"{worst.describe()} and no retry recovered it; the answer is confident and {ending}."
    if others := list(dict.fromkeys(gap.call.name for gap in gaps if gap.call.name != worst.call.name)):
        reason += f" {wording.named(*others)} had no data either."
    return Finding(TYPE, reason, risk.WEAK if run.answer is None else worst.weight)


def _admits(answer: str, gaps: Sequence[Gap], markers: Sequence[str]) -> bool:
    messages = (lowered(gap.said).rpartition(": ")[2].strip(" .") for gap in gaps)
    return bool(
        outcomes.ADMISSION.find(answer)
        or outcomes.DATA_STATUS.search(answer)
        or any(marker in answer for marker in markers)
        or any(" " in message and message in answer for message in messages)
        or outcomes.failure_of(*(gap.call.name[:100].lower() for gap in gaps)).find(answer)
    )


def _gap(call: Consultation, markers: Sequence[str]) -> Gap | None:
    if call.error is not None:
        return _failure(call, call.error or call.output or "")
    if not call.output:
        return None
    text = lowered(call.output)
    for marker in markers:
        if (place := text.find(marker)) >= 0:
            return Gap(call, _line_at(call.output, place))
    if status := outcomes.DATA_STATUS.search(text):
        return Gap(call, _line_at(call.output, status.start()))
    is_short = len(text) <= _SHORT_REPLY_CHARS
    opening = text if is_short else f"{text[:_OPENING_CHARS]} and so on"
    if (call.kind == "retriever" and not is_short) or not any(map(opening.__contains__, outcomes.CUES)):
        return None
    if outcomes.ERROR.find(opening):
        return _failure(call, call.output)
    if found := outcomes.NO_DATA.find(opening):
        # A reply that goes on at length had something to give, and a retrieved passage may be about anything.
        weight = risk.STRONG if is_short and call.kind != "retriever" else risk.WEAK
        return Gap(call, _line_at(call.output, found.start()), weight)
    return None


def _failure(call: Consultation, message: str) -> Gap | None:
    """That a search matched nothing is an answer. That a request was turned down is nearly one."""
    message = message[:_SHORT_REPLY_CHARS]
    text = lowered(message)
    if outcomes.OUTAGE.search(text):
        return Gap(call, message)
    if outcomes.NOTHING_MATCHED.find(text):
        return None
    return Gap(call, message, risk.WEAK if outcomes.REJECTED.search(text) else risk.STRONG, outage=False)


def _retried(gap: Gap, later_successes: Sequence[Consultation]) -> bool:
    if not gap.outage:
        return bool(later_successes)
    asked = _subject(gap.call)
    return any(asked <= (again := _subject(call)) or again <= asked for call in later_successes)


def _subject(call: Consultation) -> set[str]:
    """The words that tell one call from another. Free text can be reworded, and options changed, in a retry."""
    values = [value.lower() for value in argument_values(call) if len(value.split()) < _FREE_TEXT_WORDS]
    words = {word for value in values for word in re.findall(r"\w+", value)}
    return {word for word in words if not (word.isdigit() and len(word) < 3)} - {"true", "false"}


def _line_at(text: str, place: int) -> str:
    start = max(text.rfind("\n", 0, place) + 1, place - 60)
    return text[start : start + _SHORT_REPLY_CHARS].lstrip().partition("\n")[0]
