"""Claims about a source's fields that are true, false, null or a word."""

from __future__ import annotations

import re

from esd_otel.grounding.lexical.clauses import Clause
from esd_otel.grounding.lexical.index import Passage
from esd_otel.grounding.lexical.inquiry import Fault, Inquiry
from esd_otel.grounding.lexical.passages import PATH_MARK
from esd_otel.grounding.lexical.thesaurus import EVERYDAY, LIGHT, NEGATIVE_IN_SENSE, is_among, share_among
from esd_otel.grounding.lexical.words import NOT, terms

_NOT_STATED = re.compile(r"(?i)\b(?:if|unless|whether|once|wish\w*|would|could|to (?:add|get|enable))\b")


def check_fields(inquiry: Inquiry) -> None:
    for term in dict.fromkeys(inquiry.claim.terms):
        if flags := inquiry.index.flags(term):
            _check_flag(inquiry, term, flags)
    if inquiry.nearest and ": " in inquiry.nearest[0].text and len(inquiry.claim.terms) <= 8:
        _check_word(inquiry, inquiry.nearest[0])


def _check_flag(inquiry: Inquiry, term: str, flags: list[tuple[Passage, Clause]]) -> None:
    claim = inquiry.claim
    clause = claim.clause_with(term)
    is_only_a_field = len(inquiry.index.postings[term]) <= len(flags)
    named = [(passage, field) for passage, field in flags if _names(inquiry, passage, field, is_only_a_field)]
    if not named or not clause.terms or _NOT_STATED.search(claim.text):
        return
    overlaps = [len(passage.reading.vocabulary & claim.vocabulary) for passage, _ in named]
    closest = [item for item, overlap in zip(named, overlaps, strict=True) if overlap == max(overlaps)]
    values = {field.flag for _, field in closest}
    passage, field = closest[0]
    is_denied = term in clause.denied or not NEGATIVE_IN_SENSE.isdisjoint(set(clause.terms) - set(field.key))
    if ("no" if is_denied else "yes") in values:
        return
    if values == {"unknown"}:
        if is_denied or not is_only_a_field:
            inquiry.note("empty_field_denied" if is_denied else "empty_field_mentioned")
        else:
            inquiry.faults.append(Fault("wording", claim.text, "The source's field for this is empty.", passage))
    elif not is_denied and NOT in claim.terms[: claim.terms.index(term)] and " but " not in claim.text:
        # An earlier negation may reach this far, as in `no garage, lot and valet`.
        inquiry.note("hedged_conflict")
    else:
        verb = "asserts what this denies" if is_denied else "denies this"
        inquiry.faults.append(Fault("polarity", claim.text, f"A field of the source {verb}.", passage))
        inquiry.note("field_conflict")


def _names(inquiry: Inquiry, passage: Passage, field: Clause, is_only_a_field: bool) -> bool:
    """Whether the claim speaks of this field, rather than using its last word for something else."""
    said = inquiry.claim.vocabulary
    # A prefix that several fields share, as in `order_paid` and `order_shipped`, goes without saying.
    telling = [term for term in field.key[:-1] if passage.reading.terms.count(term) == 1 and term not in LIGHT]
    if share_among(telling, said) < 1:
        return False
    if len(field.key) > 1 or PATH_MARK not in passage.text:
        return True
    parent = terms(passage.text.rpartition(PATH_MARK)[0])[-1:]
    return share_among(parent, said) == 1 or (is_only_a_field and field.key[0] not in EVERYDAY)


def _check_word(inquiry: Inquiry, passage: Passage) -> None:
    """`The status is cancelled` where the source has `status: shipped` and never says cancelled."""
    said = inquiry.claim.terms
    if len(said) < 2 or not said[-1].isalpha() or said[-1] in LIGHT or is_among(said[-1], inquiry.index.vocabulary):
        return
    for field in passage.reading.clauses:
        value = field.terms[len(field.key) :]
        is_named = field.key and tuple(said[-1 - len(field.key) : -1]) == field.key
        if is_named and len(value) == 1 and value[0].isalpha() and value[0] not in said:
            inquiry.faults.append(
                Fault("wording", inquiry.claim.text, "The source gives this field another value.", passage)
            )
            return
