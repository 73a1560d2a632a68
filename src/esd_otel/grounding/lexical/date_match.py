"""Each date and time of a claim is in the source, differs from what it gives, or is missing."""

from __future__ import annotations

from esd_otel.grounding.lexical.dates import Moment, coarser
from esd_otel.grounding.lexical.inquiry import Inquiry
from esd_otel.grounding.lexical.rivals import contradict, find_rival, is_misplaced


def check_dates(inquiry: Inquiry) -> None:
    moments = inquiry.claim.specifics.moments
    if not moments:
        return
    nearby = [(item, passage) for passage in inquiry.nearest for item in passage.reading.specifics.moments]
    for moment in moments:
        places = [(item, passage) for item, passage in nearby if _states(moment, item)]
        others = [place for place in nearby if place[0].unit == moment.unit and place not in places]
        if places:
            inquiry.found_in = inquiry.found_in or places[0][1]
            rival = find_rival(inquiry, moment, others) if len(moments) == 1 else None
            if rival and is_misplaced(inquiry, moment, places, rival):
                contradict(inquiry, moment, *rival)
        elif _is_elsewhere(inquiry, moment):
            inquiry.note("figure_out_of_context")
        elif rival := find_rival(inquiry, moment, [place for place in others if _differs(moments, moment, place[0])]):
            contradict(inquiry, moment, *rival)
        else:
            inquiry.missing("date", inquiry.claim.quote(moment))


def _states(claimed: Moment, given: Moment) -> bool:
    return any(parts in claimed.readings for reading in given.readings for parts in coarser(reading))


def _differs(moments: list[Moment], claimed: Moment, given: Moment) -> bool:
    """A date that only adds detail to the source's is unsupported, not contradicted."""
    return not _states(given, claimed) and not any(_states(moment, given) for moment in moments)


def _is_elsewhere(inquiry: Inquiry, moment: Moment) -> bool:
    index = inquiry.index
    if any(_states(moment, item) for item in inquiry.question.specifics.moments):
        return True
    for reading in moment.readings:
        if reading in index.moments:
            return True
        # Sources often give the year once, and days without it.
        if moment.unit == "date" and (passage := index.moments.get((None, *reading[1:]))):
            yearless = any(item.readings[0] == (None, *reading[1:]) for item in passage.reading.specifics.moments)
            if yearless and inquiry.knows(str(reading[0])):
                return True
    return False
