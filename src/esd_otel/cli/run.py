"""`esd run`."""

from __future__ import annotations

from typing import Annotated

import typer

app = typer.Typer()


@app.command("run", context_settings={"allow_interspersed_args": False})
def run(command: Annotated[list[str], typer.Argument(help="The program and its arguments, after `--`.")]) -> None:
    """Run a Python app, unchanged, and assess its agents' runs: esd run -- python app.py"""
    from esd_otel.sdk.launch import launch

    launch(command)
