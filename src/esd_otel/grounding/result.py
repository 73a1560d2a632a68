"""What every checker returns, and the one place where claims become a score and a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot
from typing import Any, Literal

from esd_otel.model import Claim

Verdict = Literal["GROUNDED", "MIXED", "HIGH_RISK", "NOT_CHECKED"]

_DOUBT_BY_STATUS = {"SUPPORTED": 0.0, "UNSUPPORTED": 0.75, "CONTRADICTED": 1.0}
_SQUEEZE = 6


@dataclass(frozen=True, slots=True, kw_only=True)
class GroundingResult:
    """How a response stands against its source."""

    id: str | None = None
    score: float | None
    """From 0 (supported) to 1, and under 0.5 if `GROUNDED`; None when not checked."""
    verdict: Verdict
    claims: tuple[Claim, ...] = ()
    error: str | None = None
    checker: str = "lexical"
    token_count: int | None = None
    cost_usd: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """The form used by `esd check --json`."""
        fields = {name: getattr(self, name) for name in self.__slots__}
        return fields | {"claims": [claim.to_dict() for claim in self.claims]}


def from_claims(
    claims: Sequence[Claim],
    *,
    checker: str,
    doubts: Sequence[float] | None = None,
    unverified: float = 0,
    token_count: int | None = None,
    cost_usd: float | None = None,
) -> GroundingResult:
    """`doubts` grades each claim from 0 to 1, under 0.5 if supported; by default, by status.

    `unverified` is the doubt of what the response says outside its claims. It moves the score, never the verdict.
    """
    if doubts is None:
        doubts = [_DOUBT_BY_STATUS[claim.status] for claim in claims]
    verdict = _verdict(claims)
    return GroundingResult(
        score=round(pressed(_pooled([*doubts, unverified]), is_sound=verdict == "GROUNDED"), 4),
        verdict=verdict,
        claims=tuple(claims),
        checker=checker,
        token_count=token_count,
        cost_usd=cost_usd,
    )


def not_checked(
    error: str, *, checker: str, token_count: int | None = None, cost_usd: float | None = None
) -> GroundingResult:
    return GroundingResult(
        score=None, verdict="NOT_CHECKED", error=error, checker=checker, token_count=token_count, cost_usd=cost_usd
    )


def pressed(doubt: float, *, is_sound: bool) -> float:
    """The doubt, moved to its side of 0.5 in a way that keeps its order."""
    return min(doubt, 0.399 + (doubt - 0.4) / _SQUEEZE) if is_sound else max(doubt, 0.5 + doubt / _SQUEEZE)


def _pooled(doubts: Sequence[float]) -> float:
    """Odds add as squares, so the worst claim counts most and no number of true ones can hide it."""
    if max(doubts) >= 1:
        return 1.0
    odds = hypot(*(doubt / (1 - doubt) for doubt in doubts))
    return odds / (1 + odds)


def _verdict(claims: Sequence[Claim]) -> Verdict:
    statuses = [claim.status for claim in claims]
    unsupported = statuses.count("UNSUPPORTED")
    if "CONTRADICTED" in statuses or 2 * unsupported > len(statuses):
        return "HIGH_RISK"
    return "MIXED" if unsupported else "GROUNDED"
