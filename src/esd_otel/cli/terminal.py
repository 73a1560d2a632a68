"""What every command's output shares: results on standard output, all else on standard error."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.text import Text

RISK_STYLES = {"high": "bold red", "medium": "yellow", "low": "green", "unknown": "dim"}
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDTH_WHEN_PIPED = 120


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup in what it prints."""
    from rich.console import Console

    result = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not result.is_terminal:
        result.width = max(result.width, _WIDTH_WHEN_PIPED)
    return result


def plain(text: str, style: str = "") -> Text:
    """Users' text, unable to move the cursor or recolour the terminal."""
    from rich.text import Text

    return Text(_CONTROL.sub("\ufffd", text), style=style)


def say(message: str, style: str = "") -> None:
    """A note or an error, on one line of standard error."""
    console(stderr=True).print(plain(message, style), soft_wrap=True)


def print_json(record: Any) -> None:
    print(json.dumps(record))


def progress() -> Progress:
    """A progress bar that shows only on a terminal and leaves nothing behind."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    errors = console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    return Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal, redirect_stdout=False)
