import pytest

from tests.checks.runs import Traffic, assess, assessor, live, run, types

QUICK = (13, 4, 12_000)


def test_a_fast_cheap_confident_run_is_flagged_with_its_numbers():
    assessment = assess(run(QUICK))

    assert assessment.flagged
    assert (assessment.basis, assessment.detection_method) == ("starting_rule", "execution_signature")
    assert (assessment.confidence, assessment.effective_confidence) == ("high", "low")
    assert assessment.findings[0].reason == (
        "Took 13 s, 4 LLM requests and 12,000 tokens with high confidence; that meets the starting rule "
        "(under 20 s, at most 5 requests and under 15,000 tokens), which applies until `triage` has a baseline."
    )


@pytest.mark.parametrize(
    ("effort", "confidence", "expected"),
    [
        ((19.99, 5, 14_999), "high", True),
        ((19.99, 5, 14_999), "critical", True),
        ((20, 5, 14_999), "high", False),
        ((19.99, 6, 14_999), "high", False),
        ((19.99, 5, 15_000), "high", False),
        ((19.99, 5, 14_999), "medium", False),
    ],
)
def test_all_four_limits_must_be_met(effort, confidence, expected):
    assessment = assess(run(effort, confidence=confidence))
    assert assessment.flagged is expected
    assert assessment.effective_confidence == ("low" if expected else confidence)


@pytest.mark.parametrize("one", [run((13, 4, None)), run((None, 4, 12_000)), run(QUICK, lower_bound=True)])
def test_an_unknown_or_a_lower_bound_never_satisfies_a_limit(one):
    assert assess(one).hallucination_risk == "low"


def test_the_starting_rule_acts_on_stated_confidence_only():
    assert not assess(run(QUICK, confidence=None, answer="Cut exposure now.")).flagged


@pytest.mark.parametrize("one", [run(QUICK, status="failed"), run(QUICK, status="incomplete"), run((1, None, None))])
def test_a_run_that_was_not_seen_whole_is_unknown_and_teaches_nothing(one):
    checker = assessor()
    assessment, workings = checker.assess(one)
    checker.learn(one, assessment)
    checker.release(one)

    assert (assessment.hallucination_risk, assessment.risk_score, assessment.findings) == ("unknown", None, ())
    assert workings.unknown_because
    assert not checker.baselines


def test_pinned_limits_beat_the_baseline_for_their_workflow_only():
    checker = assessor(workflows={"triage": {"max_seconds": 5}})
    live(checker, Traffic(1).runs(50))

    within, beyond, other = live(checker, [run((4, 4, 9_000)), run(QUICK), run(QUICK, workflow="other")])

    assert (within.basis, within.flagged) == ("pinned", True)
    assert "the limits pinned for `triage` (under 5 s," in within.findings[0].reason
    assert (beyond.basis, types(beyond)) == ("pinned", [])
    assert (other.basis, other.flagged) == ("starting_rule", True)


def test_the_confidence_limit_can_be_pinned():
    assert assess(run(QUICK, confidence="medium"), workflows={"triage": {"min_confidence": "medium"}}).flagged
    assert not assess(run(QUICK), workflows={"triage": {"min_confidence": "critical"}}).flagged
