"""Results as rows of text, for the terminal and for Markdown. The first row is the header."""

from __future__ import annotations

from fractions import Fraction

from esd_otel.gold.gate import Decision, percent
from esd_otel.gold.report import CaseResult, ConfigResult, Report
from esd_otel.text import shortened

Rows = list[list[str]]
_CELL_CHARS = 400
_MISSING = "It is in the approved report, but not in this one."


def summary_rows(configs: list[ConfigResult]) -> Rows:
    rows = [["Config", "Passed", "Failed", "Errors", "Pass rate", "Mean time", "Requests", "Tokens", "Cost"]]
    for config in configs:
        summary = config.summary
        rate = percent(Fraction(summary.passed, summary.cases)) if summary.cases else "unknown"
        counts = map(str, (summary.passed, summary.failed, summary.errors))
        means = {
            "{:,.1f} s": summary.mean_seconds,
            "{:,.1f}": summary.mean_llm_requests,
            "{:,.0f}": summary.mean_tokens,
            "${:,.4f}": summary.mean_cost_usd,
        }
        figures = ("unknown" if mean is None else form.format(mean) for form, mean in means.items())
        rows.append([config.name, *counts, rate, *figures])
    return rows


def difference_rows(report: Report) -> Rows:
    rows = [[case_id, *(case.label for case in cases)] for case_id, cases in report.differing().items()]
    return [["Case", *(config.name for config in report.configs)], *rows]


def problem_rows(labelled: list[tuple[str, CaseResult]]) -> Rows:
    rows = [
        [case.case_id, label, *map(_short, (case.expected, case.actual, " ".join(case.worst.reasons)))]
        for label, case in labelled
    ]
    return [["Case", "Result", "Expected", "Actual", "Why"], *rows]


def decision_rows(decision: Decision) -> Rows:
    rows = problem_rows([(decision.label(case), case) for case in decision.not_passed])
    return rows + [[case.case_id, "missing", _short(case.expected), "(not run)", _MISSING] for case in decision.missing]


def _short(text: str) -> str:
    return shortened(text, _CELL_CHARS)
