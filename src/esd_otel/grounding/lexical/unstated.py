"""A figure that the source does not state follows from it, differs from what it gives, or is missing."""

from __future__ import annotations

import re

from esd_otel.grounding.lexical.arithmetic import shown_result
from esd_otel.grounding.lexical.conversions import converted_from, is_convertible
from esd_otel.grounding.lexical.derivation import derive, time_between
from esd_otel.grounding.lexical.figures import Figure
from esd_otel.grounding.lexical.index import FEW_FIGURES
from esd_otel.grounding.lexical.inquiry import Inquiry
from esd_otel.grounding.lexical.rivals import (
    Place,
    comparable,
    contradict,
    find_rival,
    subject,
)
from esd_otel.grounding.lexical.rounding import rounds, states

_PRECISE = 1000
"""A figure of four digits or more, which is rarely met by chance."""
_DAYS_IN_A_WEEK = Figure("7 days", 0, 7, 1, written=7)


def account_for(inquiry: Inquiry, figure: Figure) -> None:
    figures, text = inquiry.claim.specifics.figures, inquiry.claim.quote(figure)
    shown = shown_result(inquiry.claim.text, figures, figure)
    if (
        shown is not None
        and not rounds(figure, abs(shown) * figure.factor)
        and not rounds(figure, abs(shown) * 100 if figure.unit == "%" else -1)
    ):
        inquiry.fault("other_figure", text, f'The sum shown comes to {shown:,.10g}, not "{text}".')
        return
    if working := _conversion(inquiry, figure):
        _confirm(inquiry, figure, working)
        return
    unclaimed = (item for item in comparable(inquiry, figure) if not any(states(own, item.figure) for own in figures))
    rival = find_rival(inquiry, figure, unclaimed)
    if working := "the sum shown" if shown is not None else _derivation(inquiry, figure, rival):
        _confirm(inquiry, figure, working)
    elif rival:
        contradict(inquiry, figure, *rival)
    elif _needs_no_source(inquiry.claim.text, figure, len(figures)):
        inquiry.note("new_count")
    else:
        inquiry.missing("count" if figure.is_count else "date" if figure.unit == "year" else "figure", text)


def _confirm(inquiry: Inquiry, figure: Figure, working: str) -> None:
    inquiry.workings.append(f"{inquiry.claim.quote(figure)} is {working}")
    inquiry.note("figure_confirmed")
    inquiry.earlier.figures.append(figure)


def _conversion(inquiry: Inquiry, figure: Figure) -> str | None:
    if not is_convertible(figure):
        return None
    index = inquiry.index
    others = index.passages() if index.is_short else (item.passage for item in index.few_figures)
    for passage in dict.fromkeys((*inquiry.nearest, *others)):
        if given := converted_from(figure, passage):
            return f"{given} in another unit"
    return None


def _needs_no_source(claim: str, count: Figure, figures: int) -> bool:
    """`the two depots`, `seven days a week`, or the 3 of `$450 for 3 nights`."""
    before, after = claim[: count.start].lower(), claim[count.start + len(count.text) :]
    if count.text[0].isalpha() and count.written <= 10 and before.endswith(("the ", "these ", "all ")):
        return True
    if not count.is_count:
        return False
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
    pools += [[item.figure for item in nearby], _column(inquiry)]
    pools.append([item.figure for item in index.few_figures] + inquiry.question.specifics.figures)
    if figure.unit == "%" and (counted := [item for item in claim.specifics.figures if item.is_count]):
        pools.append(counted)
    if figure.noun == "point" and any(item.figure.unit == "%" for item in nearby):
        figure = figure._replace(unit="%", noun="")
    for pool in filter(None, pools):
        if working := derive(figure, wording, pool, counts):
            return working
    return _unannounced_total(inquiry, figure)


def _column(inquiry: Inquiry) -> list[Figure]:
    """The values, across records, of a field that the claim names."""
    said = inquiry.claim.vocabulary
    keys = (passage.reading.clause_at(item.start).key for item, passage in inquiry.nearby_figures[:FEW_FIGURES])
    key = next((key for key in keys if key and key[-1] in said), None)
    readings = [passage.reading for passage in inquiry.index.holding(key[-1], FEW_FIGURES)] if key else []
    return [
        item for reading in readings for item in reading.specifics.figures if reading.clause_at(item.start).key == key
    ]


def _unannounced_total(inquiry: Inquiry, figure: Figure) -> str | None:
    """`200 staff`, where the source has 120 staff in one place and 80 in another, and the claim names neither."""
    parts = [item for item in comparable(inquiry, figure) if item.figure.noun in (figure.noun, "")]
    if not figure.noun or len(parts) > 4:
        return None
    if any(inquiry.claim.vocabulary.issuperset(subject(part.passage.reading, part.figure)) for part in parts):
        return None
    return derive(figure, "in all", [part.figure for part in parts])
