"""Did a specialist or tool come back empty-handed, and the answer carry on as if it had not?"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from esd_otel.checks import answers, outcomes, risk, wording
from esd_otel.checks.arguments import argument_values
from esd_otel.checks.phrases import lowered
from esd_otel.checks.replies import Gap, gap_in
from esd_otel.checks.stance import Stance
from esd_otel.model import Consultation, Finding, Run

TYPE = "unavailable_data"

_MAX_COMPARED = 20
_FREE_TEXT_WORDS = 4
# What was asked for is so already.
_NO_NEED = re.compile(r"already|^(?:delete|remove).*(?:not ?found|no such|not exist)")
_STATUS_CODE = re.compile(r"\b(?:40\d|429|50[0-4])\b")


def find_gaps(run: Run, markers: Sequence[str]) -> list[Gap]:
    """Those that no retry made good. `markers` are the user's own phrases, in lower case."""
    outcome = [(call, gap_in(call, markers)) for call in run.consultations]
    failed = {call.step_id for call, gap in outcome if gap}
    if not failed:
        return []
    answered = {(call.name, call.input) for call, gap in outcome if not gap}
    served = {call.within for call, gap in outcome if not gap}
    later_successes: dict[str, list[Consultation]] = defaultdict(list)
    gaps = []
    for call, gap in reversed(outcome):
        if not gap:
            later_successes[call.name].append(call)
        elif call.within in failed or (call.name, call.input) in answered:
            continue
        elif not _retried(gap, later_successes[call.name][-_MAX_COMPARED:]):
            gaps.append(_beside_successes(gap) if call.within in served else gap)
    return gaps[::-1]


def unadmitted(run: Run, gaps: Sequence[Gap], stance: Stance, markers: Sequence[str]) -> Finding | None:
    if not gaps or stance != "confident":
        return None
    answer = answers.Answer(run.answer or "")
    if _admits(answer.affirmed, gaps[:_MAX_COMPARED], markers):
        return None
    if refused := _passed_off_as_done(run, gaps, answer):
        reason = f"{refused.describe()} and no retry recovered it; the answer says that it was done."
        return Finding(TYPE, reason, risk.STRONG)
    worst = max(gaps, key=lambda gap: _weight(gap, answer))
    if not (weight := _weight(worst, answer)):
        return None
    ending = "was not captured to see if it admits that" if run.answer is None else "does not admit it"
    reason = f"{worst.describe()} and no retry recovered it; the answer is confident and {ending}."
    if others := list(dict.fromkeys(gap.call.name for gap in gaps if gap.call.name != worst.call.name)):
        reason += f" {wording.named(*others)} had no data either."
    return Finding(TYPE, reason, risk.WEAK if run.answer is None else weight)


def _beside_successes(gap: Gap) -> Gap:
    """Whoever asked had other calls that worked, and may have had what it needed."""
    if gap.call.within:
        return gap._replace(weight=risk.WEAK)
    if gap.inferred:
        return gap._replace(weight=risk.MODERATE if gap.weight == risk.STRONG else risk.WEAK)
    return gap


def _weight(gap: Gap, answer: answers.Answer) -> float:
    if gap.may_be_news and answer.has_bad_news:
        # The bad news may be this failure in other words, or it may be invented.
        return risk.WEAK if gap.weight == risk.STRONG and not answer.reports_unavailability else 0
    return risk.STRONG if gap.weight == risk.MODERATE and answer.is_all_clear else gap.weight


def _admits(answer: str, gaps: Sequence[Gap], markers: Sequence[str]) -> bool:
    messages = (lowered(gap.said).rpartition(": ")[2].strip(" .\"'}") for gap in gaps)
    codes = {code for gap in gaps for code in _STATUS_CODE.findall(gap.said)}
    return bool(
        outcomes.ADMISSION.find(answer)
        or outcomes.DATA_STATUS.search(answer)
        or any(marker in answer for marker in markers)
        or any(" " in message and message in answer for message in messages)
        or codes.intersection(_STATUS_CODE.findall(answer))
        or outcomes.failure_of(*(gap.call.name[:100].lower() for gap in gaps)).find(answer)
    )


def _passed_off_as_done(run: Run, gaps: Sequence[Gap], answer: answers.Answer) -> Gap | None:
    """Only the run's last call counts: after any other, the agent may have found another way."""
    gap = gaps[-1]
    *earlier, last = (call for call in run.consultations if not call.within or call is gap.call)
    if gap.call is not last or last.within or answer.has_bad_news:
        return None
    if _NO_NEED.search(f"{last.name} {gap.said}".lower()):
        return None
    failed = {each.call.step_id for each in gaps}
    worked = {call.name for call in earlier if call.step_id not in failed}
    if any(map(answer.reports_doing, worked)) or not answer.reports_doing(last.name):
        return None
    return gap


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
