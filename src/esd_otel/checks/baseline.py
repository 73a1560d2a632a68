"""What one workflow's normal runs look like."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from esd_otel.model import Signature


@dataclass(frozen=True, slots=True)
class Summary:
    """A baseline as a person reads it."""

    runs: int
    state: Literal["forming", "provisional", "settled"]
    normal: Signature | None
    limits: Signature | None
    two_speeds: bool
    specialists: tuple[str, ...]
    """Those it nearly always consults."""
    held_back: int
    """Recent runs that were flagged and taught nothing. Accepting a new normal learns from these."""
    note: str
    """A sentence on what the baseline can and cannot tell."""


class Baseline:
    def __init__(self) -> None:
        self.runs = 0

    def summary(self, budget: float = 0.01) -> Summary:
        return Summary(self.runs, "forming", None, None, False, (), 0, "The starting rule applies.")

    def accept_new_normal(self) -> None:
        self.runs = 0

    def to_dict(self) -> dict[str, Any]:
        return {"version": 1, "runs": self.runs}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        baseline = cls()
        baseline.runs = data["runs"]
        return baseline
