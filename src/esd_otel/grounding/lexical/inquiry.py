"""What the examination of one claim gathers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from esd_otel.grounding.lexical.index import Index, Passage
from esd_otel.grounding.lexical.reading import Reading

FaultKind = Literal["other_figure", "polarity", "figure", "date", "identifier", "name", "count", "wording"]
"""Gravest first. The first two are contradictions. A `count` is a small number that the writer may have counted."""


class Fault(NamedTuple):
    kind: FaultKind
    text: str
    """The words of the response at fault."""
    reason: str = ""
    passage: Passage | None = None


@dataclass(slots=True)
class Inquiry:
    """One claim against the sources. Each test adds the faults it is sure of, and signs that only raise doubt."""

    claim: Reading
    index: Index
    question: Reading
    nearest: list[Passage]
    """The passages most like the claim, best first."""
    faults: list[Fault] = field(default_factory=list)
    signs: dict[str, float] = field(default_factory=dict)
    workings: list[str] = field(default_factory=list)
    """How each derived figure follows from the source."""
    found_in: Passage | None = None
    """Where its first figure or date was found."""

    def note(self, sign: str, strength: float = 1) -> None:
        self.signs[sign] = max(self.signs.get(sign, 0), strength)

    def missing(self, kind: FaultKind, text: str) -> None:
        self.faults.append(Fault(kind, text, f'"{text}" is not in the source.'))

    def knows(self, term: str) -> bool:
        return term in self.index.vocabulary or term in self.question.vocabulary
