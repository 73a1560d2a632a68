"""A source to passages: sentences of prose, and JSON objects and table rows as `field: value; field: value`."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any

from esd_otel.grounding.lexical.reading import Reading
from esd_otel.grounding.lexical.sentences import MAX_SENTENCE_CHARS, sentences

_JSON_START = re.compile(r"""[{\[](?:\s{0,200}"|(?<=\[)\s{0,200}[{\[]|(?<=\[)(?<!.\[)(?=-?\d))""")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
# Each failed attempt can cost a pass over the text.
_MAX_FAILED_DECODES = 8
_MAX_VALUE_CHARS = 160
_MAX_KEY_CHARS = 80
_LITERALS = {True: "true", False: "false", None: "null"}
_MAX_CACHED_LINE_CHARS = 1000
_MIN_CACHED_LINES = 50
_MAX_CACHED_TEXT_CHARS = 50_000
_TIGHT_SEPARATOR = re.compile(r"[;,](?=\S)")
_SHORT_CELLS = re.compile(r"[^,:]{1,24}+(?:, [^,:]{1,24}+)+(?<![.!?])")
TABLE_RULE = " \t|:=*_-"
_LIST_NUMBER = re.compile(r"\s{0,20}\d{1,2}[.)]\s")
# Python prints a dictionary as {'name': 'text', 'other': 'text'}.
_QUOTED_KEY = re.compile(r"(?<='), (?='[^':]{1,80}': '[^']*: )")
PATH_MARK = " › "


def read_source(text: str, seen: set[str]) -> Iterator[Reading]:
    """`seen` gathers the sentences of long paragraphs, which prompts tend to repeat from reports; each is read once."""
    position = search_from = failures = 0
    may_hold_json = "{" in text or "[" in text
    while may_hold_json and failures < _MAX_FAILED_DECODES and (found := _JSON_START.search(text, search_from)):
        try:
            data, end = _DECODER.raw_decode(text, found.start())
        except (ValueError, RecursionError):
            failures += 1
            search_from = found.end()
            continue
        yield from _lines(text[position : found.start()], seen)
        yield from map(Reading, _records(data))
        position = search_from = end
    yield from _lines(text[position:], seen)


def _lines(text: str, seen: set[str]) -> Iterable[Reading]:
    is_prompt_like = text.count("\n") >= _MIN_CACHED_LINES and len(text) <= _MAX_CACHED_TEXT_CHARS
    return read_many_lines(text) if is_prompt_like else _read_lines(text, seen)


# A workflow sends much the same long prompt with every run: most often word for word, and else line for line.
@lru_cache(maxsize=16)
def read_many_lines(text: str) -> tuple[Reading, ...]:
    return tuple(_read_lines(text, set()))


def _read_lines(text: str, seen: set[str]) -> Iterator[Reading]:
    lines = [line for line in text.replace("\\n", "\n").splitlines() if line.strip(TABLE_RULE)]
    for separator, group in groupby(lines, _cell_separator):
        block = list(group)
        if separator and (rows := _table(block, separator)):
            yield from map(Reading, rows)
            continue
        for line in block:
            if len(line) <= _MAX_CACHED_LINE_CHARS:
                yield from read_line(line)
            else:
                fresh = [sentence for sentence in _sentences(line) if sentence not in seen]
                seen.update(fresh)
                yield from map(Reading, fresh)


@lru_cache(maxsize=1024)
def read_line(line: str) -> tuple[Reading, ...]:
    return tuple(map(Reading, _sentences(line)))


def _sentences(line: str) -> list[str]:
    if "', '" in line and "': " in line:
        return [text for field in _QUOTED_KEY.split(line) for _, text in sentences(field)]
    if numbered := _LIST_NUMBER.match(line):
        line = line[numbered.end() :]
    return [text for _, text in sentences(line)]


def _cell_separator(line: str) -> str | None:
    if len(line) > MAX_SENTENCE_CHARS:
        return None
    if "|" in line or "\t" in line:
        return "|" if "|" in line else "\t"
    found = _TIGHT_SEPARATOR.search(line)
    return found[0] if found else "," if _SHORT_CELLS.fullmatch(line) else None


def _table(lines: list[str], separator: str) -> list[str]:
    """Its rows as records; none unless the lines are a header and rows of the same width."""
    cells = [next(csv.reader([line.strip(" ").strip("|")], delimiter=separator), []) for line in lines]
    # Titles above the header leave some of their cells empty.
    titles = next((number for number, row in enumerate(cells[:4]) if all(row[1:])), 0)
    header, *rows = cells[titles:]
    splits_a_number = any(name[-1:].isdigit() and after[:3].isdigit() for name, after in pairwise(header))
    if (
        not rows
        or len(header) < 2
        or splits_a_number
        or header[-1].endswith(".")
        or any(len(row) != len(header) for row in rows)
    ):
        return []
    names = [name.strip()[:_MAX_KEY_CHARS] for name in header]
    records = ([f"{name}: {cell.strip()}" for name, cell in zip(names, row, strict=True)] for row in rows)
    return lines[:titles] + [passage for fields in records for passage in _joined("", fields)]


def _records(data: Any) -> Iterator[str]:
    """One passage for each object's plain fields, under the last two keys that lead to it."""
    pending: list[tuple[tuple[str, ...], Any]] = [((), data)]
    while pending:
        path, node = pending.pop()
        prefix = "".join(key + PATH_MARK for key in path)
        fields, nested, texts = [], [], []
        for key, value in node.items() if isinstance(node, dict) else (("", item) for item in node):
            key = key[:_MAX_KEY_CHARS]
            label = f"{key}: " if key else ""
            if isinstance(value, dict | list):
                nested.append(((*path, key)[-2:] if key else path, value))
            elif not isinstance(value, str):
                fields.append(label + _LITERALS[value])
            elif len(value) > _MAX_VALUE_CHARS or "\n" in value:
                texts += [label + sentence for line in value.splitlines() for sentence in _sentences(line)]
            else:
                fields.append(label + (value or "null"))
        yield from _joined(prefix, fields)
        yield from texts
        if isinstance(node, list):
            yield f"number of {path[-1] if path else 'results'}: {len(node)}"
        pending += reversed(nested)


def _joined(prefix: str, fields: Iterable[str]) -> Iterator[str]:
    passage = ""
    for field in fields:
        if passage and len(passage) + len(field) > MAX_SENTENCE_CHARS:
            yield prefix + passage
            passage = ""
        passage = f"{passage}; {field}" if passage else field
    if passage:
        yield prefix + passage
