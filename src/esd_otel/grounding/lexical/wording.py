"""How much of a claim's wording the source has, and how close together."""

from __future__ import annotations

import re
from itertools import pairwise
from math import log1p

from esd_otel.grounding.lexical.inquiry import Inquiry
from esd_otel.grounding.lexical.thesaurus import EVERYDAY, LIGHT, is_among
from esd_otel.grounding.lexical.words import NOT, terms

_LABEL = re.compile(r"""[*_"|\s]*[^\W\d][\w /&'()-]{0,40}[*_"]*[:：][*_]*(?=.*\w)""")
_FIRST_PERSON = re.compile(r"\b(?:[Ii]|[Mm]y|me)\b(?!\.e)")
_ABSOLUTE = re.compile(r"(?i)\b(?:only|always|never|all|exclusively|solely|entirely)\b")
_WORD = re.compile(r"[\w']+")


def measure_wording(inquiry: Inquiry, prose: str, settled: set[str]) -> list[str]:
    """Note the signs of doubt, and return the claim's terms that the source lacks."""
    claim, index, signs = inquiry.claim, inquiry.index, inquiry.signs
    label = _LABEL.match(claim.text)
    # The writer chooses labels, as in `**Total due:** $5`, so the source need not have them.
    free = settled.union(terms(label[0])) if label else settled
    found = claim.terms if prose == claim.text else terms(prose)
    words = [
        term for term in found if term != NOT and term not in LIGHT and (term in index.vocabulary or term not in free)
    ]
    specifics = sum(map(len, claim.specifics))
    size = len(words) + specifics + 0.5

    absent = [term for term in words if term not in index.vocabulary]
    unasked = [term for term in absent if term not in inquiry.question.vocabulary]
    new = [term for term in unasked if not is_among(term, index.vocabulary) and not _is_variant(inquiry, term)]
    rare = [term for term in new if term not in EVERYDAY]
    signs["absent_share"] = len(absent) / size
    signs["new_share"] = len(new) / size
    signs["new_rare_share"] = len(rare) / size
    signs["new_words"] = log1p(len(new))
    signs["new_rare_words"] = log1p(len(rare))
    signs["new_pairs"] = log1p(sum(one in new and other in new for one, other in pairwise(words)))

    nearest = [passage.reading for passage in inquiry.nearest]
    best = nearest[0].vocabulary if nearest else frozenset()
    around = best.union(*(reading.vocabulary for reading in nearest[1:3]))
    outside_best = [term for term in words if not is_among(term, best)]
    outside_near = [term for term in outside_best if not is_among(term, around)]
    signs["outside_best_share"] = len(outside_best) / size
    signs["outside_best"] = log1p(len(outside_best))
    signs["outside_near_share"] = len(outside_near) / size
    signs["outside_near"] = log1p(len(outside_near))
    apart = sum(
        not any(one in reading.vocabulary and other in reading.vocabulary for reading in nearest)
        for one, other in pairwise(words)
    )
    signs["apart_share"] = apart / size
    if nearest:
        signs["swapped_word"] = min(_swaps(claim.terms, nearest[0].terms, outside_best), 2)
        own = set(pairwise(_WORD.findall(claim.text.lower())))
        theirs = set(pairwise(_WORD.findall(" ".join(reading.text for reading in nearest[:2]).lower())))
        signs["rephrased_share"] = len(own - theirs) / (len(own) + 0.5)
    else:
        signs["rephrased_share"] = 1
    if _FIRST_PERSON.search(claim.text) and not any(_FIRST_PERSON.search(reading.text) for reading in nearest):
        signs["first_person"] = 1
    if any(
        not any(word.lower() in reading.text.lower() for reading in nearest) for word in _ABSOLUTE.findall(claim.text)
    ):
        signs["new_absolute"] = 1
    return new


def _is_variant(inquiry: Inquiry, term: str) -> bool:
    """A compound of words in the source, or a word that begins as one of them does."""
    known = inquiry.index.vocabulary
    if len(term) < 5:
        return False
    return term[:6] in inquiry.index.beginnings or any(
        term[:cut] in known and (term[cut:] in known or cut >= max(len(term) - 2, 5)) for cut in range(3, len(term))
    )


def _swaps(claimed: list[str], given: list[str], outside: list[str]) -> int:
    """Words that stand where the passage, between the same neighbours, has another."""
    if not outside:
        return 0
    given = ["^", *given, "$"]
    claimed = ["^", *claimed, "$"]
    gaps = set(zip(given, given[2:], strict=False))
    return sum(
        word in outside and (before, after) in gaps
        for before, word, after in zip(claimed, claimed[1:], claimed[2:], strict=False)
    )
