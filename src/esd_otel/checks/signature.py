"""Was the run a shortcut? Judged by fixed limits or by its workflow's baseline."""

from __future__ import annotations

from esd_otel.checks import risk, wording
from esd_otel.checks.effort import Fit, Sample
from esd_otel.checks.stance import Stance
from esd_otel.model import Finding, Run, Signature
from esd_otel.settings import Limits
from esd_otel.text import counted

TYPE = "execution_signature"
_UNSEEN = " Its answer was not captured, so it may not have been a confident one."


def as_signature(limits: Limits) -> Signature:
    return Signature(seconds=limits.max_seconds, llm_requests=limits.max_requests, tokens=limits.max_tokens)


def against_limits(run: Run, stance: Stance, limits: Limits, *, pinned: bool) -> Finding | None:
    """The starting rule knows nothing of the workflow, so it acts only on a confidence that was stated."""
    effort = run.signature
    if stance != "confident" or not (pinned or run.confidence) or effort.lower_bound:
        return None
    if effort.seconds is None or not effort.llm_requests or effort.tokens is None:
        return None
    if effort.seconds >= limits.max_seconds or effort.llm_requests > limits.max_requests:
        return None
    if effort.tokens >= limits.max_tokens:
        return None
    rule = (
        f"under {limits.max_seconds:g} s, at most {counted(limits.max_requests, 'request')} "
        f"and under {limits.max_tokens:,} tokens"
    )
    workflow = wording.named(run.workflow)
    source = (
        f"the limits pinned for {workflow} ({rule})"
        if pinned
        else f"the starting rule ({rule}), which applies until {workflow} has a baseline"
    )
    confidence = f"{run.confidence} confidence" if run.confidence else "a confident answer"
    return Finding(TYPE, f"Took {wording.effort(effort)} with {confidence}; that meets {source}.", risk.STRONG)


def against_baseline(run: Run, sample: Sample, stance: Stance, normal: Fit, runs: int, budget: float) -> Finding | None:
    shortfall = normal.shortfall(sample, budget) if stance in ("confident", "unseen") else 0
    if not shortfall:
        return None
    usual = normal.quickest.usual.scaled()
    took = Signature(
        seconds=run.signature.seconds if usual.seconds else None,
        llm_requests=sample.requests if usual.llm_requests else None,
        tokens=sample.tokens if usual.tokens else None,
    )
    takes = Signature(
        seconds=usual.seconds if took.seconds else None,
        llm_requests=usual.llm_requests if took.llm_requests else None,
        tokens=usual.tokens if took.tokens else None,
    )
    reason = (
        f"Took {wording.effort(took)}; {wording.named(run.workflow)} usually takes {wording.effort(takes, units=False)}"
        f"{' at the quicker of its two speeds' if normal.two_speeds else ''} ({counted(runs, 'run')})."
    )
    if stance == "unseen":
        return Finding(TYPE, reason + _UNSEEN, risk.MODERATE)
    return Finding(TYPE, reason, round(risk.STRONG + 0.15 * min(shortfall, 1), 3))
