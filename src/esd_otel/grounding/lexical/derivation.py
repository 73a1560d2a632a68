"""Figures that plainly follow from others: sums, differences, products, averages and percentages.

With enough operands any number can be reached. So an operation is tried only when the claim's words call for it, on
figures of one kind, and only while the tries are too few to hit a figure of this precision by luck.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice, permutations

from esd_otel.grounding.lexical.dates import Moment, seconds_of
from esd_otel.grounding.lexical.figures import Figure
from esd_otel.grounding.lexical.units import DAY_SECONDS

_SUM = re.compile(
    r"total|\bsum|combin|together|in all\b|overall|\bboth|across|\bplus|\badd|between them"
    r"|the (?:two|three|four) |[+=共总合]"
)
_DIFFERENCE = re.compile(
    r"differ|\bmore\b|\bless\b|fewer|er than|\bby\b|\bup\b|\bdown\b|remain|\bleft|\bleav|\bsav|refund|chang"
    r"|increas|decreas|\bgap|\bextra|addition|balance|\bnet\b|\bowe|\bgrew|\bgrow|\brose|\brise|\bfell|\bdrop|\bgain"
    r"|\blos[st]|declin|reduc|profit|higher|lower|cheaper|minus|\badded|\bafter"
    r"|\brest\b|\bother| - |[=增减多少差剩]"
)
_PRODUCT = re.compile(
    r"total|\beach|\bper\b|times|\bcost|\bfor\b|\btax|\btip\b|discount|\bfee|interest|[×*=共总]|\dx|\bx ?\d"
)
_RATE = re.compile(r"%|percent|discount|\btax|\bvat\b|\btip\b|\bfee|interest|\bafter|\bsav|total|[折税]")
_QUOTIENT = re.compile(r"averag|\bmean\b|\beach|\bper\b|times|ratio|\dx\b|[/÷均倍]")

_FILLED = re.compile(r"\b(?:full|used|in use|utili[sz]|occupied|empty|free|unused|idle)")
_LUCK = 0.05
"""The largest chance of a lucky hit that a search may run."""
_ALWAYS_TRIED = 12
_MAX_TRIES = 400
_MAX_OPERANDS = 24

Working = tuple[float, str, tuple[Figure, ...]]


def derive(target: Figure, wording: str, operands: Sequence[Figure], counts: Sequence[Figure] = ()) -> str | None:
    """How the target follows, as in `120 + 80`. `counts` are the days, people and so on that the claim is for."""
    operands = [item for item in operands if item.unit != "year" and item.value][:_MAX_OPERANDS]
    tolerance = max(target.step / 2, target.value * 0.02 if target.hedge else 0) * (1 + 1e-9)
    allowed = max(_ALWAYS_TRIED, _LUCK * target.value / tolerance)
    amounts = [item for item in operands if are_alike(item, target) and not item.is_count and item.unit != "%"]
    multiples = ((item.value * count.written, "{} × {}", (item, count)) for item in amounts for count in counts)
    baskets = (
        (one.value * count.written + other.value, "{} × {} + {}", (one, count, other))
        for one, other in permutations(amounts[:3], 2)
        for count in counts
    )
    for workings in (chain(multiples, baskets), _workings(target, wording, operands)):
        for value, form, used in islice(workings, int(min(allowed, _MAX_TRIES))):
            if abs(value - target.value) <= tolerance:
                return form.format(*(item.text for item in used))
    return None


def time_between(target: Figure, moments: Sequence[Moment]) -> str | None:
    if target.noun == "night":
        return apart_by(target.value * DAY_SECONDS, moments)
    return apart_by(target.value, moments) if target.unit == "duration" else None


def apart_by(seconds: float | None, moments: Sequence[Moment]) -> str | None:
    """Two times, or two dates, that lie this far apart."""
    points = {(item.unit, point): item for item in moments[:16] if (point := seconds_of(item)) is not None}
    for (unit, point), moment in points.items():
        if seconds and (later := points.get((unit, round(point + seconds)))):
            return f"the time from {moment.text} to {later.text}"
    return None


def are_alike(one: Figure, other: Figure) -> bool:
    """Whether the two could measure the same kind of thing. A bare number, as in a JSON field, could be anything."""
    if one.unit and other.unit:
        return one.unit == other.unit
    if one.unit or other.unit:
        return not (one.noun or other.noun) and "year" not in (one.unit, other.unit)
    return True


def _workings(target: Figure, wording: str, operands: Sequence[Figure]) -> Iterator[Working]:
    """The plainest first."""
    alike = [item for item in operands if are_alike(item, target) and (target.unit != "%" or item.unit == "%")]
    adds, subtracts = _SUM.search(wording), _DIFFERENCE.search(wording)
    if adds and len(alike) > 2:
        yield _total(alike)
    if "averag" in wording or "mean" in wording:
        yield from ((_total(alike)[0] / len(alike), f"the mean of {len(alike)} figures", ()) for _ in alike[:1])
    for one, other in combinations(alike, 2):
        if adds and _addable(one, other, target):
            yield _total((one, other))
        if subtracts and _addable(one, other, target):
            larger, smaller = (one, other) if one.value > other.value else (other, one)
            yield larger.value - smaller.value, "{} - {}", (larger, smaller)
    if target.unit == "%":
        amounts = [item for item in operands if item.unit != "%"]
        yield from _percentages(amounts, is_change=bool(subtracts), is_of_capacity=bool(_FILLED.search(wording)))
        yield from ((100 - item.value, "100% - {}", (item,)) for item in alike if subtracts)
        return
    wholes = [item for item in alike if target.noun and item.noun == target.noun]
    rates = [item for item in operands if item.unit == "%"]
    yield from ((whole.value * rate.value / 100, "{} of {}", (rate, whole)) for whole in wholes for rate in rates)
    yield from _scaled(wording, alike, operands)
    if adds:
        yield from (
            _total(alike[start:end]) for start, end in combinations(range(len(alike) + 1), 2) if end - start > 2
        )


def _addable(one: Figure, other: Figure, target: Figure) -> bool:
    """Trucks and depots may add up to sites, but not to trucks."""
    nouns = {one.noun, other.noun} - {""}
    return are_alike(one, other) and (len(nouns) < 2 or target.noun not in nouns)


def _total(items: Sequence[Figure]) -> Working:
    return sum(item.value for item in items), " + ".join(["{}"] * len(items)), tuple(items)


def _percentages(amounts: Sequence[Figure], *, is_change: bool, is_of_capacity: bool) -> Iterator[Working]:
    for one, other in combinations(amounts, 2):
        if not are_alike(one, other):
            continue
        part, whole = (one, other) if one.value < other.value else (other, one)
        yield 100 * part.value / whole.value, "{} of {}", (part, whole)
        if is_of_capacity:
            yield 100 * (1 - part.value / whole.value), "all but {} of {}", (part, whole)
        if is_change:
            yield 100 * (whole.value / part.value - 1), "from {} to {}", (part, whole)
            yield 100 * (1 - part.value / whole.value), "from {} to {}", (whole, part)
    if len(amounts) > 1:
        total = sum(item.value for item in amounts)
        yield from ((100 * item.value / total, f"{{}} of {total:g}", (item,)) for item in amounts)


def _scaled(wording: str, alike: Sequence[Figure], operands: Sequence[Figure]) -> Iterator[Working]:
    applies_rate = _RATE.search(wording)
    multiplies, divides = _PRODUCT.search(wording), _QUOTIENT.search(wording)
    for amount in alike:
        for factor in operands:
            if factor is amount or amount.unit == "%":
                continue
            if factor.unit == "%":
                if not applies_rate:
                    continue
                share = amount.value * factor.value / 100
                yield share, "{} of {}", (factor, amount)
                yield amount.value - share, "{} less {}", (amount, factor)
                yield amount.value + share, "{} plus {}", (amount, factor)
            elif factor.unit != amount.unit or not (factor.unit or (factor.noun and factor.noun == amount.noun)):
                if multiplies and (amount.unit or factor.noun or factor.is_count):
                    yield amount.value * factor.written, "{} × {}", (amount, factor)
                if divides:
                    yield amount.value / factor.written, "{} ÷ {}", (amount, factor)
    if "times" in wording:
        yield from ((one.value / other.value, "{} ÷ {}", (one, other)) for one, other in permutations(operands, 2))
