"""How much of a claim's wording the source has, and how close together."""

from __future__ import annotations

import re
from itertools import pairwise
from math import sqrt

from esd_otel.grounding.lexical.inquiry import Inquiry
from esd_otel.grounding.lexical.thesaurus import EVERYDAY, LIGHT, NEGATIVE_IN_SENSE, is_among
from esd_otel.grounding.lexical.words import NOT, terms

_LABEL = re.compile(r"""[*_"|\s]*[^\W\d][\w /&'()-]{0,40}[*_"]*[:：][*_]*(?=.*\w)""")
_SHORT_SOURCE_PASSAGES = 6
_ENDINGS = ("e", "i", "t", "ic", "ur", "an", "or", "ist", "ent", "enc")
_CONTRASTS = frozenset({"but", "despite", "although", "instead"})
_SELF = frozenset({"i", "my", "me", "i'm", "i've", "i'd"})
_OWN_ACTION = re.compile(
    r"(?i)\bi(?:'ve| have| had| will|'ll)?(?: \w+ly| also| then)? "
    r"(?:(?!used to|loved|liked)\w+ed|found|sent|see|made|set|can)\b"
)
_YES_OR_NO = re.compile(r"(?i)(?:yes|yeah|yep|no|nope)\b ?(?:[,.!]|but|and|i\b|it\b|they\b)")


def measure_wording(inquiry: Inquiry, prose: str, settled: set[str]) -> None:
    """`prose` is the claim without its figures, dates and identifiers; `settled` terms are known to be fine."""
    claim, known, signs = inquiry.claim, inquiry.index.vocabulary, inquiry.signs
    # The writer chooses labels, as in `**Total due:** $5`, so the source need not have them.
    label = _LABEL.match(claim.text) if ":" in claim.text or "：" in claim.text else None
    free = settled.union(terms(label[0])) if label else settled
    found = claim.terms if prose == claim.text else terms(prose)
    words = [term for term in found if term != NOT and term not in LIGHT and (term in known or term not in free)]
    size = len(words) + len(claim.specifics.items) + 0.5

    absent = [term for term in words if term not in known]
    new = [term for term in absent if term not in inquiry.question.vocabulary and not _has_other_form(term, known)]
    inquiry.new_terms = new
    signs["brevity"] = 1 / size
    signs["absent_words"] = sqrt(len(absent) / size)
    signs["new_words"] = len(new) / size
    signs["new_rare_words"] = sum(term not in EVERYDAY for term in new) / size
    _measure_clauses(inquiry, frozenset(words))
    _measure_phrasing(inquiry)
    if len(new) == 1 and new[0] not in EVERYDAY and inquiry.nearest and inquiry.signs.get("figure_confirmed"):
        _check_substitution(inquiry, new[0])


def new_words(inquiry: Inquiry) -> str:
    """The first few of the claim's words that the source lacks, quoted."""
    new = set(inquiry.new_terms)
    words = dict.fromkeys(word for word in inquiry.claim.spellings if new.intersection(terms(word)))
    return ", ".join(f'"{word[:40]}"' for word in list(words)[:4]) or "this"


def _has_other_form(term: str, known: frozenset[str]) -> bool:
    """A synonym, a compound of two known words, or a known word with a short ending."""
    if is_among(term, known):
        return True
    for cut in range(3, len(term)):
        if term[:cut] in known and (term[cut:] in known or cut >= max(len(term) - 3, 5)):
            return True
    return len(term) > 4 and not known.isdisjoint([term + ending for ending in _ENDINGS])


def _check_substitution(inquiry: Inquiry, term: str) -> None:
    """`500 mg of ibuprofen`, where the source has 500 mg of another thing."""
    passage = inquiry.nearest[0]
    for figure in inquiry.claim.specifics.figures:
        lead = f"{figure.text} of "
        ours, theirs = (
            terms(reading.text.lower().partition(lead)[2])[:1] for reading in (inquiry.claim, passage.reading)
        )
        if (
            figure.unit not in ("", "%")
            and ours == [term]
            and theirs
            and theirs[0] not in inquiry.claim.vocabulary
            and theirs[0] not in EVERYDAY
        ):
            inquiry.fault("wording", figure.text, f'The source has "{figure.text}" only of something else.', passage)


def _measure_clauses(inquiry: Inquiry, words: frozenset[str]) -> None:
    """One invented clause hides in a long faithful sentence, so the worst clause is measured apart."""
    passages = [passage.reading.vocabulary for passage in inquiry.nearest] or [frozenset()]
    # A short source leaves nothing to sum up in other words.
    is_short_source = len(inquiry.index.passages) <= _SHORT_SOURCE_PASSAGES
    for clause in inquiry.claim.clauses:
        own = words.intersection(clause.terms)
        if beyond_best := own - passages[0]:
            fewest = len(beyond_best)
            for there in passages:
                fewest = min(fewest, len([term for term in own - there if not is_among(term, there)]))
            inquiry.note("clause_in_no_passage", fewest / (len(own) + 1))
            is_new = len(own.intersection(inquiry.new_terms)) > 1 and own.isdisjoint(inquiry.index.vocabulary)
            if is_short_source and (is_new or inquiry.signs["new_rare_words"] > 0.4):
                inquiry.note("new_clause")
    if any(term[0].isdigit() for term in inquiry.claim.vocabulary - passages[0]):
        inquiry.note("figure_elsewhere")


def _measure_phrasing(inquiry: Inquiry) -> None:
    """Every word as written, the small ones too."""
    claim, known, signs = inquiry.claim, inquiry.index.vocabulary, inquiry.signs
    own = claim.spellings
    near = [passage.reading.spellings for passage in inquiry.nearest]
    unseen = set(own).difference(*near)
    if len(own) > 1:
        signs["rephrased"] = len(set(pairwise(own)).difference(*map(pairwise, near[:2]))) / len(own)
        signs["unseen_spellings"] = sum(not (found := terms(word)) or found[0] not in known for word in unseen) / len(
            own
        )
    if not _SELF.isdisjoint(unseen) and not _OWN_ACTION.search(claim.text):
        inquiry.note("speaks_of_itself")
    if not _CONTRASTS.isdisjoint(unseen) or not known >= claim.vocabulary & NEGATIVE_IN_SENSE:
        inquiry.note("new_contrast")
    if _YES_OR_NO.match(claim.text) and (asked := [term for term in inquiry.question.terms if term not in LIGHT]):
        inquiry.note("answers_beyond_source", sum(term not in known for term in asked) / len(asked))
