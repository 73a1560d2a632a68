"""`esd check`: a response against its source, claim by claim."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from esd_otel.cli.terminal import print_json, progress
from esd_otel.errors import InputError

if TYPE_CHECKING:
    from esd_otel.grounding.batch.rows import Row

MAX_FILE_BYTES = 256 * 2**20
_STANDARD_INPUT = "-"

app = typer.Typer()


@app.command("check")
def check(
    source: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="What the response may rely on. Repeat for several.")
    ] = None,
    response: Annotated[
        str | None, typer.Option(metavar="FILE", help="The text to check; - reads standard input.")
    ] = None,
    question: Annotated[str | None, typer.Option(metavar="TEXT", help="What the response answers.")] = None,
    batch: Annotated[
        str | None, typer.Option(metavar="FILE", help="JSON lines or CSV of id, source, response, optional question.")
    ] = None,
    checker: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="lexical (the default), nli, judge or judge:MODEL. Repeat to compare."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object per row and checker.")] = False,
) -> None:
    """Check a response against its source, claim by claim."""
    from esd_otel.cli import check_report
    from esd_otel.grounding.batch import check_rows, choose_checkers
    from esd_otel.grounding.batch.rows import read_rows
    from esd_otel.settings import load_settings

    checkers = choose_checkers(checker or ["lexical"], load_settings())
    if batch is not None and not source and response is None and question is None:
        rows = read_rows(_read(batch, errors="surrogateescape"), "standard input" if batch == "-" else batch)
    elif batch is None and source and response is not None:
        rows = [_one_row(source, response, question)]
    else:
        raise InputError("Give either --source FILE and --response FILE, or --batch FILE alone.")

    report = check_report.Report(rows, [chosen.label for chosen in checkers])
    bar = progress()
    # On a terminal the results themselves show progress, and a bar would be drawn over them.
    with nullcontext() if sys.stdout.isatty() else bar:
        for results in bar.track(check_rows(rows, checkers), len(rows), description="Checking"):
            report.count(results)
            if as_json:
                for result in results:
                    print_json(result.to_dict())
            elif batch is None:
                report.print_claims(rows[0].response, results)
            else:
                report.print_row(results)
    if batch is not None:
        report.print_totals()
    raise typer.Exit(0 if report.all_checked else 1)


def _one_row(sources: list[str], response: str, question: str | None) -> Row:
    from esd_otel.grounding.batch.rows import Row

    if [*sources, response].count(_STANDARD_INPUT) > 1:
        raise InputError("Only one of --source and --response can be -, standard input.")
    source = _read(sources[0]) if len(sources) == 1 else {name: _read(name) for name in sources}
    return Row(None, source, _read(response), question)


def _read(name: str, errors: str = "strict") -> str:
    try:
        with nullcontext(sys.stdin.buffer) if name == _STANDARD_INPUT else Path(name).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{name} is larger than {MAX_FILE_BYTES // 2**20} MiB. Split it.")
        return content.decode("utf-8-sig", errors)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Give the path of a file.") from None
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as plain text in UTF-8.") from None
