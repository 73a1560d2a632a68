"""Signs of doubt to one number."""

from __future__ import annotations

from collections.abc import Mapping
from math import exp

BIAS = -2.8
WEIGHTS = {
    "absent_share": 0.8,
    "count": 1.6,
    "date": 2.02,
    "doubtful_name": 0.03,
    "empty_field_denied": 0.54,
    "field_conflict": 1.27,
    "figure": 2.92,
    "figure_moved": 0.04,
    "first_person": 1.46,
    "hedged_conflict": 0.08,
    "identifier": 2.22,
    "name": 1.72,
    "new_count": 0.44,
    "new_pairs": 0.23,
    "new_rare_share": 1.18,
    "new_share": 1.84,
    "opposite_word": 0.31,
    "other_figure": 3.97,
    "outside_best": 0.03,
    "outside_best_share": 0.51,
    "polarity": 2.39,
    "rephrased_share": 0.9,
    "wording": 2.44,
}


def doubt(signs: Mapping[str, float]) -> float:
    return 1 / (1 + exp(-BIAS - sum(WEIGHTS.get(name, 0) * strength for name, strength in signs.items())))
