"""An evaluation's report and the gate's decision on the terminal."""

from __future__ import annotations

from rich import box
from rich.table import Table
from rich.text import Text

from esd_otel.cli.terminal import console, plain
from esd_otel.gold.gate import Decision
from esd_otel.gold.report import Report
from esd_otel.gold.tables import Rows, decision_rows, difference_rows, problem_rows, summary_rows

_STYLES = {"passed": "green", "failed": "red", "error": "magenta", "flaky": "yellow", "regression:": "bold red"}
_MARKS = {True: ("ok", "green"), False: ("FAIL", "bold red"), None: ("note", "yellow")}


def print_report(report: Report) -> None:
    for config in report.configs:
        under = f" under {config.name}" if len(report.configs) > 1 else ""
        _print_problems(problem_rows([(case.label + under, case) for case in config.cases if case.status != "passed"]))
    _print_table("Cases on which the configs differ", difference_rows(report))
    _print_table("Summary (time, requests, tokens and cost are means per replay)", summary_rows(report.configs))


def print_decision(decision: Decision) -> None:
    _print_problems(decision_rows(decision))
    output = console()
    for condition in decision.conditions:
        mark, style = _MARKS[condition.met]
        output.print(plain(f"{mark:4}", style), plain(condition.reason), soft_wrap=True)
    verdict, style = ("Approved", "bold green") if decision.approved else ("Refused", "bold red")
    output.print(plain(f"{verdict}: {decision.config.name}", style), soft_wrap=True)


def _print_problems(rows: Rows) -> None:
    """In lines that are not wrapped, so that a CI log can be searched."""
    output = console()
    header, *body = rows
    for case_id, result, *details in body:
        output.print(plain(case_id, "bold"), _status(result), sep="  ", soft_wrap=True)
        for name, detail in zip(header[2:], details, strict=True):
            output.print(plain(f"  {name:9}", "dim"), plain(detail), soft_wrap=True)
        output.print()


def _print_table(title: str, rows: Rows) -> None:
    header, *body = rows
    if body:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for name in header:
            table.add_column(plain(name), overflow="fold")
        for first, *rest in body:
            table.add_row(plain(first, "bold"), *map(_status, rest))
        console().print(plain(title, "bold"), table, "", sep="\n")


def _status(text: str) -> Text:
    return plain(text, _STYLES.get(text.partition(" ")[0], ""))
