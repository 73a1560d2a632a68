"""`esd gate`: approve or refuse a deployment."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from esd_otel.errors import InputError

app = typer.Typer()


@app.command("gate")
def gate(
    report: Annotated[Path, typer.Argument(metavar="REPORT.json", help="Written by `esd eval`.")],
    approved: Annotated[
        Path | None, typer.Option(metavar="EARLIER.json", help="The report of what is deployed now.")
    ] = None,
    config: Annotated[str | None, typer.Option(metavar="NAME", help="Which one, if the report holds several.")] = None,
    approved_config: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Likewise for the approved report; by default a pass under any counts."),
    ] = None,
    min_pass_rate: Annotated[str, typer.Option(metavar="SHARE", help="As 85% or 0.85.")] = "85%",
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write Markdown for a pull request.")
    ] = None,
) -> None:
    """Approve (exit 0) only if enough cases pass and none has regressed or gone missing; otherwise exit 1."""
    from esd_otel.cli.gold_report import print_decision
    from esd_otel.files import replace_file
    from esd_otel.gold.gate import approved_cases, choose_config, decide, parse_pass_rate
    from esd_otel.gold.junit import to_junit
    from esd_otel.gold.markdown import to_markdown
    from esd_otel.gold.report import load_report

    if approved_config and not approved:
        raise InputError("--approved-config needs --approved EARLIER.json.")
    current = load_report(report)
    decision = decide(
        choose_config(current, config),
        complete=current.complete,
        min_pass_rate=parse_pass_rate(min_pass_rate),
        approved=approved_cases(load_report(approved), approved_config) if approved else None,
    )
    if junit:
        replace_file(junit, to_junit(decision))
    if markdown:
        replace_file(markdown, to_markdown(decision))

    print_decision(decision)
    raise typer.Exit(0 if decision.approved else 1)
