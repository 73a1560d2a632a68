"""Signs of doubt to one number.

The weights are a logistic fit to public labelled corpora; `python -m benchmarks.grounding_weights` repeats it.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import exp

BIAS = -3.6
WEIGHTS = {
    "absent_words": 0.68,
    "answers_beyond_source": 0.62,
    "brevity": 1.32,
    "clause_in_no_passage": 1.18,
    "count": 0.79,
    "date": 0.02,
    "empty_field_denied": 1.02,
    "faults": 2.19,
    "field_conflict": 1.60,
    "figure": 1.16,
    "figure_confirmed": -0.36,
    "figure_elsewhere": 0.58,
    "identifier": 1.41,
    "name": 0.14,
    "new_clause": 0.89,
    "new_count": 0.37,
    "new_rare_words": 1.20,
    "new_words": 1.22,
    "other_figure": 3.20,
    "polarity": 1.42,
    "rephrased": 0.99,
    "speaks_of_itself": 1.38,
    "unseen_spellings": 0.95,
    "wording": 1.04,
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
