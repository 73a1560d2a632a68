"""Signs of doubt to one number.

The weights are a logistic fit to public labelled corpora; `python -m benchmarks.grounding_weights` repeats it.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import exp

from esd_otel.grounding.lexical.inquiry import Inquiry

BIAS = -3.6
WEIGHTS = {
    "answers_beyond_source": 0.73,
    "clause_in_no_passage": 1.37,
    "count": 0.46,
    "date": 0.05,
    "empty_field_denied": 0.36,
    "faults": 2.14,
    "field_conflict": 1.27,
    "figure": 1.00,
    "figure_confirmed": -0.27,
    "figure_elsewhere": 0.59,
    "identifier": 0.99,
    "name": 0.24,
    "new_clause": 0.71,
    "new_count": 0.18,
    "new_rare_words": 0.78,
    "new_words": 1.85,
    "other_figure": 2.45,
    "polarity": 1.24,
    "rephrased": 1.10,
    "speaks_of_itself": 1.32,
    "unseen_spellings": 1.26,
    "wording": 0.42,
}

_MOSTLY_NEW = 0.5
_MOSTLY_NEW_TO_RECORDS = 0.6
_MIN_NEW_TERMS = 2
_LOOSE = 0.42


def estimate(signs: Mapping[str, float]) -> float:
    """From 0 to 1: how likely a claim with these signs is to be ungrounded."""
    return 1 / (1 + exp(-BIAS - sum(WEIGHTS.get(name, 0) * strength for name, strength in signs.items())))


def is_too_loose(inquiry: Inquiry, level: float) -> bool:
    """Whether its new words alone make a claim with this estimate unsupported. One among known ones never does."""
    signs, new_terms = inquiry.signs, len(set(inquiry.new_terms))
    # Records hold no sentences to keep to, so whoever puts them into prose must bring words of their own.
    is_records = inquiry.index.is_records
    mostly = _MOSTLY_NEW_TO_RECORDS if is_records and not inquiry.index.is_short else _MOSTLY_NEW
    if signs["new_words"] >= mostly and "figure_confirmed" not in signs:
        return True
    return new_terms >= _MIN_NEW_TERMS and ("new_clause" in signs or (level >= _LOOSE and not is_records))
