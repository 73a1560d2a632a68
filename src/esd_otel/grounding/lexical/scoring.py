"""Signs of doubt to one number.

The weights are a logistic fit to public labelled corpora; `python -m benchmarks.grounding_weights` repeats it.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import exp

BIAS = -3.6
WEIGHTS = {
    "absent_words": 0.61,
    "answers_beyond_source": 0.59,
    "brevity": 0.22,
    "clause_in_no_passage": 1.13,
    "count": 0.74,
    "date": 0.07,
    "empty_field_denied": 1.14,
    "faults": 2.12,
    "field_conflict": 1.50,
    "figure": 1.16,
    "figure_confirmed": -0.34,
    "figure_elsewhere": 0.55,
    "identifier": 1.38,
    "name": 0.20,
    "new_clause": 0.94,
    "new_contrast": 0.08,
    "new_count": 0.36,
    "new_rare_words": 0.97,
    "new_words": 1.23,
    "other_figure": 3.23,
    "polarity": 1.42,
    "rephrased": 1.11,
    "speaks_of_itself": 1.37,
    "unseen_spellings": 1.17,
    "wording": 1.06,
}


_MOSTLY_NEW = 0.5
_MIN_NEW_TERMS = 2
_SQUEEZE = 6


def estimate(signs: Mapping[str, float]) -> float:
    """From 0 to 1: how likely a claim with these signs is to be ungrounded."""
    return 1 / (1 + exp(-BIAS - sum(WEIGHTS.get(name, 0) * strength for name, strength in signs.items())))


def is_too_loose(signs: Mapping[str, float], new_terms: int) -> bool:
    """Whether wording alone makes a claim unsupported. One new word among known ones never does."""
    if signs["new_words"] >= _MOSTLY_NEW and "figure_confirmed" not in signs:
        return True
    return new_terms >= _MIN_NEW_TERMS and ("new_clause" in signs or estimate(signs) >= 0.5)


def doubt(signs: Mapping[str, float], supported: bool) -> float:
    """The estimate, pressed to the side of 0.5 that the claim's status calls for, in a way that keeps its order."""
    level = estimate(signs)
    if supported:
        return min(level, 0.4 + (level - 0.4) / _SQUEEZE - 0.001)
    return max(level, 0.5 + level / _SQUEEZE)
