"""Each figure of a claim is in the source, follows from it, differs from what it gives, or is missing."""

from __future__ import annotations

import re

from esd_otel.grounding.lexical.arithmetic import shown_result
from esd_otel.grounding.lexical.derivation import are_alike, derive, time_between
from esd_otel.grounding.lexical.figures import Figure
from esd_otel.grounding.lexical.index import Located
from esd_otel.grounding.lexical.inquiry import Inquiry
from esd_otel.grounding.lexical.rivals import Place, contradict, find_rival, may_be_misplaced, proper_place, subject
from esd_otel.grounding.lexical.rounding import fair_range, rounds, states
from esd_otel.grounding.lexical.thesaurus import is_among
from esd_otel.grounding.lexical.words import terms

_FEW_FIGURES = 24
_MAX_PLACES = 6
_PRECISE = 1000
"""A figure of four digits or more, which is rarely met by chance."""
_ORDINALS = dict(enumerate(terms("first second third fourth fifth sixth seventh eighth ninth tenth"), 1))
_ANYTHING = frozenset(terms("people items units times others"))
_RISE = re.compile(r"(?:\b(?:rose|up|gained|grew|increased|climbed|jumped)(?: by)? |[a-z:] \+)$")
_TOP_OF_SCALE = re.compile(r"(?:\d ?/ ?|\bout of (?:a possible )?)$")
_DAYS_IN_A_WEEK = Figure("7 days", 0, 7, 1, written=7)


def check_figures(inquiry: Inquiry) -> None:
    unfound = []
    for figure in inquiry.claim.specifics.figures:
        place = _exact(inquiry, figure)
        if not place and _is_given(inquiry, figure):
            inquiry.earlier.figures.append(figure)
        elif place := place or _loose(inquiry, figure):
            inquiry.earlier.figures.append(figure)
            inquiry.found_in = inquiry.found_in or place.passage
            _check_place(inquiry, figure, place)
        else:
            unfound.append(figure)
    for figure in unfound:
        _account_for(inquiry, figure)


def _exact(inquiry: Inquiry, figure: Figure) -> Located | None:
    """The same digits, which can be found without reading every figure of the source."""
    digits = _digits(figure)
    holders = [passage for passage in inquiry.nearest if digits in passage.reading.vocabulary]
    for passage in holders + inquiry.index.holding(digits)[:_MAX_PLACES]:
        for given in passage.reading.specifics.figures:
            if states(figure, given):
                return Located(given, passage)
    return None


def _digits(figure: Figure) -> str:
    return next((term for term in terms(figure.text) if term[0].isdigit()), "")


def _is_given(inquiry: Inquiry, figure: Figure) -> bool:
    """In the question, worked out earlier, the top of a rating scale, or part of a date or identifier."""
    if any(states(figure, item) for item in inquiry.question.specifics.figures):
        return True
    if any(item.value == figure.value and item.unit == figure.unit for item in inquiry.earlier.figures):
        return True
    if figure.value in (5, 10, 100) and _TOP_OF_SCALE.search(inquiry.claim.text, 0, figure.start):
        return True
    digits = figure.text.rstrip("stndrh")
    if digits != figure.text and digits.isdigit():
        return inquiry.knows(digits) or inquiry.knows(_ORDINALS.get(int(figure.value), ""))
    is_bare = figure.unit in ("", "year") and len(digits) > (3 if figure.noun else 2)
    return is_bare and (digits in inquiry.index.vocabulary or digits in inquiry.index.last_digits)


def _loose(inquiry: Inquiry, figure: Figure) -> Located | None:
    """Another spelling, or a rounding. Far from the claim's passages a rough match is chance, unless figures are few."""
    index = inquiry.index
    if found := next((item for item in inquiry.nearby_figures if states(figure, item.figure)), None):
        return found
    if figure.unit == "year" or (figure.is_count and not figure.unit):
        return None
    low, high = fair_range(figure)
    if high - low > figure.value * 0.011 and len(index.figures) > _FEW_FIGURES:
        low, high = figure.value * (1 - 1e-9), figure.value * (1 + 1e-9)
    scales = (1, 0.01) if figure.unit == "%" else (1, 1 / figure.factor, 100)
    candidates = (item for scale in scales for item in index.figures_from(low * scale, high * scale))
    return next((item for item in candidates if states(figure, item.figure)), None)


def _check_place(inquiry: Inquiry, figure: Figure, place: Located) -> None:
    """A real figure may still be given to the wrong thing."""
    text = inquiry.claim.quote(figure)
    if figure.value / figure.step >= _PRECISE / 10 and figure.unit != "year":
        inquiry.note("precise_figure_found")
    if place.figure.negative and _RISE.search(inquiry.claim.text, 0, figure.start):
        inquiry.fault("polarity", text, f'The source has "{text}" as a fall, not a rise.', place.passage)
    elif may_be_misplaced(inquiry, figure):
        holders = inquiry.index.holding(_digits(place.figure))[:_MAX_PLACES]
        places = [
            (item, other) for other in holders for item in other.reading.specifics.figures if states(figure, item)
        ]
        others = [item for item in _comparable(inquiry, figure) if not states(figure, item.figure)]
        if rival := proper_place(inquiry, figure, places or [place], others):
            contradict(inquiry, figure, *rival)
    elif _counts_something_else(inquiry, figure, place):
        inquiry.fault("wording", text, f'The source has "{text}" only of something else.', place.passage)


def _counts_something_else(inquiry: Inquiry, figure: Figure, place: Located) -> bool:
    """`12 trucks`, where the source has 12 drivers and no trucks."""
    nouns = (figure.noun, place.figure.noun)
    if figure.is_count or not all(noun and noun.isascii() and noun not in _ANYTHING for noun in nouns):
        return False
    if is_among(figure.noun, inquiry.index.vocabulary) or len(inquiry.index.holding(_digits(figure))) > 1:
        return False
    return not any(is_among(term, inquiry.claim.vocabulary) for term in subject(place.passage.reading, place.figure))


def _comparable(inquiry: Inquiry, claimed: Figure) -> list[Located]:
    return [
        item
        for item in inquiry.nearby_figures
        if are_alike(claimed, item.figure) or (claimed.is_money and item.figure.is_money)
    ]


def _account_for(inquiry: Inquiry, figure: Figure) -> None:
    """A figure that the source does not state."""
    figures, text = inquiry.claim.specifics.figures, inquiry.claim.quote(figure)
    shown = shown_result(inquiry.claim.text, figures, figure)
    if (
        shown is not None
        and not rounds(figure, abs(shown) * figure.factor)
        and not rounds(figure, abs(shown) * 100 if figure.unit == "%" else -1)
    ):
        inquiry.fault("other_figure", text, f'The sum shown comes to {shown:,.10g}, not "{text}".')
        return
    unclaimed = [item for item in _comparable(inquiry, figure) if not any(states(own, item.figure) for own in figures)]
    rival = find_rival(inquiry, figure, unclaimed)
    if working := "the sum shown" if shown is not None else _derivation(inquiry, figure, rival):
        inquiry.workings.append(f"{text} is {working}")
        inquiry.earlier.figures.append(figure)
    elif rival:
        contradict(inquiry, figure, *rival)
    elif not figure.is_count:
        inquiry.missing("date" if figure.unit == "year" else "figure", text)
    elif _needs_no_source(inquiry.claim.text, figure, len(figures)):
        inquiry.note("new_count")
    else:
        inquiry.missing("count", text)


def _needs_no_source(claim: str, count: Figure, figures: int) -> bool:
    """`the two depots`, `seven days a week`, or the 3 of `$450 for 3 nights`."""
    before, after = claim[: count.start].lower(), claim[count.start + len(count.text) :]
    if (count.text[0].isalpha() and count.written <= 3) or before.endswith(("the ", "these ", "all ")):
        return True
    is_factor = before.endswith("for ") or re.search(rf"\b{count.written:g} ?[*×x] |[*×] ?{count.written:g}\b", claim)
    return bool(is_factor and figures > 1) or after.startswith(" a week")


def _derivation(inquiry: Inquiry, figure: Figure, rival: Place | None) -> str | None:
    if figure.unit == "year":
        return None
    claim, index, nearby = inquiry.claim, inquiry.index, inquiry.nearby_figures
    if working := time_between(figure, inquiry.moments_at_hand()):
        return working
    wording = claim.text.lower()
    if rival and figure.value / figure.step < _PRECISE:
        # Where the source says `rose by 8%`, the same words in the claim announce no sum of the writer's own.
        theirs = set(rival[1].text.lower().split())
        wording = " ".join(word for word in wording.split() if word not in theirs)
    stated = [item for item in (*claim.specifics.figures, *inquiry.question.specifics.figures) if item is not figure]
    counts = [item for item in stated if item.is_count][:2] + [_DAYS_IN_A_WEEK] * ("week" in wording)
    pools = [list(reversed(inquiry.earlier.figures))]
    pools += ([item.figure for item in nearby if item.passage is passage] for passage in inquiry.nearest[:2])
    pools.append([item.figure for item in nearby])
    if len(index.passages) <= 10 * _FEW_FIGURES and len(index.figures) <= _FEW_FIGURES:
        pools.append([item.figure for item in index.figures] + inquiry.question.specifics.figures)
    for pool in pools:
        if working := derive(figure, wording, pool, counts):
            return working
    return _unannounced_total(inquiry, figure)


def _unannounced_total(inquiry: Inquiry, figure: Figure) -> str | None:
    """`200 staff`, of a source that gives 120 staff for one place and 80 for another, and a claim that names neither."""
    parts = [item for item in _comparable(inquiry, figure) if item.figure.noun in (figure.noun, "")]
    if not figure.noun or len(parts) > 4:
        return None
    if any(inquiry.claim.vocabulary.issuperset(subject(part.passage.reading, part.figure)) for part in parts):
        return None
    return derive(figure, "in all", [part.figure for part in parts])
