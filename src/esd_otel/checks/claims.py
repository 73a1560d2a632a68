"""Does the answer say what its evidence does not?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from esd_otel.checks import risk, wording
from esd_otel.checks.crossed import labelled_results
from esd_otel.checks.effort import Fit
from esd_otel.checks.stance import Stance
from esd_otel.checks.unavailable import Gap, describe
from esd_otel.errors import InputError
from esd_otel.grounding.lexical import Examined, examine
from esd_otel.model import Claim, Evidence, Finding, Run

MAX_CLAIMS_LISTED = 10
_EVIDENCE_WORKFLOW_SHARE = 0.8
_WEIGHTS = {
    "other_figure": risk.STRONG + 0.1,
    "figure": risk.STRONG + 0.05,
    "date": risk.STRONG,
    "identifier": risk.STRONG,
    "polarity": risk.STRONG,
    "name": risk.WEAK,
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
    results = labelled_results(run.consultations)
    weighed = []
    for item in examined:
        crossed = next(filter(None, (each.contradicted(item.claim) for each in results)), None)
        weighed.append(_Weighed(crossed, risk.STRONG) if crossed else _weighed(item, sources))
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
    """The checker reads a source's name as part of it, and one specialist may have answered many times."""
    return {f"{item.name}{' ' * 0}#{place}": item for place, item in enumerate(run.evidence)}


def _weighed(item: Examined, sources: dict[str, Evidence]) -> _Weighed:
    claim = item.claim
    if evidence := sources.get(claim.source or ""):
        claim = replace(claim, source=evidence.name, step_id=evidence.step_id)
    return _Weighed(claim, max((_WEIGHTS.get(fault.kind, risk.WEAK) for fault in item.faults), default=0))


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
