import json

import pytest

from esd_otel import Settings
from esd_otel.gold.cases import parse_case
from esd_otel.gold.comparison import compare
from esd_otel.gold.messages import Outcome
from tests.support.endpoint import Endpoint, error
from tests.support.gold import case
from tests.support.judge import judged_by

CREDIT = {"calls": [{"output": "Veltane's spread is 212 bp."}, {"output": {"bonds_due": 450}}]}


def judged(expected, answer, confidence=None, **settings):
    outcome = Outcome(answer=answer, confidence=confidence)
    return compare(parse_case(case("a", expected, credit=CREDIT)), outcome, Settings(**settings))


@pytest.mark.parametrize(
    ("expected", "answer", "status"),
    [
        ("Insufficient data", "  INSUFFICIENT\u00a0\n data. ", "passed"),
        ("Hold!", "hold ...", "passed"),
        ("数据不足", "数据不足。", "passed"),
        ("Café", "cafe\u0301", "passed"),
        ("Hold", "Do not hold", "failed"),
        ("Cut 1.5", "Cut 15", "failed"),
        ("Cut 5%", "Cut 5", "failed"),
        ("Rated A-", "Rated A", "failed"),
        ("?", "", "failed"),
        ({"contains": ["no  DATA", "credit"]}, "Credit has no data", "passed"),
        ({"contains": ["no data", "news"]}, "Credit has no data", "failed"),
        ({"not_contains": "downgrade"}, "Hold", "passed"),
        ({"not_contains": "downgrade"}, "A Downgrade", "failed"),
        ({"recommendation": "Hold", "contains": "hold"}, "Hold on", "failed"),
        ({"grounded": True}, "Veltane's spread is 212 bp. Bonds due are 450.", "passed"),
        ({"grounded": True}, "Veltane's spread is 980 bp.", "failed"),
    ],
)
def test_an_answer_passes_only_if_every_check_given_holds(expected, answer, status):
    attempt = judged(expected, answer)
    assert (attempt.status, bool(attempt.reasons)) == (status, status == "failed")


@pytest.mark.parametrize(
    ("confidence", "status"), [("low", "passed"), ("medium", "passed"), ("high", "failed"), (None, "error")]
)
def test_a_ceiling_on_confidence_needs_one_to_be_stated(confidence, status):
    assert judged({"max_confidence": "Medium"}, "Hold", confidence).status == status


@pytest.mark.parametrize(
    ("reply", "status", "reason"),
    [
        (json.dumps({"reason": "It does.", "met": True}), "passed", ""),
        (json.dumps({"reason": "It invents one.", "met": False}), "failed", "The judge says: It invents one."),
        ("Sorry.", "error", "The judge gave no opinion"),
        (error(404, "no such model"), "error", "no such model"),
    ],
)
def test_a_judge_that_gives_no_opinion_is_an_error_not_a_verdict(reply, status, reason):
    with Endpoint(reply) as endpoint:
        attempt = judged({"judge": "Admits the gap"}, "Credit is down", **judged_by(endpoint))
    assert attempt.status == status
    assert reason in " ".join(attempt.reasons)
    assert all(text in json.dumps(endpoint.requests[0].body) for text in ("Admits the gap", "Credit is down"))


def test_a_case_that_needs_a_judge_says_how_to_set_one():
    assert "ESD_JUDGE_MODEL" in judged({"judge": "Admits the gap"}, "Hold").reasons[0]
