"""Each figure of a claim is in the source, follows from it, differs from what it gives, or is missing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from math import isclose

from esd_otel.grounding.lexical.arithmetic import shown_result
from esd_otel.grounding.lexical.derivation import are_alike, derive, time_between
from esd_otel.grounding.lexical.figures import Figure
from esd_otel.grounding.lexical.index import Located
from esd_otel.grounding.lexical.inquiry import Fault, Inquiry
from esd_otel.grounding.lexical.rivals import Place, closeness, contradict, find_rival, is_misplaced
from esd_otel.grounding.lexical.thesaurus import is_among
from esd_otel.grounding.lexical.words import terms

_RISE = re.compile(r"(?:\b(?:rose|up|gained|grew|increased|climbed|jumped)(?: by)? |\s\+)$")
_FEW_FIGURES = 24
_ORDINALS = dict(enumerate(terms("first second third fourth fifth sixth seventh eighth ninth tenth"), 1))
_ANYTHING = frozenset(terms("people items units times others"))


def check_figures(inquiry: Inquiry, earlier: list[Figure]) -> None:
    """`earlier` holds the response's figures that have held up so far, and gains this claim's."""
    figures = inquiry.claim.specifics.figures
    if not figures:
        return
    nearby = [Located(item, passage) for passage in inquiry.nearest for item in passage.reading.specifics.figures]
    rivals = [item for item in nearby if not any(_states(figure, item.figure) for figure in figures)]
    unfound = []
    for figure in figures:
        places = [item for item in nearby if _states(figure, item.figure)] or list(_elsewhere(inquiry, figure))
        if not places and not _is_given(inquiry, figure, earlier):
            unfound.append(figure)
            continue
        earlier.append(figure)
        if places:
            inquiry.found_in = inquiry.found_in or places[0].passage
            _check_place(inquiry, figure, places, nearby)
    for figure in unfound:
        rival = find_rival(inquiry, figure, [item for item in rivals if _comparable(figure, item.figure)])
        shown = shown_result(inquiry.claim.text, figures, figure)
        text = inquiry.claim.quote(figure)
        if shown is not None and not any(
            _rounds(figure._replace(value=figure.written), abs(shown) * scale)
            for scale in (1, 100 if figure.unit == "%" else 1)
        ):
            inquiry.faults.append(Fault("other_figure", text, f'The sum shown comes to {shown:,.10g}, not "{text}".'))
        elif working := "the sum shown" if shown is not None else _derivation(inquiry, figure, earlier, nearby, rival):
            inquiry.workings.append(f"{text} is {working}")
            inquiry.note("derived_figure")
            earlier.append(figure)
        elif rival:
            contradict(inquiry, figure, *rival)
        elif not figure.is_count:
            inquiry.missing("date" if figure.unit == "year" else "figure", text)
        elif _may_be_counted(inquiry.claim.text, figure, len(figures)):
            inquiry.note("new_count")
        else:
            inquiry.missing("count", text)


def _may_be_counted(claim: str, figure: Figure, figures: int) -> bool:
    """`the two depots`, or the 3 of `$450 for 3 nights`."""
    if figure.text[0].isalpha() and figure.written <= 3:
        return True
    before, after = claim[: figure.start].lower(), claim[figure.start + len(figure.text) :]
    return before.endswith(("the ", "these ", "all ")) or (
        figures > 1 and (before.endswith(("for ", "* ", "× ", "x ")) or after.startswith((" *", " ×", " x ")))
    )


def _states(claimed: Figure, given: Figure) -> bool:
    """Whether the claimed figure is the given one, in any spelling, or a fair rounding of it."""
    if "year" in (claimed.unit, given.unit):
        return claimed.written == given.written
    if claimed.unit == given.unit:
        return _rounds(claimed, given.value)
    if claimed.unit and given.unit:
        return False
    if claimed.unit == "%":
        return not given.noun and (
            _rounds(claimed, given.value) or (given.value <= 1 and _rounds(claimed, given.value * 100))
        )
    if given.unit == "%":
        return not claimed.noun and (_rounds(claimed, given.value) or _rounds(claimed, given.value / 100))
    factor = claimed.value / claimed.written if claimed.written else 1
    return _rounds(claimed, given.written * factor) or isclose(claimed.value, given.value)


def _rounds(claimed: Figure, exact: float) -> bool:
    low, high = _range(claimed)
    return low <= exact <= high


def _range(figure: Figure) -> tuple[float, float]:
    """The exact values that a writer could fairly put this way."""
    value = figure.value
    digits = f"{value / figure.step:.0f}"
    roundness = 10 ** (len(digits) - len(digits.rstrip("0"))) if value else 1
    slack = min(figure.step / 2, value * 0.1)
    if figure.hedge:
        slack = max(slack, min(figure.step * roundness / 2, value * 0.1), value * 0.02)
    elif figure.written >= 1000 and roundness >= 100:
        slack = min(figure.step * roundness / 2, value * 0.03)
    slack += value * 1e-12
    if figure.hedge == "over":
        return value * (1 - 1e-12), value * 1.5
    if figure.hedge == "under":
        return value / 1.5, value * (1 + 1e-12)
    return value - slack, value + slack + 1e-12


def _elsewhere(inquiry: Inquiry, figure: Figure) -> Iterator[Located]:
    """Away from the passages about the claim, a loose match is likely chance, unless the figures are few."""
    index = inquiry.index
    for passage in index.holding(f"{figure.written:.15g}")[:8]:
        if same := [item for item in passage.reading.specifics.figures if _states(figure, item)]:
            yield Located(same[0], passage)
            return
    low, high = _range(figure)
    is_precise = high - low < figure.value * 0.011 or len(index.figures) <= _FEW_FIGURES
    if not is_precise:
        low, high = figure.value * (1 - 1e-9), figure.value * (1 + 1e-9) + 1e-12
    scales = (1, 0.01) if figure.unit == "%" else (1, figure.written / figure.value if figure.value else 1, 100)
    for scale in dict.fromkeys(scales):
        yield from (item for item in index.figures_from(low * scale, high * scale) if _states(figure, item.figure))


def _is_given(inquiry: Inquiry, figure: Figure, earlier: list[Figure]) -> bool:
    """In the question, worked out earlier, or part of a date or identifier, as a card's last digits are."""
    if any(_states(figure, item) for item in inquiry.question.specifics.figures):
        return True
    if any(item.value == figure.value and item.unit == figure.unit for item in earlier[-_FEW_FIGURES:]):
        return True
    digits = figure.text.rstrip("stndrh")
    if digits != figure.text and digits.isdigit():
        return inquiry.knows(digits) or inquiry.knows(_ORDINALS.get(int(figure.value), ""))
    is_bare = figure.unit in ("", "year") and len(digits) > (3 if figure.noun else 2)
    return is_bare and (digits in inquiry.index.vocabulary or digits in inquiry.index.last_digits)


def _check_place(inquiry: Inquiry, figure: Figure, places: list[Located], nearby: list[Located]) -> None:
    """A real figure may still be given to the wrong thing."""
    fit = max(closeness(inquiry, figure, *place) for place in places)
    inquiry.note("figure_out_of_context", 1 - fit)
    if not figure.is_count and all(_counts_something_else(inquiry, figure, place) for place in places):
        inquiry.note("figure_of_another_thing")
        if (
            not fit
            and len(inquiry.index.postings.get(figure.text, ())) <= len(places)
            and not inquiry.knows(figure.noun)
        ):
            text = inquiry.claim.quote(figure)
            inquiry.faults.append(
                Fault("wording", text, f'The source has "{text}" only of something else.', places[0].passage)
            )
    others = [item for item in nearby if _comparable(figure, item.figure) and not _states(figure, item.figure)]
    rival = find_rival(inquiry, figure, others)
    if rival and is_misplaced(inquiry, figure, places, rival):
        contradict(inquiry, figure, *rival)
    elif all(place.figure.negative for place in places) and _RISE.search(inquiry.claim.text[: figure.start]):
        inquiry.faults.append(
            Fault("polarity", inquiry.claim.text, "The source's figure is negative.", places[0].passage)
        )


def _counts_something_else(inquiry: Inquiry, figure: Figure, place: Located) -> bool:
    nouns = {figure.noun, place.figure.noun}
    if "" in nouns or nouns & _ANYTHING or not figure.noun.isascii():
        return False
    return not is_among(figure.noun, place.passage.reading.vocabulary) and not is_among(
        place.figure.noun, inquiry.claim.vocabulary
    )


def _comparable(claimed: Figure, given: Figure) -> bool:
    both_money = claimed.unit[:1].isupper() and given.unit[:1].isupper()
    return both_money or are_alike(claimed, given)


def _derivation(
    inquiry: Inquiry, figure: Figure, earlier: list[Figure], nearby: list[Located], rival: Place | None
) -> str | None:
    if figure.unit == "year":
        return None
    claim = inquiry.claim
    readings = (claim, *(passage.reading for passage in inquiry.nearest))
    if working := time_between(figure, [moment for reading in readings for moment in reading.specifics.moments]):
        return working
    wording = claim.text.lower()
    if rival and figure.value / figure.step < 1000:
        # Where the source says `rose by 8%`, the same words in the claim announce no sum of the writer's own.
        wording = " ".join(word for word in wording.split() if word not in rival[1].text.lower().split())
    counts = [
        item
        for item in (*claim.specifics.figures, *inquiry.question.specifics.figures)
        if item.is_count and item is not figure
    ]
    pools = [earlier[: -_FEW_FIGURES - 1 : -1]]
    pools += ([item.figure for item in nearby if item.passage is passage] for passage in inquiry.nearest[:2])
    pools.append([item.figure for item in nearby])
    if len(inquiry.index.figures) <= _FEW_FIGURES:
        pools.append([item.figure for item in inquiry.index.figures] + inquiry.question.specifics.figures)
    for pool in pools:
        if working := derive(figure, wording, pool) or (counts and derive(figure, wording, counts[:2] + pool)):
            return working
    parts = [item for item in nearby if are_alike(item.figure, figure) and item.figure.noun in (figure.noun, "")]
    is_whole = 2 <= len(parts) <= 4 and all(set(_about(part)) - inquiry.claim.vocabulary for part in parts)
    return derive(figure, "total", [part.figure for part in parts]) if is_whole and figure.noun else None


def _about(item: Located) -> list[str]:
    return [term for term in item.passage.reading.clause_at(item.figure.start).terms if not term[0].isdigit()]
