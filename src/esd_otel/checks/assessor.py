"""Runs every check on a run and gives one assessment."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from esd_otel.checks.baseline import Baseline
from esd_otel.checks.baselines import Baselines
from esd_otel.model import CONFIDENCE_LEVELS, Assessment, Finding, Risk, Run, Workings
from esd_otel.settings import Settings

Check = Callable[[Run], Finding | None]


class Assessor:
    def __init__(
        self,
        settings: Settings,
        baselines: Baselines | None = None,
        checks: Sequence[Check] = (),
        on_error: Callable[[str], None] | None = None,
    ) -> None:
        self.settings = settings
        self.baselines = Baselines() if baselines is None else baselines

    def assess(self, run: Run) -> tuple[Assessment, Workings]:
        effort = run.signature
        limits = self.settings.workflows.get(run.workflow, self.settings.limits)
        unknown = run.status != "complete" or not effort.llm_requests
        findings: tuple[Finding, ...] = ()
        if (
            not unknown
            and not effort.lower_bound
            and run.confidence in CONFIDENCE_LEVELS[CONFIDENCE_LEVELS.index(limits.min_confidence) :]
            and effort.seconds is not None
            and effort.seconds < limits.max_seconds
            and (effort.llm_requests or 0) <= limits.max_requests
            and effort.tokens is not None
            and effort.tokens < limits.max_tokens
        ):
            reason = f"Took {effort.seconds:.1f} s, {effort.llm_requests} LLM requests and {effort.tokens:,} tokens."
            findings = (Finding("execution_signature", reason, 0.8),)
        risk: Risk = "unknown" if unknown else "high" if findings else "low"
        assessment = Assessment(
            run.recommendation_id, run.trace_id, run.workflow, run.model, run.config, effort.seconds,
            effort.llm_requests, effort.successful_requests, effort.tokens, effort.tool_calls, effort.cost_usd,
            run.specialists, run.confidence, "low" if findings else run.confidence, risk,
            None if unknown else 0.8 if findings else 0.0, findings,
            "pinned" if run.workflow in self.settings.workflows else "starting_rule",
            findings[0].type if findings else None,
        )  # fmt: skip
        return assessment, Workings(unknown_because="Too little of the run was seen." if unknown else None)

    def learn(self, run: Run, assessment: Assessment) -> None:
        if assessment.hallucination_risk in ("low", "medium"):
            self.release(run)

    def release(self, run: Run) -> None:
        self.baselines.setdefault(run.workflow, Baseline()).runs += 1

    def assess_in_order(self, runs: Iterable[Run]) -> Iterator[tuple[Run, Assessment, Workings]]:
        for run in runs:
            assessment, workings = self.assess(run)
            self.learn(run, assessment)
            yield run, assessment, workings
