"""How much of a claim's wording the source has, and how close together."""

from __future__ import annotations

import re
from itertools import pairwise
from math import log1p, sqrt

from esd_otel.grounding.lexical.inquiry import Inquiry
from esd_otel.grounding.lexical.thesaurus import EVERYDAY, LIGHT, is_among
from esd_otel.grounding.lexical.words import NOT, terms

_LABEL = re.compile(r"""[*_"|\s]*[^\W\d][\w /&'()-]{0,40}[*_"]*[:：][*_]*(?=.*\w)""")
_SELF = frozenset({"i", "my", "me", "i'm", "i've", "i'd"})
_OWN_ACTION = re.compile(
    r"(?i)\bi(?:'ve| have| had| will|'ll)?(?: \w+ly| also| then)? (?:\w+(?<!us)(?<!lov)(?<!lik)ed|found|sent|see|made|set|can)\b"
)
_YES_OR_NO = re.compile(r"(?i)(?:yes|yeah|yep|no|nope)\b ?(?:[,.!]|but|and|i\b|it\b|they\b)")
_PUNCTUATION = str.maketrans(dict.fromkeys('.,;:!?"()[]*-', " "))


def measure_wording(inquiry: Inquiry, prose: str, settled: set[str]) -> None:
    """`prose` is the claim without its figures, dates and identifiers; `settled` terms are known to be fine."""
    claim, known, signs = inquiry.claim, inquiry.index.vocabulary, inquiry.signs
    # The writer chooses labels, as in `**Total due:** $5`, so the source need not have them.
    label = _LABEL.match(claim.text) if ":" in claim.text or "：" in claim.text else None
    free = settled.union(terms(label[0])) if label else settled
    found = claim.terms if prose == claim.text else terms(prose)
    words = [term for term in found if term != NOT and term not in LIGHT and (term in known or term not in free)]
    size = len(words) + sum(map(len, claim.specifics)) + 0.5

    absent = [term for term in words if term not in known]
    new = [term for term in absent if term not in inquiry.question.vocabulary and not _has_other_form(term, known)]
    rare = [term for term in new if term not in EVERYDAY]
    signs["absent_share"] = len(absent) / size
    signs["absent_root"] = sqrt(len(absent) / size)
    signs["absent_light"] = log1p(sum(term in LIGHT and term not in known for term in found))
    signs["absent_words"] = log1p(len(absent))
    signs["new_share"] = len(new) / size
    signs["new_words"] = log1p(len(new))
    signs["new_rare_share"] = len(rare) / size
    signs["new_pairs"] = (
        log1p(sum(one in new and other in new for one, other in pairwise(words))) if len(new) > 1 else 0
    )

    nearest = [passage.reading for passage in inquiry.nearest]
    best = nearest[0].vocabulary if nearest else frozenset()
    out = [term for term in words if term not in best and not is_among(term, best)]
    signs["outside_best_share"] = len(out) / size
    signs["outside_best"] = log1p(len(out))
    own = claim.text.lower().translate(_PUNCTUATION).split()
    theirs = " ".join(reading.text for reading in nearest[:2]).lower().translate(_PUNCTUATION).split()
    if claim.text.isascii() or len(own) > 2:
        signs["rephrased_share"] = len(set(pairwise(own)).difference(pairwise(theirs))) / len(own) if own else 0
        signs["token_share"] = len(set(own).difference(theirs)) / len(own) if own else 0
        signs["tokens"] = log1p(len(set(own).difference(theirs)))
    if not _SELF.isdisjoint(own) and _SELF.isdisjoint(theirs) and not _OWN_ACTION.search(claim.text):
        signs["speaks_of_itself"] = 1
    if "you" in own and "you" not in theirs:
        signs["you"] = 1
    if _YES_OR_NO.match(claim.text) and (asked := [term for term in inquiry.question.terms if term not in LIGHT]):
        signs["answers_beyond_source"] = sum(term not in known for term in asked) / len(asked)
    if "only" in own and "only" not in theirs:
        signs["only"] = 1
    signs["short"] = 1 / size


def _has_other_form(term: str, known: frozenset[str]) -> bool:
    """A synonym, a compound of two known words, or a known word with a short ending."""
    if is_among(term, known):
        return True
    for cut in range(3, len(term)):
        if term[:cut] in known and (term[cut:] in known or cut >= max(len(term) - 3, 5)):
            return True
    return len(term) > 4 and any(
        term + ending in known for ending in ("e", "i", "t", "ic", "ur", "an", "or", "ist", "ent", "enc")
    )
