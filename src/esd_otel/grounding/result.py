"""What every checker returns, and the one place where claims become a score and a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from esd_otel.model import Claim

Verdict = Literal["GROUNDED", "MIXED", "HIGH_RISK", "NOT_CHECKED"]

_DOUBT_BY_STATUS = {"SUPPORTED": 0.0, "UNSUPPORTED": 0.75, "CONTRADICTED": 1.0}
WEIGHT_OF_WORST_CLAIM = 0.7
CLAIMS_SCORED = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class GroundingResult:
    """How a response stands against its source."""

    id: str | None = None
    score: float | None
    """From 0 (supported) to 1; None when not checked."""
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
    token_count: int | None = None,
    cost_usd: float | None = None,
) -> GroundingResult:
    """`doubts` grades each claim from 0 to 1, under 0.5 if supported; by default, by status."""
    if doubts is None:
        doubts = [_DOUBT_BY_STATUS[claim.status] for claim in claims]
    return GroundingResult(
        score=_score(doubts),
        verdict=_verdict(claims),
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


def _score(doubts: Sequence[float]) -> float:
    """One invented claim spoils a response however many true ones surround it, so only the worst few count."""
    if not doubts:
        return 0.0
    worst = sorted(doubts)[-CLAIMS_SCORED:]
    mean = sum(worst) / len(worst)
    return round(WEIGHT_OF_WORST_CLAIM * worst[-1] + (1 - WEIGHT_OF_WORST_CLAIM) * mean, 4)


def _verdict(claims: Sequence[Claim]) -> Verdict:
    statuses = [claim.status for claim in claims]
    unsupported = statuses.count("UNSUPPORTED")
    if "CONTRADICTED" in statuses or 2 * unsupported > len(statuses):
        return "HIGH_RISK"
    return "MIXED" if unsupported else "GROUNDED"
