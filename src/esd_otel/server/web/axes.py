"""Chart axes. Places are percentages, so a chart fits any width while its text keeps its size."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from esd_otel.server.web.formats import short_number

_MOST_STEPS = 6
_LOG_FROM_RATIO = 12


@dataclass(frozen=True, slots=True)
class Axis:
    low: float
    high: float
    marks: Sequence[float]
    write: Callable[[float], str] = short_number
    log: bool = False

    def place(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        if self.log:
            return round(100 * math.log(value / self.low) / math.log(self.high / self.low), 2)
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self.place(mark), self.write(mark)) for mark in self.marks]


def from_zero(largest: float, smallest_step: float = 1, write: Callable[[float], str] = short_number) -> Axis:
    """An axis that ends on a round number at or above `largest`."""
    rough = max(largest / _MOST_STEPS, smallest_step)
    magnitude = 10 ** math.floor(math.log10(rough))
    step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor >= rough)
    marks = [step * index for index in range(max(math.ceil(largest / step), 1) + 1)]
    return Axis(0, marks[-1], marks, write)


def fitting(values: Sequence[float]) -> Axis:
    """Linear, unless a few large values would squeeze the rest, where the shortcuts are, into a corner."""
    ordered = sorted(max(value, 1) for value in values) or [1]
    if ordered[-1] < _LOG_FROM_RATIO * ordered[len(ordered) // 2]:
        return from_zero(ordered[-1] * 1.02)
    powers = range(math.floor(math.log10(ordered[0])), math.ceil(math.log10(ordered[-1])) + 1)
    marks = [10.0**power for power in powers]
    return Axis(marks[0], marks[-1], marks[:: 1 + len(marks) // 8], log=True)
