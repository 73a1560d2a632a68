"""Reading a batch of sources and responses: JSON lines or CSV, as people save them."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from esd_otel.errors import InputError

MAX_LINES_ABOVE_HEADER = 50
MAX_BROKEN_QUOTES = 100
_COLUMNS = ("id", "source", "response", "question")
_REQUIRED = ("source", "response")
_SEPARATORS = ",;\t|"
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_NOT_UTF8 = 'is not UTF-8 text. Save the file as UTF-8 ("CSV UTF-8" in Excel)'

_Record = tuple[str, dict[str, Any], str | None]
"""Where in the file, the values by column, and what is wrong with them."""


@dataclass(frozen=True, slots=True)
class Row:
    id: str | None
    source: str | Mapping[str, str] = ""
    response: str = ""
    question: str | None = None
    error: str | None = None
    """Why the row cannot be checked."""


def read_rows(text: str, name: str) -> list[Row]:
    """The rows of a file decoded with `surrogateescape`. A bad row carries its error; a bad file is an `InputError`."""
    if "\0" in text[:4]:
        raise InputError(f"{name} {_NOT_UTF8}.")
    lines = io.StringIO(text, newline=None).readlines()
    if text.lstrip().startswith("```"):
        lines = _without_fence(lines)
    records = _json_records(lines) if _is_json(lines, name) else _table_records(lines, name)
    rows = [_row(number, record, name) for number, record in enumerate(records, 1)]
    if not rows:
        raise InputError(f"{name} has no rows. Each needs a source and a response.")
    return rows


def _is_json(lines: list[str], name: str) -> bool:
    suffix = PurePath(name).suffix.lower()
    if suffix in (".csv", ".tsv"):
        return False
    return suffix in (".jsonl", ".ndjson", ".json") or "".join(lines).lstrip().startswith(("{", "["))


def _without_fence(lines: list[str]) -> list[str]:
    """A batch pasted from a chat. Blank lines take the fence's place, so that line numbers stay true."""
    fences = [at for at, line in enumerate(lines) if line.lstrip().startswith("```")]
    outer = fences[:1] + fences[-1:]
    return ["\n" if at in outer else line for at, line in enumerate(lines)]


def _row(number: int, record: _Record, name: str) -> Row:
    place, values, problem = record
    given_id = values.get("id")
    row_id = (str(given_id).strip() if isinstance(given_id, str | int | float) else "") or str(number)
    problem = problem or _problem(values)
    if problem:
        return Row(row_id, error=f"{name}, {place}: {problem}.")
    return Row(row_id, _source(values["source"]), values["response"], values.get("question"))


def _problem(values: Mapping[str, Any]) -> str | None:
    if missing := [column for column in _REQUIRED if values.get(column) is None]:
        return f"the row has no {' and no '.join(missing)}"
    if not isinstance(values["source"], str | dict | list):
        return "the source must be a text, a list or an object"
    for column in ("response", "question"):
        if not isinstance(values.get(column), str | None):
            return f"the {column} must be a text"
    return None


def _source(value: Any) -> str | Mapping[str, str]:
    """Texts in a list or an object are several sources. Any other JSON is one source, of data."""
    if isinstance(value, str):
        return value
    named = value if isinstance(value, dict) else {str(number): item for number, item in enumerate(value, 1)}
    return named if all(isinstance(text, str) for text in named.values()) else json.dumps(value, ensure_ascii=False)


def _column(heading: str) -> str:
    return heading.strip(" \t\xa0\ufeff").lower()


def _json_records(lines: list[str]) -> Iterator[_Record]:
    whole = "".join(lines).strip()
    if whole.startswith("[") and not _UNDECODED_BYTE.search(whole):
        with suppress(ValueError, RecursionError):
            yield from [_json_record(f"item {number}", item) for number, item in enumerate(json.loads(whole), 1)]
            return
    for number, text in _json_texts(lines):
        place = f"line {number}"
        if _UNDECODED_BYTE.search(text):
            yield place, {}, f"the row {_NOT_UTF8}"
            continue
        try:
            yield _json_record(place, json.loads(text, strict=False))
        except json.JSONDecodeError as error:
            yield place, {}, f"not JSON ({error.msg}). Put one object on each line"
        except (ValueError, RecursionError):
            yield place, {}, "the row is nested too deeply, or has a number too long to read"


def _json_texts(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Each line that is not blank or a comment, or each object as `jq` indents it."""
    at = 0
    while at < len(lines):
        start, at = at, at + 1
        if lines[start].rstrip() == "{":
            while at < len(lines) and lines[at].startswith((" ", "\t", "}")):
                at += 1
        # Joining files leaves byte-order marks inside, and copying from an array leaves commas.
        text = "".join(lines[start:at]).lstrip("\ufeff").strip().removesuffix(",")
        if text and not text.startswith(("#", "//")):
            yield start + 1, text


def _json_record(place: str, item: Any) -> _Record:
    if not isinstance(item, dict):
        return place, {}, "not an object with a source and a response"
    # Where `Source` stands beside `source`, the exact name wins.
    return place, {_column(key): value for key, value in item.items()} | item, None


def _table_records(lines: list[str], name: str) -> Iterator[_Record]:
    # The default, 128 KiB, is less than many a source.
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    header_at, separator, header = _find_header(lines, name)
    for number, cells in _cells(lines, header_at + 1, separator, name):
        place = f"line {number}"
        if cells is None:
            yield place, {}, 'a quote is not closed, or one inside a quoted text is not doubled ("")'
        elif any(cell.strip() for cell in cells) and [_column(cell) for cell in cells] != header:
            values = {column: cell for column, cell in zip(header, cells, strict=False) if cell.strip()}
            yield place, values, _cell_problem(cells, header, separator)


def _cell_problem(cells: list[str], header: list[str], separator: str) -> str | None:
    if any(map(_UNDECODED_BYTE.search, cells)):
        return f"the row {_NOT_UTF8}"
    if any(cell.strip() for cell in cells[len(header) :]):
        return f"{len(cells)} cells under {len(header)} headings. Put quotes around a text that holds {separator!r}"
    return None


def _find_header(lines: list[str], name: str) -> tuple[int, str, list[str]]:
    for at, line in enumerate(lines[: MAX_LINES_ABOVE_HEADER + 1]):
        for separator in _SEPARATORS:
            header = [_column(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            if all(column in header for column in _REQUIRED):
                if twice := [column for column in _COLUMNS if header.count(column) > 1]:
                    raise InputError(f"{name}, line {at + 1}: two columns are named {twice[0]}. Rename one.")
                return at, separator, header
    raise InputError(
        f"{name}: found no header with the columns source and response. A batch is CSV or JSON lines in UTF-8, "
        "with id, source, response and, if you like, question."
    )


def _cells(lines: list[str], at: int, separator: str, name: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's first line and cells. A stray quote would swallow the rows below, so reading resumes on the next."""
    broken = 0
    while at < len(lines):
        rest = (lines[index] for index in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            yield at + 1, next(reader)
            at += reader.line_num
        except csv.Error:
            broken += 1
            if broken > MAX_BROKEN_QUOTES:
                raise InputError(
                    f"{name}: more than {MAX_BROKEN_QUOTES} rows have broken quotes. Export it again as CSV."
                ) from None
            at += 1
            yield at, None
