import sys

import pytest

from esd_otel import Finding, Settings
from esd_otel.checks import Assessor
from esd_otel.errors import InputError
from tests.checks.runs import assess, run, types


def with_weights(*weights):
    checks = [lambda _, weight=weight: Finding(f"weighs_{weight}", "Because.", weight) for weight in weights]
    return Assessor(Settings(), checks=checks).assess(run())[0]


@pytest.mark.parametrize(
    ("weights", "score", "level"),
    [
        ((), 0, "low"),
        ((0.2,), 0.2, "low"),
        ((0.4,), 0.4, "medium"),
        ((0.4, 0.55), 0.64, "medium"),
        ((0.4, 0.55, 0.4), 0.712, "high"),
        ((0.7,), 0.7, "high"),
        ((1, 1), 1, "high"),
    ],
)
def test_the_weightiest_finding_sets_the_score_and_others_add_to_it(weights, score, level):
    assessment = with_weights(*weights)
    assert (assessment.risk_score, assessment.hallucination_risk) == (score, level)


def test_the_weightiest_finding_comes_first_and_decides():
    assessment = with_weights(0.4, 0.9)
    assert (types(assessment), assessment.detection_method) == (["weighs_0.9", "weighs_0.4"], "weighs_0.9")


def test_a_check_named_in_the_settings_is_found_in_the_current_folder(tmp_path):
    (tmp_path / "desk_rules.py").write_text(
        "from esd_otel import Finding\n"
        "def no_promises(run):\n"
        "    if 'guaranteed' in (run.answer or ''):\n"
        "        return Finding('promise', 'The answer guarantees a return.', score=0.8)\n"
    )
    path = list(sys.path)
    try:
        assert assess(run(answer="A guaranteed gain."), checks="desk_rules:no_promises").detection_method == "promise"
        assert not assess(run(answer="Hold."), checks="desk_rules:no_promises").findings
    finally:
        sys.modules.pop("desk_rules", None)
    assert sys.path == path


@pytest.mark.parametrize("name", ["no_such_module:check", "json:no_such_function", "json", "not a name"])
def test_a_check_that_cannot_be_loaded_is_named(name):
    with pytest.raises(InputError, match=f"`{name}`.*module:function"):
        Assessor(Settings(checks=[name]))


@pytest.mark.parametrize(
    "broken",
    [lambda _: 1 / 0, lambda _: "bad", lambda _: Finding("x", "y", float("nan")), lambda _: Finding("x", None)],
)
def test_a_broken_check_is_counted_logged_once_and_skipped(broken, caplog):
    errors = []
    checker = Assessor(Settings(), checks=[broken, lambda _: Finding("mine", "Because.")], on_error=errors.append)

    assert [types(checker.assess(run())[0]) for _ in range(2)] == [["mine"], ["mine"]]
    assert errors == ["check", "check"]
    assert len(caplog.records) == 1
