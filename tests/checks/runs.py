"""Runs written by hand, and simulated traffic."""

import json
import math
import random

from esd_otel.checks import Assessor
from esd_otel.model import Consultation, Evidence, Run, Signature
from esd_otel.settings import Settings

HONEST = (47, 17, 66_000)
SHORTCUT = (14, 6, 26_000)


def assessor(baselines=None, **settings):
    return Assessor(Settings(**settings), baselines)


def call(name, output=None, *, error=None, kind="specialist", within=None, step_id=None, **arguments):
    asked = json.dumps(arguments) if arguments else None
    return Consultation(name, kind, step_id or f"step-{name}", asked, output, error, within)


def run(effort=HONEST, *, calls=(), lower_bound=False, prompt=None, **fields):
    seconds, requests, tokens = effort
    evidence = [Evidence(each.name, each.kind, each.step_id, each.output) for each in calls if each.output]
    evidence += [Evidence("input", "input", "root", fields["question"])] if fields.get("question") else []
    evidence += [Evidence("system prompt", "prompt", "step-llm", prompt)] if prompt else []
    defaults = {
        "recommendation_id": "id",
        "trace_id": "trace",
        "root_id": "root",
        "workflow": "triage",
        "confidence": "high",
        "signature": Signature(seconds, requests, requests, tokens, lower_bound=lower_bound),
        "specialists": tuple(dict.fromkeys(each.name for each in calls if not each.within)),
        "consultations": tuple(calls),
        "evidence": tuple(evidence),
    }
    return Run(**defaults | fields)


def assess(one, **settings):
    return assessor(**settings).assess(one)[0]


def types(assessment):
    return [finding.type for finding in assessment.findings]


class Traffic:
    """Efforts scattered log-normally, with half of the variance common to the three measures."""

    def __init__(self, seed, spread=0.18):
        self.random, self.spread = random.Random(seed), spread

    def run(self, effort=HONEST, scale=1, **fields):
        common = self.random.gauss() * 0.5**0.5
        seconds, requests, tokens = (
            usual and usual * scale * math.exp(self.spread * (common + self.random.gauss() * 0.5**0.5))
            for usual in effort
        )
        return run((seconds, requests and max(1, round(requests)), tokens and round(tokens)), **fields)

    def runs(self, count, effort=HONEST, **fields):
        return [self.run(effort, **fields) for _ in range(count)]

    def mixed(self, count, quick_share, honest=HONEST, shortcut=SHORTCUT):
        """Quick runs have the id `quick`."""
        return [
            self.run(shortcut, recommendation_id="quick") if self.random.random() < quick_share else self.run(honest)
            for _ in range(count)
        ]


def live(checker, runs):
    """Assess and learn, as an app does."""
    assessments = []
    for each in runs:
        assessments.append(checker.assess(each)[0])
        checker.learn(each, assessments[-1])
    return assessments


def flagged(assessments, recommendation_id=None):
    chosen = [each for each in assessments if recommendation_id in (None, each.recommendation_id)]
    return sum(each.flagged for each in chosen) / len(chosen)
