"""Where sentences begin and end, in prose, Markdown and scripts without spaces."""

from __future__ import annotations

import re
from collections.abc import Iterator

MAX_SENTENCE_CHARS = 600
"""Longer ones are cut, which bounds the work done on any one claim or passage."""

_END = re.compile(
    r"""[.!?。！？।](?:(?<=[.!?])["'”’)\]*_]{0,3}(?=\s)|(?<=[a-z]{2}\.)(?=[A-Z][a-z]+ )|(?<![.!?])[”」]?)"""
)
_ABBREVIATION = re.compile(
    r"(?<![\w'’])(?:[A-Z]|Mrs?|Ms|Dr|Prof|Sr|Jr|St|Mt|Gen|Gov|Sen|Rep|Lt|Sgt|Col|Capt|Rev|vs|v|e\.g|i\.e|approx|Fig)\.$"
)
_ABBREVIATION_BEFORE_NUMBER = re.compile(r"\b(?:No|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec|Rs|est|ca)\. \d")
_ABBREVIATION_IN_SENTENCE = re.compile(r"(?:\b(?:Inc|Ltd|Corp|Co|Ave|etc|[ap]\.m|oz|lbs?|ft|min)\.|[\"”)]) [a-z(]")


def sentences(line: str) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence of one line, without the space around it."""
    start = 0
    for stop in _END.finditer(line):
        end = stop.end()
        if not _goes_on(line, end):
            yield from _pieces(line, start, end)
            start = end
    yield from _pieces(line, start, len(line))


def _goes_on(line: str, end: int) -> bool:
    before = max(end - 7, 0)
    return bool(
        _ABBREVIATION.search(line, before, end)
        or _ABBREVIATION_BEFORE_NUMBER.search(line, before, end + 2)
        or _ABBREVIATION_IN_SENTENCE.search(line, before, end + 2)
    )


def _pieces(line: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        cut = end
        if end - start > MAX_SENTENCE_CHARS:
            limit = start + MAX_SENTENCE_CHARS
            breaks = (line.rfind(mark, start + MAX_SENTENCE_CHARS // 2, limit) for mark in ("; ", ", ", "，", " "))
            cut = next((place + 1 for place in breaks if place > 0), limit)
        piece = line[start:cut]
        if text := piece.strip():
            first = cut - len(piece.lstrip())
            yield first, first + len(text)
        start = cut
