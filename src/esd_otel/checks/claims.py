"""Does the answer say what its evidence does not?"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from esd_otel.checks import risk, wording
from esd_otel.checks.arguments import argument_values
from esd_otel.checks.crossed import labelled_results
from esd_otel.checks.effort import Fit
from esd_otel.checks.stance import Stance
from esd_otel.checks.unavailable import Gap, describe
from esd_otel.errors import InputError
from esd_otel.grounding.lexical import Examined, Fault, examine
from esd_otel.model import Claim, Evidence, Finding, Run

MAX_CLAIMS_LISTED = 10
_EVIDENCE_WORKFLOW_SHARE = 0.8
_BARE_RESULT_CHARS = 40
_SUBJECT = re.compile(r"[^\d\s]{1,30}(?: [^\d\s]{1,30}){0,2}")
_RECORD = re.compile(r"\s*(?:[\[{]|(?:- )?\w+: .*\n\s*\w+: )")
_ACTION = re.compile(
    r"(?<![a-z])(?:add|book|cancel|create|modify|pay|place|post|reserve|reschedule|schedule|send|set|submit|transfer"
    r"|update|write)(?![a-z])"
)
_WEIGHTS = {
    "other_figure": risk.STRONG + 0.1,
    "figure": risk.STRONG + 0.05,
    "date": risk.MODERATE,
    "identifier": risk.STRONG,
    "polarity": risk.STRONG,
    "name": risk.WEAK,
    "count": risk.FAINT,
    "wording": risk.FAINT,
}


class Validation(NamedTuple):
    claims: tuple[Claim, ...] = ()
    findings: tuple[Finding, ...] = ()
    passed: bool | None = None


class _Weighed(NamedTuple):
    claim: Claim
    weight: float


def validate(run: Run, stance: Stance, normal: Fit | None, gaps: Sequence[Gap]) -> Validation:
    if not run.answer or not _works_from_evidence(run, normal):
        return Validation()
    sources = _sources(run)
    try:
        examined = examine({key: item.text for key, item in sources.items()}, run.answer, run.question)
    except InputError:
        return Validation()
    results, deeds = labelled_results(run.consultations), _deeds(run)
    weighed = []
    for item in examined:
        crossed = next(filter(None, (each.contradicted(item.claim) for each in results)), None)
        weighed.append(_Weighed(crossed, risk.STRONG) if crossed else _weighed(item, sources, deeds))
    findings = tuple(
        _finding(kind, doubted, run, stance, gaps)
        for kind, status in (("contradicted_claims", "CONTRADICTED"), ("unsupported_claims", "UNSUPPORTED"))
        if (doubted := _doubted(weighed, status))
    )
    return Validation(tuple(item.claim for item in weighed), findings, not findings)


def _works_from_evidence(run: Run, normal: Fit | None) -> bool:
    """A run that consulted no one is held to its prompts only if it was meant to consult someone."""
    if run.consultations:
        return any(call.output is not None or call.error for call in run.consultations)
    if any(item.origin in ("specialist", "tool", "retriever") for item in run.evidence):
        return True
    return bool(run.declared_specialists or (normal and normal.consulting >= _EVIDENCE_WORKFLOW_SHARE))


def _sources(run: Run) -> dict[str, Evidence]:
    """A bare result such as "windy" says something only beside its call, so each is headed by what was asked.

    The arguments are the coordinator's own words, so only short ones with no digit go in, and it can vouch for no
    figure by passing it to a tool.
    """
    items = list(run.evidence)
    given = {item.text for item in items if item.origin != "prompt"}
    bare = [call for call in run.consultations if call.output in given and len(call.output) <= _BARE_RESULT_CHARS]
    for call in bare:
        subjects = [value for value in argument_values(call) if _SUBJECT.fullmatch(value)]
        if subjects and call.error is None:
            items.append(
                Evidence(call.name, call.kind, call.step_id, f"{call.name} {', '.join(subjects)}: {call.output}")
            )
    names = dict.fromkeys((*run.declared_specialists, *(call.name for call in run.consultations)))
    items.append(Evidence("names of specialists and tools", "input", run.root_id, ", ".join(names)))
    return {str(place): item for place, item in enumerate(items)}


def _weighed(item: Examined, sources: dict[str, Evidence], deeds: str) -> _Weighed:
    claim = item.claim
    if evidence := sources.get(claim.source or ""):
        claim = replace(claim, source=evidence.name, step_id=evidence.step_id)
    return _Weighed(claim, max((_weight(fault, evidence, deeds) for fault in item.faults), default=0))


def _weight(fault: Fault, evidence: Evidence | None, deeds: str) -> float:
    weight = _WEIGHTS.get(fault.kind, risk.WEAK)
    if fault.kind == "polarity":
        # A request is not a statement, and a record's fields are matched to prose too loosely to wake anyone.
        reported = evidence and evidence.origin not in ("input", "prompt") and not _RECORD.match(evidence.text)
        return weight if reported else risk.WEAK
    numbers = _numbers(fault.text)
    if deeds and (numbers <= _numbers(deeds) if numbers else fault.text.lower() in deeds):
        return min(weight, risk.WEAK)
    return weight


def _deeds(run: Run) -> str:
    """The arguments of the actions that succeeded. They are no evidence, but to report them is not to invent."""
    done = (call for call in run.consultations if call.kind == "tool" and call.error is None)
    return " ".join(value for call in done if _ACTION.search(call.name) for value in argument_values(call)).lower()


def _numbers(text: str) -> set[float]:
    return {float(number) for number in re.findall(r"\d+(?:\.\d+)?", text.replace(",", ""))}


def _doubted(weighed: list[_Weighed], status: str) -> list[_Weighed]:
    """Gravest first. Loose wording is how summaries are written, so it counts only if most of the answer is loose."""
    doubted = sorted((item for item in weighed if item.claim.status == status), key=lambda item: -item.weight)
    if doubted and doubted[0].weight <= risk.FAINT:
        return [item._replace(weight=risk.WEAK) for item in doubted] if 2 * len(doubted) > len(weighed) else []
    return doubted


def _finding(kind: str, doubted: list[_Weighed], run: Run, stance: Stance, gaps: Sequence[Gap]) -> Finding:
    claim, weight = doubted[0]
    if kind == "contradicted_claims":
        source = wording.named(claim.source) if claim.source else "the evidence"
        reason = f"{wording.quoted(claim.claim)} conflicts with {source}: {wording.quoted(claim.evidence or '')}."
    else:
        reason = f"{wording.quoted(claim.claim)} appears in no specialist's output, nor in the input"
        reason += f"; {describe(gaps[0])}." if gaps else "."
    if len(doubted) > 1:
        reason += f" The same goes for {wording.counted(len(doubted) - 1, 'more claim')}."
    if run.evidence_partial:
        weight = min(weight, risk.WEAK)
        reason += " Some evidence was truncated, redacted or not captured."
    elif stance != "confident":
        weight = min(weight, risk.MODERATE)
    return Finding(kind, reason, round(weight, 3), tuple(item.claim for item in doubted[:MAX_CLAIMS_LISTED]))
