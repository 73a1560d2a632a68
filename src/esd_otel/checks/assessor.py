"""Runs every check on a run, and gives one assessment."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

from esd_otel.checks import risk, signature
from esd_otel.checks.baselines import Baselines
from esd_otel.checks.brief import Brief
from esd_otel.checks.claims import Validation, validate
from esd_otel.checks.custom import Check, call_check, load_check
from esd_otel.checks.effort import Fit, Sample
from esd_otel.checks.missing import missing_specialists
from esd_otel.checks.stance import Stance, stance_of
from esd_otel.checks.stored import sample_of
from esd_otel.checks.unavailable import find_gaps, unadmitted
from esd_otel.model import Assessment, Basis, Finding, Run, Signature, Workings
from esd_otel.settings import Limits, Settings

MAX_RUNS_HELD = 1_000
_UNFINISHED = {
    "failed": "The run ended in an error, and a crash is fast and cheap without being a shortcut.",
    "incomplete": "Part of the run never arrived, so its effort is not known.",
}
_NO_REQUESTS = "No LLM request was seen. Check that the LLM client is instrumented and that the trace is sampled."

logger = logging.getLogger(__name__)

Assessed = tuple[Run, Assessment, Workings]


class Assessor:
    """`on_error` is told "check" each time that a check crashes."""

    def __init__(
        self,
        settings: Settings,
        baselines: Baselines | None = None,
        checks: Sequence[Check] = (),
        on_error: Callable[[str], None] | None = None,
    ) -> None:
        self.settings = settings
        self.baselines = Baselines() if baselines is None else baselines
        self._checks = (*checks, *map(load_check, settings.checks))
        self._markers = [marker.strip().lower() for marker in settings.unavailable_markers if marker.strip()]
        self._on_error = on_error
        self._crashed: set[int] = set()

    def assess(self, run: Run, brief: Brief | None = None) -> tuple[Assessment, Workings]:
        """Does no I/O and learns nothing. Give the run's `brief` if its claims have been examined already."""
        baseline = self.baselines.get(run.workflow)
        normal, runs = (baseline.fit(), baseline.runs) if baseline else (None, 0)
        pinned = run.workflow in self.settings.workflows
        basis: Basis = "pinned" if pinned else "baseline" if normal else "starting_rule"
        usual = normal.signature if normal else None
        if run.status != "complete":
            why = _UNFINISHED[run.status]
            return _assessment(run, basis), Workings(normal=usual, baseline_runs=runs, unknown_because=why)

        stance = self._stance(run)
        shortcut, limits = self._judge_effort(run, stance, None if pinned else normal, runs)
        # With no request in sight the instrumentation may be off, and then habits say nothing about this run.
        habits = normal if run.signature.llm_requests else None
        skipped, missing = missing_specialists(run, stance, habits)
        gaps = find_gaps(run, self._markers)
        validation = validate(run, stance, habits, gaps, brief) if self.settings.validate_claims else Validation()
        found = (shortcut, *validation.findings, unadmitted(run, gaps, stance, self._markers), skipped)
        findings = sorted(filter(None, (*found, *self._own_findings(run))), key=lambda finding: -finding.score)

        known = bool(findings or run.signature.llm_requests)
        return _assessment(run, basis, findings if known else None, validation.passed), Workings(
            claims=validation.claims,
            normal=usual,
            limits=limits,
            baseline_runs=runs,
            unavailable=tuple(dict.fromkeys(gap.call.name for gap in gaps)),
            missing=missing,
            unknown_because=None if known else _NO_REQUESTS,
        )

    def learn(self, run: Run, assessment: Assessment) -> None:
        """Call it for every assessment: the baseline decides which of them teach it."""
        if assessment.hallucination_risk == "unknown" or not _can_teach(run):
            return
        if baseline := self.baselines.open(run.workflow):
            others = (finding for finding in assessment.findings if finding.type != signature.TYPE)
            baseline.learn(
                _sample(run, self._stance(run)),
                flagged=assessment.flagged,
                flagged_for_more_than_effort=assessment.flagged and risk.risk_score(others) >= risk.HIGH_FROM,
            )

    def release(self, run: Run) -> None:
        """A person said that our flag was wrong."""
        if _can_teach(run) and (baseline := self.baselines.open(run.workflow)):
            baseline.release(_sample(run, "confident"), self.settings.false_alarm_budget)

    def assess_in_order(self, runs: Iterable[Run]) -> Iterator[Assessed]:
        """Assess and learn as if live, but judge a workflow's first runs by the baseline that they form."""
        held: dict[str, list[Assessed]] = {}
        room = MAX_RUNS_HELD
        for run in runs:
            assessment, workings = self.assess(run)
            self.learn(run, assessment)
            if assessment.basis != "starting_rule":
                yield run, assessment, workings
                continue
            held.setdefault(run.workflow, []).append((run, assessment, workings))
            room -= 1
            baseline = self.baselines.get(run.workflow)
            if baseline and baseline.formed:
                room += len(held[run.workflow])
                yield from ((first, *self.assess(first)) for first, _, _ in held.pop(run.workflow))
            elif room < 0:
                longest_waiting = held.pop(next(iter(held)))
                room += len(longest_waiting)
                yield from longest_waiting
        for waiting in held.values():
            yield from waiting

    def _limits(self, run: Run) -> Limits:
        return self.settings.workflows.get(run.workflow, self.settings.limits)

    def _stance(self, run: Run) -> Stance:
        return stance_of(run, self._limits(run).min_confidence)

    def _judge_effort(
        self, run: Run, stance: Stance, normal: Fit | None, runs: int
    ) -> tuple[Finding | None, Signature]:
        """The finding, and the limits that were applied."""
        if normal is None:
            limits, pinned = self._limits(run), run.workflow in self.settings.workflows
            return signature.against_limits(run, stance, limits, pinned=pinned), signature.as_signature(limits)
        budget = self.settings.false_alarm_budget
        finding = None
        if run.signature.llm_requests:
            finding = signature.against_baseline(run, _sample(run, stance), stance, normal, runs, budget)
        return finding, normal.limits(budget)

    def _own_findings(self, run: Run) -> Iterator[Finding | None]:
        for place, check in enumerate(self._checks):
            try:
                yield call_check(check, run)
            except Exception:
                if place not in self._crashed:
                    self._crashed.add(place)
                    logger.exception("The check %r crashed. It is skipped whenever it does; this is said once.", check)
                if self._on_error:
                    self._on_error("check")


def _can_teach(run: Run) -> bool:
    return run.status == "complete" and bool(run.signature.llm_requests)


def _sample(run: Run, stance: Stance) -> Sample:
    return sample_of(run.signature, run.specialists, doubtful=stance in ("hedged", "declined"))


def _assessment(
    run: Run, basis: Basis, findings: list[Finding] | None = None, validation_passed: bool | None = None
) -> Assessment:
    """Without `findings`, not even an empty list, the risk is unknown."""
    score = None if findings is None else risk.risk_score(findings)
    level = "unknown" if score is None else risk.level(score)
    effort = run.signature
    return Assessment(
        recommendation_id=run.recommendation_id,
        trace_id=run.trace_id,
        workflow=run.workflow,
        model=run.model,
        config=run.config,
        execution_time_seconds=effort.seconds,
        llm_requests=effort.llm_requests,
        successful_requests=effort.successful_requests,
        token_count=effort.tokens,
        tool_calls=effort.tool_calls,
        cost_usd=effort.cost_usd,
        specialists=run.specialists,
        confidence=run.confidence,
        effective_confidence="low" if level == "high" else run.confidence,
        hallucination_risk=level,
        risk_score=score,
        findings=tuple(findings or ()),
        basis=basis,
        detection_method=findings[0].type if findings else None,
        validation_passed=validation_passed,
    )
