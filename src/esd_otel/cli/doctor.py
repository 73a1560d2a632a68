"""`esd doctor`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from esd_otel.cli.terminal import console, plain, print_json

app = typer.Typer()

_STYLES = {"ok": "green", "note": "yellow", "problem": "bold red"}


@app.command("doctor")
def doctor(
    module: Annotated[
        str | None,
        typer.Option("--app", metavar="MODULE", help="Import this module first, to examine the tracing it sets up."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
) -> None:
    """Find out why you see nothing. Run it in the app's folder, with the app's environment."""
    from rich.table import Table

    from esd_otel.sdk.doctor import examine

    with redirect_stdout(sys.stderr):
        diagnoses = list(examine(module))
    if as_json:
        for diagnosis in diagnoses:
            print_json(diagnosis._asdict())
        return
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, style="bold")
    table.add_column(overflow="fold")
    for topic, state, seen, fix in diagnoses:
        table.add_row(plain(state, _STYLES[state]), topic, plain(seen))
        if fix:
            table.add_row("", "", plain(f"→ {fix}", "" if state == "problem" else "dim"))
    console().print(table)
    problems = sum(diagnosis.state == "problem" for diagnosis in diagnoses)
    console().print(f"\nProblems: {problems}." if problems else "\nNo problem found.")
