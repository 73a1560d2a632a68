"""Cutting a text into pieces, so that a template can mark claims in it without treating any of it as markup."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from esd_otel.model import Claim

Piece = tuple[str, Claim | None]


def in_answer(answer: str, claims: Sequence[Claim]) -> list[Piece]:
    placed = ((claim.start, claim.end, claim) for claim in claims if claim.start is not None and claim.end is not None)
    return list(_cut(answer, placed))


def in_evidence(text: str, claims: Sequence[Claim]) -> list[Piece]:
    """Marks the passages that decided these claims, where they stand word for word."""
    found = ((text.find(claim.evidence), len(claim.evidence), claim) for claim in claims if claim.evidence)
    return list(_cut(text, ((start, start + length, claim) for start, length, claim in found)))


def _cut(text: str, places: Iterable[tuple[int, int, Claim]]) -> Iterator[Piece]:
    done = 0
    # Of two claims that start together, the doubted one is marked.
    for start, end, claim in sorted(places, key=lambda place: (place[0], place[2].status == "SUPPORTED")):
        if start >= 0 and max(start, done) < end <= len(text):
            yield text[done:start], None
            yield text[max(start, done) : end], claim
            done = end
    yield text[done:], None
