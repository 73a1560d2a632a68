"""Whether two figures say the same, allowing for units and fair rounding."""

from __future__ import annotations

from functools import lru_cache
from math import isclose

from esd_otel.grounding.lexical.figures import Figure

NOISE = 1e-12


def states(claimed: Figure, given: Figure) -> bool:
    """Whether the claimed figure is the given one. A bare number, as in a JSON field, may have any unit."""
    if "year" in (claimed.unit, given.unit):
        return claimed.written == given.written
    if claimed.unit == given.unit:
        return rounds(claimed, given.value)
    if claimed.unit and given.unit:
        return False
    if claimed.unit == "%":
        as_fraction = given.value <= 1 and rounds(claimed, given.value * 100)
        return not given.noun and (as_fraction or rounds(claimed, given.value))
    if given.unit == "%":
        return not claimed.noun and (rounds(claimed, given.value) or rounds(claimed, given.value / 100))
    return rounds(claimed, given.written * claimed.factor) or isclose(claimed.value, given.value)


def rounds(claimed: Figure, exact: float) -> bool:
    low, high = fair_range(claimed)
    return low <= exact <= high


@lru_cache(maxsize=256)
def fair_range(figure: Figure) -> tuple[float, float]:
    """The exact values that a writer could fairly put this way."""
    value = figure.value
    noise = value * NOISE + NOISE
    if figure.hedge == "over":
        return value - noise, value * 1.5
    if figure.hedge == "under":
        return value / 1.5, value + noise
    digits = f"{value / figure.step:.0f}"
    roundness = 10 ** (len(digits) - len(digits.rstrip("0")))
    slack = min(figure.step / 2, value * 0.1)
    if figure.hedge:
        slack = max(min(figure.step * roundness / 2, value * 0.1), min(figure.step / 2, value * 0.2), value * 0.02)
    elif figure.written >= 1000 and roundness >= 100:
        slack = min(figure.step * roundness / 2, value * 0.03)
    return value - slack - noise, value + slack + noise
