"""Signs of doubt to one number."""

from __future__ import annotations

from collections.abc import Mapping
from math import exp

BIAS = -2.9
WEIGHTS = {
    "absent_light": 0.04,
    "absent_root": 0.42,
    "absent_share": 0.59,
    "answers_beyond_source": 0.51,
    "count": 1.61,
    "date": 1.88,
    "doubtful_name": 0.1,
    "empty_field_denied": 0.55,
    "field_conflict": 1.34,
    "figure": 2.97,
    "identifier": 2.29,
    "name": 1.68,
    "new_count": 0.13,
    "new_pairs": 0.14,
    "new_rare_share": 1.19,
    "new_share": 1.63,
    "opposite_word": 0.04,
    "other_figure": 4.22,
    "outside_best": 0.25,
    "outside_best_share": 0.19,
    "polarity": 2.73,
    "precise_figure_found": -0.29,
    "rephrased_share": 0.23,
    "short": 1.33,
    "speaks_of_itself": 1.38,
    "token_share": 0.5,
    "wording": 2.28,
    "you": 0.27,
}


def doubt(signs: Mapping[str, float]) -> float:
    return 1 / (1 + exp(-BIAS - sum(WEIGHTS.get(name, 0) * strength for name, strength in signs.items())))
