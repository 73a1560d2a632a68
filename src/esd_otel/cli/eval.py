"""`esd eval`: replay the Gold Set against an agent."""

from __future__ import annotations

import signal
from pathlib import Path
from typing import Annotated

import typer

from esd_otel.cli.terminal import progress, say
from esd_otel.errors import InputError

app = typer.Typer()
_MAX_TIMEOUT_SECONDS = 86_400


@app.command("eval")
def evaluate(
    agent: Annotated[
        str, typer.Option(metavar="MODULE:FUNCTION", help="Called as FUNCTION(snapshot_data, config), sync or async.")
    ],
    cases: Annotated[Path, typer.Option(metavar="DIR", help="A folder of case files, or one file.")],
    out: Annotated[Path, typer.Option(metavar="REPORT.json", help="Where to write the report.")],
    config: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="TOML, YAML or JSON. Give several to compare them.")
    ] = None,
    repeat: Annotated[int, typer.Option(min=1, max=1_000, help="Replays of each case; all must pass.")] = 1,
    concurrency: Annotated[int, typer.Option(min=1, max=64, help="Cases at once, each in its own process.")] = 4,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="Time allowed for one replay.")] = 120,
    compare: Annotated[
        str | None,
        typer.Option(metavar="MODULE:FUNCTION", help="FUNCTION(expected, actual) -> bool, in place of equality."),
    ] = None,
    allow_tool: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A tool that may run live, such as a calculator.")
    ] = None,
) -> None:
    """Run an agent on each Gold Set case's snapshot, and write a report for `esd gate`."""
    from esd_otel.cli.gold_report import print_report
    from esd_otel.gold.cases import load_cases
    from esd_otel.gold.evaluation import Evaluation, load_configs, superseding
    from esd_otel.gold.messages import Subject
    from esd_otel.settings import load_settings

    if out.resolve().is_relative_to(cases.resolve()) or out.resolve() in [path.resolve() for path in config or ()]:
        raise InputError(f"--out: {out} would replace an input, or be read as a case next time. Write it elsewhere.")
    with superseding(out) as earlier:
        if not 0 < timeout <= _MAX_TIMEOUT_SECONDS:
            raise InputError(f"--timeout: give a number of seconds above 0, up to {_MAX_TIMEOUT_SECONDS:,}.")
        subject = Subject(agent, compare, tuple(allow_tool or ()))
        evaluation = Evaluation(
            subject, load_cases(cases), load_configs(config or ()), load_settings(), repeat, concurrency, timeout
        )
        # CI systems cancel a job with either, and a script's background job starts out deaf to SIGINT.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, signal.default_int_handler)
        with progress() as bar:
            task = bar.add_task("Replaying", total=len(evaluation.cases) * len(evaluation.configs) * repeat)
            report = evaluation.run(out, lambda: bar.advance(task))
    print_report(report)
    if not report.complete:
        kept = f" The earlier report is kept as {earlier}." if earlier else ""
        say(f"Interrupted. {out} keeps the cases that finished, and cannot pass the gate.{kept}", "yellow")
        raise typer.Exit(1)
    if earlier:
        earlier.unlink(missing_ok=True)
    say(f"Wrote {out}. Next: esd gate {out}" + (" --config NAME" if len(report.configs) > 1 else ""))
