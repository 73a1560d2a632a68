"""One claim or passage, analysed only as far as someone asks."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from esd_otel.grounding.lexical.clauses import Clause, find_clauses
from esd_otel.grounding.lexical.dates import Moment, find_moments
from esd_otel.grounding.lexical.figures import Figure, find_figures
from esd_otel.grounding.lexical.words import terms

_MAY_HOLD_MOMENT = re.compile(
    r"\d[-/.:]\d|\d ?[ap]\.?m|月|noon|mid[dn]|o'c|jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec"
)
_MAY_HOLD_FIGURE = re.compile(
    r"\d|one |half|third|quarter|fifth|tenth|dozen|hundred|thousand|illion|[二三四五六七八九十两百千万]"
)
_MAY_HOLD_IDENTIFIER = re.compile(r"[\d@_/]|\.[a-z]")
_CODE = re.compile(r"\(\d{3}\) ?\d{3}-\d{4}|#?[a-z0-9](?:[a-z0-9_@/+=?&%~-]|[.:,](?=[a-z0-9/]))*")
_IDENTIFIER = re.compile(
    r"@[a-z]|://|[a-z0-9]_[a-z0-9]|[a-z]{2}\.(?:com|org|net|io|gov|edu|txt|pdf|docx?|xlsx?|csv|json|py|md)\b"
    r"|^#\d{3}|^\d{9}|^0\d{3}|\d{3}-\d{3,4}-\d|^\(|^\d+\.\d+\.(?!\d{4}$)\d|^\d+[a-z]+\d"
    r"|^#?(?!(?:usd|eur|gbp|chf)\d)[a-z]+\d"
)
_PREFIXED_NUMBER = re.compile(r"[A-Z]{2,10}-\d")


class Identifier(NamedTuple):
    text: str
    start: int


class Specifics(NamedTuple):
    moments: list[Moment]
    identifiers: list[Identifier]
    figures: list[Figure]


class Reading:
    def __init__(self, text: str) -> None:
        self.text = text
        self.terms = terms(text)
        self.vocabulary = frozenset(self.terms)

    @cached_property
    def clauses(self) -> list[Clause]:
        return find_clauses(self.text)

    @cached_property
    def specifics(self) -> Specifics:
        """Each stretch of text is at most one of these, so the 4 of `May 4` or `A4` is no figure."""
        # Lower-casing İ would shift every later position.
        text = self.text.replace("İ", "I").lower()
        has_digit = any(term[0].isdigit() for term in self.vocabulary)
        codes = _CODE.finditer(text) if _MAY_HOLD_IDENTIFIER.search(text) else ()
        identifiers = [
            Identifier(code[0], code.start())
            for code in codes
            if not code[0].isalpha()
            and (_IDENTIFIER.search(code[0]) or _PREFIXED_NUMBER.match(self.text, code.start()))
        ]
        text = blanked(text, identifiers)
        moments = (
            find_moments(text)
            if (has_digit or "noon" in text or "mid" in text) and _MAY_HOLD_MOMENT.search(text)
            else []
        )
        figures = find_figures(blanked(text, moments)) if has_digit or _MAY_HOLD_FIGURE.search(text) else []
        return Specifics(moments, identifiers, figures)

    def clause_at(self, position: int) -> Clause:
        return next((clause for clause in self.clauses if position < clause.end), Clause(position, ()))

    def clause_with(self, term: str) -> Clause:
        return next((clause for clause in self.clauses if term in clause.terms), Clause(0, ()))

    def quote(self, item: Figure | Moment | Identifier) -> str:
        return self.text[item.start : item.start + len(item.text)]


def blanked(text: str, items: Iterable[Figure | Moment | Identifier]) -> str:
    for item in items:
        text = text[: item.start] + " " * len(item.text) + text[item.start + len(item.text) :]
    return text
