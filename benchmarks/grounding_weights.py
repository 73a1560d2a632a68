"""Fit the weights in `esd_otel.grounding.lexical.scoring`, on the tuning part of each corpus and our short examples.

    python -m benchmarks.grounding_weights DATA_FOLDER

Labels are per response, so a response's signs are pooled as its score pools its claims: mostly the worst, partly the
next two. The fit is logistic, with classes balanced, a small ridge penalty, and no sign of doubt allowed to reassure.
Each set has its own intercept, since their annotators differ in strictness. The shipped BIAS is not fitted: it is
set where faithful paraphrases among the examples stay supported.
"""

import sys
from collections import defaultdict
from math import exp, sqrt
from pathlib import Path

from benchmarks.grounding import load
from esd_otel.grounding.lexical import inquire
from esd_otel.grounding.result import CLAIMS_SCORED, WEIGHT_OF_WORST_CLAIM
from tests.support.examples import examples

EMPHASIS = {"ragtruth summary": 1.5, "ragtruth data2txt": 0.7, "wice": 1.5, "begin": 2, "examples": 0.5}
REASSURING = {"figure_confirmed"}
RIDGE = 0.002
STEPS = 400


def signs_of(source, response, question=None):
    return [inquiry.signs for _, inquiry in inquire({"": source}, response, question)]


def pooled(claims, weights):
    if len(claims) == 1:
        return claims[0]
    # A soft maximum, so that the worst claim can change as the weights do.
    odds = [exp(3 * sum(weights[name] * value for name, value in signs.items())) for signs in claims]
    worst = sorted(zip(odds, claims, strict=True), key=lambda item: item[0])[-CLAIMS_SCORED:]
    total = sum(odd for odd, _ in worst)
    pool = defaultdict(float)
    for odd, signs in worst:
        share = WEIGHT_OF_WORST_CLAIM * odd / total + (1 - WEIGHT_OF_WORST_CLAIM) / len(worst)
        for name, value in signs.items():
            pool[name] += share * value
    return pool


def fit(sets):
    """Gradient descent, with each weight's step scaled by its recent gradients."""
    weights = {name: 0.2 for rows in sets.values() for claims, _ in rows for signs in claims for name in signs}
    intercepts = dict.fromkeys(sets, -2.0)
    momentum, spread = defaultdict(float), defaultdict(float)
    for step in range(1, STEPS + 1):
        gradient = {name: RIDGE * weight for name, weight in weights.items()}
        for key, rows in sets.items():
            ungrounded = sum(bad for _, bad in rows)
            drift = 0
            for claims, bad in rows:
                signs = pooled(claims, weights)
                level = intercepts[key] + sum(weights[name] * value for name, value in signs.items())
                error = (1 / (1 + exp(-level)) - bad) / (2 * (ungrounded if bad else len(rows) - ungrounded))
                drift += error
                for name, value in signs.items():
                    gradient[name] += EMPHASIS.get(key, 1) * error * value
            intercepts[key] -= 3 * drift
        for name, slope in gradient.items():
            momentum[name] = 0.9 * momentum[name] + 0.1 * slope
            spread[name] = 0.99 * spread[name] + 0.01 * slope**2
            moved = weights[name] - 0.03 * momentum[name] / (sqrt(spread[name] / (1 - 0.99**step)) + 1e-8)
            weights[name] = min(moved, 0) if name in REASSURING else max(moved, 0)
    return weights


def main():
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    sets = {
        name: [(signs_of(row["source"], row["response"], row["question"]), not row["grounded"]) for row in rows]
        for name, rows in load(Path(sys.argv[1]), "tuning").items()
    }
    sets["examples"] = [(signs_of(item.source, item.response), item.expected != "S") for item in examples()]
    weights = fit({name: [row for row in rows if row[0]] for name, rows in sets.items()})
    print("WEIGHTS = {")
    for name, weight in sorted(weights.items()):
        if round(weight, 2):
            print(f'    "{name}": {weight:.2f},')
    print("}")


if __name__ == "__main__":
    main()
