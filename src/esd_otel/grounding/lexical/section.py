"""Consecutive passages, and where each word stands in them. Only those that a claim leads to are analysed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from esd_otel.grounding.lexical.clauses import FLAG_HINT, find_flags
from esd_otel.grounding.lexical.dates import Parts, may_hold_moment
from esd_otel.grounding.lexical.reading import Reading, lazy
from esd_otel.grounding.lexical.words import terms_of_chunk


class Section:
    def __init__(self, texts: list[str]) -> None:
        self.texts = texts
        self._readings: dict[int, Reading] = {}
        # A text has far fewer distinct chunks than chunks, so each is turned into terms only once they are gathered.
        places: defaultdict[str, list[int]] = defaultdict(list)
        for position, text in enumerate(texts):
            for chunk in text.split(" "):
                places[chunk].append(position)
        self._terms, self._places = list(map(terms_of_chunk, places)), list(places.values())
        self.vocabulary = frozenset(chain.from_iterable(self._terms))

    def reading(self, position: int) -> Reading:
        return self._readings.get(position) or self._readings.setdefault(position, Reading(self.texts[position]))

    def places(self, wanted: frozenset[str]) -> Iterator[tuple[str, list[int]]]:
        """For each spelling of each wanted term, the positions of its passages."""
        for terms, positions in zip(self._terms, self._places, strict=True):
            for term in terms:
                if term in wanted:
                    yield term, positions

    @lazy
    def records(self) -> int:
        """How many passages are fields and values."""
        return len([text for text in self.texts if ": " in text])

    @lazy
    def flag_terms(self) -> frozenset[str]:
        return frozenset().union(*map(find_flags, filter(FLAG_HINT.search, self.texts)))

    @lazy
    def moment_parts(self) -> frozenset[Parts]:
        dated = (position for position, text in enumerate(self.texts) if may_hold_moment(text.lower()))
        return frozenset().union(*(self.reading(position).moment_parts for position in dated))
