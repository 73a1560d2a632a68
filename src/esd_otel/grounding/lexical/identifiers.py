"""Codes, addresses, file names and other strings that are either exactly right or wrong."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

# Opening with one class of characters lets the search skip over letters.
_HINT = re.compile(r"[@_.:\d](?:(?<=[@_])|(?<=[a-z#-]\d)|(?<=\.)(?:[a-z]{2}|\d+\.\d)|(?<=\d)\d{8}|(?<=\b0)\d{3}|//)")
_WORDS_OR_CANDIDATE = re.compile(
    r"(?:(?:[a-z]++|\$?[1-9]\d{0,7}+(?:\.\d++)?+)(?:[,.:;]? |\.?$))++"
    r"|(\(\d{3}\) ?\d{3}-\d{4}|#?[a-z0-9](?:[a-z0-9_@/+=?&%~-]+|[.:,](?=[a-z0-9/]))*+)"
)
_IDENTIFIER = re.compile(
    r"""@[a-z] | :// | [a-z0-9]_[a-z0-9] | [a-z]{2}\.(?:com|org|net|io|gov|edu|txt|pdf|docx?|xlsx?|csv|json|py|md)\b
    | ^\#\d{3} | ^\d{9,}+(?<!000) | ^0\d{3} | \d{3}-\d{3,4}-\d | ^\(    # long numbers unless round; telephone numbers
    | ^\d+\.\d+\.(?!\d{4}$)\d                                    # versions, but not dates
    | ^\d+(?![ex][\d+-]+$|h\d+m)[a-z]+\d | ^\#?(?!(?:usd|eur|gbp|chf|x)\d)[a-z]+\d""",
    re.VERBOSE,
)
_PREFIXED_NUMBER = re.compile(r"[A-Z]{2,10}-\d|[A-Z]-\d\d")


class Identifier(NamedTuple):
    text: str
    start: int


def find_identifiers(text: str, lowered: str) -> list[Identifier]:
    if not _HINT.search(lowered):
        return []
    return [
        Identifier(found[0], found.start())
        for found in _WORDS_OR_CANDIDATE.finditer(lowered)
        if found[1] and (_is_identifier(found[0]) or _PREFIXED_NUMBER.match(text, found.start()))
    ]


@lru_cache(maxsize=1024)
def _is_identifier(candidate: str) -> bool:
    return bool(_IDENTIFIER.search(candidate))
