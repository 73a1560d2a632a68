"""The default checker: no model, no network, the same answer every time."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from esd_otel.grounding.result import GroundingResult, from_claims
from esd_otel.model import Claim

if TYPE_CHECKING:
    from esd_otel.settings import Settings

FaultKind = Literal["figure", "date", "identifier", "name", "wording", "other_figure", "polarity"]


class Statement(NamedTuple):
    text: str
    start: int
    end: int


class Passage(NamedTuple):
    source: str
    position: int
    text: str


class Fault(NamedTuple):
    kind: FaultKind
    text: str


class Examined(NamedTuple):
    claim: Claim
    doubt: float
    faults: tuple[Fault, ...]


def split_claims(response: str) -> list[Statement]:
    found = re.finditer(r"\S(?:[^.!?\n]|[.!?](?=\S))*[.!?]?", response)
    return [Statement(m[0], m.start(), m.end()) for m in found if not m[0].endswith("?")]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


class Index:
    def __init__(self, sources: Mapping[str, str]) -> None:
        texts = [(name, part.text) for name, text in sources.items() for part in split_claims(text)]
        self.passages = [Passage(name, position, text) for position, (name, text) in enumerate(texts)]

    def rank(self, text: str, limit: int) -> list[Passage]:
        words = _words(text)
        return sorted(self.passages, key=lambda passage: -len(words & _words(passage.text)))[:limit]


def examine(sources: Mapping[str, str], response: str, question: str | None = None) -> list[Examined]:
    index = Index(sources)
    known = _words(" ".join([*sources.values(), question or ""]))
    examined = []
    for text, start, end in split_claims(response):
        words = _words(text)
        faults = [Fault("figure", word) for word in sorted(words - known) if word.isdigit()]
        doubt = 0.9 if faults else len(words - known) / max(len(words), 1)
        if not faults and doubt >= 0.5:
            faults = [Fault("wording", text)]
        source, _, evidence = next(iter(index.rank(text, 1)), (None, 0, None))
        reason = f'"{faults[0].text}" is not in the source.' if faults else "The source says this."
        claim = Claim(text, "UNSUPPORTED" if faults else "SUPPORTED", reason, evidence, source or None, start, end)
        examined.append(Examined(claim, doubt, tuple(faults)))
    return examined


def check(
    sources: Mapping[str, str], response: str, question: str | None, settings: Settings | None
) -> GroundingResult:
    examined = examine(sources, response, question)
    return from_claims([item.claim for item in examined], checker="lexical", doubts=[item.doubt for item in examined])
