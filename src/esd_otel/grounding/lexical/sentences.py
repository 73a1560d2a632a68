"""Where sentences begin and end, in prose, Markdown and scripts without spaces."""

from __future__ import annotations

import re

MAX_SENTENCE_CHARS = 600
"""Longer ones are cut, which bounds the work done on any one claim or passage."""

_NEVER_LAST = r"[A-Z]|v Mr|Ms|Dr|Sr|Jr|St|Mt|Lt|vs Mrs|Gen|Gov|Sen|Rep|Sgt|Col|Rev|Fig|e\.g|i\.e Prof|Capt approx"
_BEFORE_A_NUMBER = "No|Rs|ca Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Oct|Nov|Dec|est Sept"
_BEFORE_LOWER_CASE = r"Co|oz|lb|ft Inc|Ltd|Ave|etc|[ap]\.m|lbs|min Corp"


def _just_read(abbreviations: str) -> str:
    """A look-behind has one width, so the abbreviations come in groups of one length, divided by spaces."""
    return "(?:" + "|".join(rf"(?<=(?<![\w'’])(?:{group})\.)" for group in abbreviations.split()) + ")"


_END = re.compile(
    rf"""[.!?。！？।](?:
        (?<=[a-z]{{4}}\.) (?<!approx\.) (?=[ ][A-Z])    # the usual case, which no abbreviation fits
        | (?<=[.!?]) (?=["'”’)\]*_]{{0,3}}\s) (?!{_just_read(_NEVER_LAST)})
            (?!(?=[ ]\d){_just_read(_BEFORE_A_NUMBER)}) (?!(?=[ ][a-z(]){_just_read(_BEFORE_LOWER_CASE)})
            (?!["”)][ ][a-z(]) ["'”’)\]*_]{{0,3}}
        | (?<=[a-z][a-z]\.) (?=[A-Z][a-z]+[ ])    # the space was lost
        | (?<![.!?]) [”」]?
    )""",
    re.VERBOSE,
)


def sentences(line: str) -> list[tuple[int, str]]:
    """Each sentence of one line, without the space around it, and where it starts."""
    found = []
    start = 0
    for end in [*(stop.end() for stop in _END.finditer(line)), len(line)]:
        while start < end:
            cut = end if end - start <= MAX_SENTENCE_CHARS else _best_cut(line, start)
            if text := line[start:cut].lstrip():
                found.append((cut - len(text), text.rstrip()))
            start = cut
    return found


def _best_cut(line: str, start: int) -> int:
    limit = start + MAX_SENTENCE_CHARS
    places = (line.rfind(mark, start + MAX_SENTENCE_CHARS // 2, limit) for mark in ("; ", ", ", "，", " "))
    return next((place + 1 for place in places if place > 0), limit)
