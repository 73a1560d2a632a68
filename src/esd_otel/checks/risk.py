"""From findings to one score and one level."""

from __future__ import annotations

from collections.abc import Iterable

from esd_otel.model import Finding, Risk

HIGH_FROM = 0.7
MEDIUM_FROM = 0.35

# What each kind of doubt weighs.
FAINT = 0.2
WEAK = 0.4
MODERATE = 0.55
STRONG = 0.8

_CLAIM_TYPES = ("unsupported_claims", "contradicted_claims")


def risk_score(findings: Iterable[Finding]) -> float:
    """The weightiest finding sets the score, and each further one closes the gap to 1 by half its own weight."""
    weights, claims = [], 0.0
    for finding in findings:
        if finding.type in _CLAIM_TYPES:
            # Both come from one reading of the same evidence, so they are one doubt.
            claims = max(claims, finding.score)
        else:
            weights.append(finding.score)
    score, *others = sorted([claims, *weights], reverse=True)
    for weight in others:
        score += (1 - score) * weight / 2
    return round(score, 3)


def level(score: float) -> Risk:
    return "high" if score >= HIGH_FROM else "medium" if score >= MEDIUM_FROM else "low"
