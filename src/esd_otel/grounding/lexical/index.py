"""The sources as passages that can be searched. No look-up costs more as the sources grow."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from math import log
from typing import NamedTuple

from esd_otel.grounding.lexical.clauses import Clause
from esd_otel.grounding.lexical.dates import Parts, coarser
from esd_otel.grounding.lexical.figures import Figure
from esd_otel.grounding.lexical.passages import passages
from esd_otel.grounding.lexical.reading import Reading
from esd_otel.grounding.lexical.thesaurus import LIGHT
from esd_otel.grounding.lexical.words import NOT, terms

MAX_LOOKED_AT = 64
"""Passages or figures considered in one look-up."""

_CACHED_SIZES = range(1500, 32_000)
_FLAG = re.compile(r""": ["']?(?i:true|false|yes|no|null|none)["']?(?:[;,}]|$)""", re.MULTILINE)


class Passage(NamedTuple):
    source: str
    position: int
    reading: Reading

    @property
    def text(self) -> str:
        return self.reading.text


class Located(NamedTuple):
    figure: Figure
    passage: Passage


def _read(text: str) -> list[Reading]:
    return [Reading(passage) for passage in passages(text)]


# A workflow sends the same long prompt with every run.
read_cached = lru_cache(maxsize=16)(_read)


class Index:
    def __init__(self, sources: Mapping[str, str]) -> None:
        self.passages: list[Passage] = []
        postings = defaultdict(list)
        for name, text in sources.items():
            for reading in read_cached(text) if len(text) in _CACHED_SIZES else _read(text):
                position = len(self.passages)
                self.passages.append(Passage(name, position, reading))
                for term in reading.vocabulary:
                    postings[term].append(position)
        self.postings: dict[str, list[int]] = dict(postings)
        self.vocabulary = frozenset(postings)

    def rank(self, text: str, limit: int) -> list[Passage]:
        """The passages that share most with the text, rare words counting most; best first."""
        return self.rank_terms(terms(text), limit)

    def rank_terms(self, wanted: Iterable[str], limit: int) -> list[Passage]:
        scores: defaultdict[int, float] = defaultdict(float)
        known = [term for term in dict.fromkeys(wanted) if term in self.postings and term != NOT]
        for term in sorted(known, key=lambda term: len(self.postings[term])):
            positions = self.postings[term]
            weight = log(1 + len(self.passages) / len(positions)) * (0.3 if term in LIGHT else 1)
            if len(positions) > MAX_LOOKED_AT:
                holders = [position for position in scores if term in self.passages[position].reading.vocabulary]
                positions = holders or positions[:MAX_LOOKED_AT]
            for position in positions:
                scores[position] += weight
        return [self.passages[position] for position in sorted(scores, key=scores.__getitem__, reverse=True)[:limit]]

    def holding(self, term: str) -> list[Passage]:
        return [self.passages[position] for position in self.postings.get(term, [])[:MAX_LOOKED_AT]]

    def figures_from(self, low: float, high: float) -> list[Located]:
        """Figures whose value, as written or in its base unit, lies in this range."""
        values, figures = self._figures_by_value
        first = bisect_left(values, low)
        return figures[first : min(bisect_left(values, high), first + MAX_LOOKED_AT)]

    @cached_property
    def figures(self) -> list[Located]:
        return [Located(figure, passage) for passage in self.passages for figure in passage.reading.specifics.figures]

    @cached_property
    def _figures_by_value(self) -> tuple[list[float], list[Located]]:
        distinct = {
            (value, item.figure.unit, item.figure.value): item
            for item in reversed(self.figures)
            for value in (item.figure.value, item.figure.written)
        }
        keys = sorted(distinct)
        return [key[0] for key in keys], [distinct[key] for key in keys]

    @cached_property
    def moments(self) -> dict[Parts, Passage]:
        return {
            parts: passage
            for passage in reversed(self.passages)
            for moment in passage.reading.specifics.moments
            for reading in moment.readings
            for parts in coarser(reading)
        }

    @cached_property
    def initials(self) -> frozenset[str]:
        """Each abbreviation in the sources, and each that their names could be given."""
        found = set()
        for passage in self.passages:
            for name in re.findall(r"[A-Z][\w.]*(?: (?:of |and |the |for )?[A-Z][\w.]*)*", passage.text):
                words = re.findall(r"[A-Z][a-z]*", name)
                letters = "".join(word[0] for word in words)
                found |= {letters[start : start + size] for start in range(len(letters)) for size in (2, 3, 4, 5)}
        return frozenset(found)

    def flags(self, term: str) -> list[tuple[Passage, Clause]]:
        """The true, false and null fields whose name ends in this term."""
        if term not in self._flag_terms:
            return []
        fields = ((passage, clause) for passage in self.holding(term) for clause in passage.reading.clauses)
        return [(passage, clause) for passage, clause in fields if clause.flag and clause.key[-1] == term]

    @cached_property
    def _flag_terms(self) -> frozenset[str]:
        texts = "\n".join(passage.text for passage in self.passages)
        names = (texts[max(found.start() - 30, 0) : found.start()] for found in _FLAG.finditer(texts))
        return frozenset(term for name in set(names) for term in terms(name)[-1:])

    @cached_property
    def last_digits(self) -> frozenset[str]:
        """Cards and accounts are known by these."""
        return frozenset(term[-4:] for term in self.vocabulary if len(term) > 5 and term.isdigit())

    @cached_property
    def beginnings(self) -> frozenset[str]:
        return frozenset(term[:size] for term in self.vocabulary if len(term) > 5 for size in (5, 6))
