import pytest

from esd_otel import check_grounding
from esd_otel.grounding.result import from_claims
from esd_otel.model import Claim


def result_of(*statuses):
    return from_claims([Claim("text", status, "reason") for status in statuses], checker="judge")


@pytest.mark.parametrize(
    ("statuses", "verdict"),
    [
        ([], "GROUNDED"),
        (["SUPPORTED"], "GROUNDED"),
        (["SUPPORTED", "UNSUPPORTED"], "MIXED"),
        (["SUPPORTED", "UNSUPPORTED", "UNSUPPORTED"], "HIGH_RISK"),
        (["SUPPORTED"] * 50 + ["CONTRADICTED"], "HIGH_RISK"),
    ],
)
def test_verdict_is_derived_from_the_claims(statuses, verdict):
    assert result_of(*statuses).verdict == verdict


def test_true_claims_do_not_hide_an_invented_one_from_the_score():
    assert result_of("SUPPORTED").score == 0
    assert 0.5 < result_of(*["SUPPORTED"] * 50, "UNSUPPORTED").score < result_of("CONTRADICTED").score == 1


def test_result_as_a_dictionary_has_the_documented_keys():
    result = check_grounding("It has 14 trucks.", "It has 14 trucks.").to_dict()
    assert {"id", "score", "verdict", "claims"} <= result.keys()
    assert {"claim", "status", "reason", "evidence"} <= result["claims"][0].keys()


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"checker": "magic"}, "lexical, nli, judge"),
        ({"source": None}, "json.dumps"),
        ({"source": {"trucks": 14}}, "json.dumps"),
        ({"response": b"bytes"}, "must be texts"),
    ],
)
def test_wrong_argument_says_what_to_pass(arguments, advice):
    with pytest.raises(ValueError, match=advice):
        check_grounding(**{"source": "a", "response": "b"} | arguments)
