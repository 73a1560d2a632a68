"""The sources as passages that can be searched. No look-up costs more as the sources grow."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice
from math import log
from typing import NamedTuple

from esd_otel.errors import InputError
from esd_otel.grounding.lexical.dates import Parts
from esd_otel.grounding.lexical.figures import Figure
from esd_otel.grounding.lexical.passages import read_source
from esd_otel.grounding.lexical.reading import Reading, lazy
from esd_otel.grounding.lexical.thesaurus import LIGHT
from esd_otel.grounding.lexical.words import NOT, terms

MAX_PASSAGES = 200_000
FEW_FIGURES = 24
"""So few that one of them is unlikely to be close to a claim's figure by chance."""
MAX_LOOKED_AT = 64
"""Passages or figures considered in one look-up."""

_MAX_SEARCH_TERMS = 32
_PRONOUN = re.compile(r"(?i)(?:its?|he|his|she|her|they|their|this)\b")
_CAPITALISED_RUN = re.compile(r"[A-Z][\w.]*(?: (?:of |and |the |for )?[A-Z][\w.]*)*")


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


class Index:
    def __init__(self, sources: Mapping[str, str], wanted: frozenset[str] | None = None) -> None:
        """If the terms to be searched for are known, naming them in `wanted` saves indexing the rest."""
        self.passages: list[Passage] = []
        seen: set[str] = set()
        for name, text in sources.items():
            readings = enumerate(islice(read_source(text, seen), MAX_PASSAGES + 1), len(self.passages))
            self.passages += [Passage(name, position, reading) for position, reading in readings]
            if len(self.passages) > MAX_PASSAGES:
                raise InputError(f"The source has more than {MAX_PASSAGES:,} sentences and records. Check it in parts.")
        vocabularies = [passage.reading.vocabulary for passage in self.passages]
        self.names = Reading(" ".join(sources))
        self.vocabulary = self.names.vocabulary.union(*vocabularies)
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        for position, vocabulary in enumerate(vocabularies):
            for term in vocabulary if wanted is None else vocabulary & wanted:
                self._postings[term].append(position)

    def rank(self, text: str, limit: int) -> list[Passage]:
        """The passages that share most with the text, rare words counting most; best first."""
        return self.rank_terms(terms(text), limit)

    def rank_terms(self, wanted: Iterable[str], limit: int) -> list[Passage]:
        scores: defaultdict[int, float] = defaultdict(float)
        known = [(len(found), term) for term in set(wanted) if (found := self._postings.get(term)) and term != NOT]
        for frequency, term in sorted(known)[:_MAX_SEARCH_TERMS]:
            positions = self._postings[term]
            weight = log(1 + len(self.passages) / frequency) * (0.3 if term in LIGHT else 1)
            if frequency > MAX_LOOKED_AT:
                holders = [position for position in scores if term in self.passages[position].reading.vocabulary]
                positions = holders or positions[:MAX_LOOKED_AT]
            for position in positions:
                scores[position] += weight
        return [self.passages[position] for position in sorted(scores, key=scores.__getitem__, reverse=True)[:limit]]

    def holding(self, term: str) -> list[Passage]:
        return [self.passages[position] for position in self._postings.get(term, [])[:MAX_LOOKED_AT]]

    def context(self, passage: Passage) -> frozenset[str]:
        """The passage's terms and, if it opens with a pronoun, those of the sentence that it points back to."""
        if passage.position and _PRONOUN.match(passage.text):
            return passage.reading.vocabulary | self.passages[passage.position - 1].reading.vocabulary
        return passage.reading.vocabulary

    def figures_from(self, low: float, high: float) -> list[Located]:
        """Figures whose value, as written or in its base unit, lies in this range."""
        values, figures = self._figures_by_value
        first = bisect_left(values, low)
        return figures[first : min(bisect_right(values, high), first + MAX_LOOKED_AT)]

    @lazy
    def figures(self) -> list[Located]:
        return [Located(figure, passage) for passage in self.passages for figure in passage.reading.specifics.figures]

    @lazy
    def _figures_by_value(self) -> tuple[list[float], list[Located]]:
        distinct = {
            (value, item.figure.unit, item.figure.value, bool(item.figure.noun)): item
            for item in reversed(self.figures)
            for value in (item.figure.value, item.figure.written)
        }
        keys = sorted(distinct)
        return [key[0] for key in keys], [distinct[key] for key in keys]

    @lazy
    def moment_parts(self) -> frozenset[Parts]:
        return frozenset().union(*(passage.reading.moment_parts for passage in self.passages))

    @lazy
    def dated_months(self) -> frozenset[int | None]:
        """The months that the sources give with a year."""
        return frozenset(parts[1] for parts in self.moment_parts if len(parts) == 3 and parts[0])

    @lazy
    def flag_terms(self) -> frozenset[str]:
        """The last term of the name of each field that is true, false or null."""
        return frozenset().union(*(item.reading.flags for item in self.passages if ": " in item.reading.text))

    @lazy
    def initials(self) -> frozenset[str]:
        """Each abbreviation in the sources, and each that their names could be given."""
        names = {name for passage in self.passages for name in _CAPITALISED_RUN.findall(passage.text)}
        runs = {"".join(filter(str.isupper, name)) for name in names}
        return frozenset(run[start : start + size] for run in runs for start in range(len(run)) for size in range(2, 7))

    @lazy
    def last_digits(self) -> frozenset[str]:
        """Cards and accounts are known by these."""
        return frozenset(term[-4:] for term in self.vocabulary if len(term) > 5 and term.isdigit())
