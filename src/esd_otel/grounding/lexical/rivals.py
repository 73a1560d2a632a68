"""Whether a figure or date in the source is about the same thing as one in a claim."""

from __future__ import annotations

import re
from collections.abc import Sequence

from esd_otel.grounding.lexical.dates import Moment
from esd_otel.grounding.lexical.figures import Figure
from esd_otel.grounding.lexical.index import Passage
from esd_otel.grounding.lexical.inquiry import Fault, Inquiry
from esd_otel.grounding.lexical.reading import Reading
from esd_otel.grounding.lexical.thesaurus import EVERYDAY, LIGHT, is_among, share_among
from esd_otel.grounding.lexical.words import terms

Item = Figure | Moment
Place = tuple[Item, Passage]

_SAME_THING = 0.7
_YEAR = re.compile(r"(?:19|20)\d\d")


def find_rival(inquiry: Inquiry, claimed: Item, candidates: Sequence[Place]) -> Place | None:
    """The candidate that the source gives for what the claim is about, if there is one."""
    best, rival = _SAME_THING, None
    for given, passage in candidates:
        if _counts_the_same(inquiry, claimed, given, passage):
            fit = closeness(inquiry, claimed, given, passage)
            if fit > best and not _is_about_another(inquiry, claimed, passage):
                best, rival = fit, (given, passage)
    return rival


def closeness(inquiry: Inquiry, claimed: Item, given: Item, passage: Passage) -> float:
    """From 0 to 1: how many of the words around the claimed item stand around the given one."""
    about = _subject(inquiry.claim, claimed)
    clause = passage.reading.clause_at(given.start)
    beside = share_among(about, frozenset(clause.terms))
    fit = 0.8 * share_among(about, passage.reading.vocabulary) + 0.2 * beside if about else 0.5
    is_count = isinstance(claimed, Figure) and claimed.is_count
    if (
        clause.key
        and not is_count
        and share_among(clause.key, frozenset(inquiry.claim.clause_at(claimed.start).terms)) == 1
    ):
        return 0.6 + 0.4 * fit
    return fit if beside else 0


def is_misplaced(inquiry: Inquiry, claimed: Item, places: Sequence[Place], rival: Place) -> bool:
    """Whether the claim's words fit the rival exactly, and every place that has its figure is about something else."""
    about = set(_subject(inquiry.claim, claimed))
    rival_words = set(_subject(rival[1].reading, rival[0]))
    if share_among(list(about), rival[1].reading.vocabulary) < 1 or len(places) > 2:
        return False
    if "=" in inquiry.claim.text or any(
        item is not claimed
        and item.text == rival[0].text
        and inquiry.claim.clause_at(item.start) is inquiry.claim.clause_at(claimed.start)
        for item in inquiry.claim.specifics.figures
    ):
        return False
    for given, passage in places:
        words = frozenset(_subject(passage.reading, given))
        in_one_passage = passage.position == rival[1].position
        telling = (about & rival_words) - words if in_one_passage else about - passage.reading.vocabulary
        if not any(not is_among(term, words) for term in telling):
            return False
        if in_one_passage and (not words - inquiry.claim.vocabulary or words & about - rival_words):
            return False
        if not in_one_passage and not _is_parallel(passage.reading, rival[1].reading):
            inquiry.note("figure_moved")
            return False
    return True


def contradict(inquiry: Inquiry, claimed: Item, given: Item, passage: Passage) -> None:
    text = inquiry.claim.quote(claimed)
    reason = f'The source gives "{passage.reading.quote(given)}", not "{text}".'
    inquiry.faults.append(Fault("other_figure", text, reason, passage))


def _subject(reading: Reading, item: Item) -> list[str]:
    """The words of the item's clause or, if it has none, of the sentence."""
    own = terms(item.text)
    for words in (reading.clause_at(item.start).terms, reading.terms):
        if found := [
            term
            for term in words
            if (term[0].isalpha() or _YEAR.fullmatch(term)) and term not in LIGHT and term not in own
        ]:
            return found
    return []


def _counts_the_same(inquiry: Inquiry, claimed: Item, given: Item, passage: Passage) -> bool:
    if isinstance(claimed, Moment) or isinstance(given, Moment):
        return True
    if given.hedge in ("over", "under") and (claimed.value > given.value) == (given.hedge == "over"):
        return False
    clause = passage.reading.clause_at(given.start)
    if claimed.is_count and inquiry.claim.text[: claimed.start].lower().endswith(("the ", "these ", "all ")):
        return False
    if not claimed.unit and not given.unit and not clause.key and bool(claimed.noun) != bool(given.noun):
        return False
    if claimed.noun and not is_among(claimed.noun, frozenset(clause.terms)):
        return False
    if claimed.unit != given.unit and not (claimed.unit and given.unit) and not clause.key:
        return False
    return not given.noun or is_among(given.noun, inquiry.claim.vocabulary)


def _is_about_another(inquiry: Inquiry, claimed: Item, passage: Passage) -> bool:
    """Revenue in 2025 does not contradict revenue in 2024, nor one order's total another's."""
    claim, there = inquiry.claim, passage.reading.vocabulary
    is_when = isinstance(claimed, Moment) or claimed.unit == "year"
    if is_when and any(
        item.unit != "year" and not there.issuperset(terms(item.text)) for item in claim.specifics.figures
    ):
        return True
    years = [item.text for item in claim.specifics.figures if item.unit == "year" and item is not claimed]
    codes = [term for item in claim.specifics.identifiers for term in terms(item.text)]
    names = [
        term for word in claim.text.split()[1:] if word[0].isupper() for term in terms(word) if term not in EVERYDAY
    ]
    own = terms(claimed.text)
    is_only_record = len(inquiry.index.passages) < 4
    return any(
        term not in there
        and term not in own
        and not (is_only_record and term in inquiry.index.vocabulary and term not in years)
        for term in (*years, *codes, *names)
    )


def _is_parallel(one: Reading, other: Reading) -> bool:
    """Two records, or two short sentences, that could each be mistaken for the other."""
    shared = len(one.vocabulary & other.vocabulary)
    return shared >= 0.4 * min(len(one.vocabulary), len(other.vocabulary)) or len(one.terms) + len(other.terms) <= 12
