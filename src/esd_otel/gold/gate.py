"""Whether a report is good enough to deploy."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fractions import Fraction

from esd_otel.errors import InputError
from esd_otel.gold.report import CaseResult, ConfigResult, Report

_NAMED_IN_A_SENTENCE = 10


@dataclass(frozen=True, slots=True)
class Condition:
    name: str
    met: bool | None
    """None when it was not checked."""
    reason: str


@dataclass(frozen=True, slots=True)
class Decision:
    config: ConfigResult
    conditions: tuple[Condition, ...]
    regressions: frozenset[str]
    missing: tuple[CaseResult, ...]
    """As they were in the approved report."""

    @property
    def approved(self) -> bool:
        return all(condition.met is not False for condition in self.conditions)

    @property
    def not_passed(self) -> list[CaseResult]:
        """Regressions first."""
        cases = [case for case in self.config.cases if case.status != "passed"]
        return sorted(cases, key=lambda case: case.case_id not in self.regressions)

    def label(self, case: CaseResult) -> str:
        return f"regression: {case.label}" if case.case_id in self.regressions else case.label


def parse_pass_rate(text: str) -> Fraction:
    """`85%`, `85` and `0.85` are the same. Exact, so that 17 of 20 is never a rounding error short of it."""
    if match := re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{1,9})?|\.[0-9]{1,9}) ?(%?)", text.strip()):
        number = Fraction(match[1])
        rate = number / 100 if match[2] or number > 1 else number
        if rate <= 1:
            return rate
    raise InputError(f"--min-pass-rate: {text!r} is not a share from 0% to 100%. Write it as 85% or 0.85.")


def percent(share: Fraction) -> str:
    """Rounded down, so that a rate just short of the minimum does not print as the minimum."""
    return f"{int(share * 1000) / 10:g}%"


def choose_config(report: Report, name: str | None, option: str = "--config") -> ConfigResult:
    names = ", ".join(config.name for config in report.configs)
    if name is None and len(report.configs) > 1:
        raise InputError(f"The report holds several configs ({names}). Choose one with {option} NAME.")
    config = report.configs[0] if name is None else report.config(name)
    if config is None:
        raise InputError(f"{option}: that report has no config named {name!r}. It holds: {names}.")
    return config


def approved_cases(approved: Report, name: str | None) -> dict[str, CaseResult]:
    """By id. Of several configs we cannot know which was deployed, so unless one is named, a pass under any counts."""
    if not approved.complete:
        raise InputError("--approved: that report is of an interrupted evaluation. Use one that passed the gate.")
    configs = approved.configs if name is None else [choose_config(approved, name, "--approved-config")]
    cases: dict[str, CaseResult] = {}
    for config in configs:
        cases |= {case.case_id: case for case in config.cases if case.status == "passed" or case.case_id not in cases}
    if not cases:
        raise InputError("--approved: that report holds no cases. Use one that passed the gate.")
    return cases


def decide(
    config: ConfigResult, *, complete: bool, min_pass_rate: Fraction, approved: dict[str, CaseResult] | None
) -> Decision:
    conditions = [_pass_rate(config, min_pass_rate)]
    if not complete:
        reason = "The evaluation was interrupted, so its report is incomplete. Run it again."
        conditions.insert(0, Condition("complete", False, reason))
    if approved is None:
        reason = "Regressions were not checked: no --approved report was given."
        return Decision(config, (*conditions, Condition("no regressions", None, reason)), frozenset(), ())

    now = {case.case_id: case.status for case in config.cases}
    regressions = [
        case_id
        for case_id, before in approved.items()
        if before.status == "passed" and now.get(case_id) in ("failed", "error")
    ]
    reason = "Every case that passed in the approved report, and ran now, still passes."
    if regressions:
        reason = f"Passed in the approved report, but not now: {_listed(regressions)}."
    conditions.append(Condition("no regressions", not regressions, reason))
    # A case that failed before counts too, or deleting it would raise the pass rate.
    missing = [case_id for case_id in approved if case_id not in now]
    if missing:
        reason = f"In the approved report, but missing now: {_listed(missing)}."
        conditions.append(Condition("no missing cases", False, reason))
    return Decision(config, tuple(conditions), frozenset(regressions), tuple(approved[case_id] for case_id in missing))


def _pass_rate(config: ConfigResult, minimum: Fraction) -> Condition:
    summary = config.summary
    if not summary.cases:
        return Condition("pass rate", False, "The report holds no cases.")
    rate = Fraction(summary.passed, summary.cases)
    reason = f"{summary.passed} of {summary.cases} passed ({percent(rate)}); at least {percent(minimum)} must."
    return Condition("pass rate", rate >= minimum, reason)


def _listed(case_ids: list[str]) -> str:
    more = len(case_ids) - _NAMED_IN_A_SENTENCE
    return ", ".join(case_ids[:_NAMED_IN_A_SENTENCE]) + (f" and {more} more" if more > 0 else "")
