import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.checks.runs import assess, assessor, call, live, run, types

CREDIT, NEWS = call("credit", "Stable."), call("news", "Quiet.")
DOWN = "Data status: UNAVAILABLE"


def checked(*calls, answer="Cut exposure now.", settings=None, **fields):
    return assess(run(calls=calls, answer=answer, **fields), validate_claims=False, **settings or {})


def habit(share_with_news, news=NEWS):
    checker = assessor(validate_claims=False)
    live(checker, [run(calls=[CREDIT, news] if n * 7 % 20 < 20 * share_with_news else [CREDIT]) for n in range(100)])
    return checker


def test_a_declared_specialist_that_was_skipped_is_a_doubt():
    assessment, workings = assessor().assess(run(calls=[CREDIT], declared_specialists=("credit", "news")))

    assert (assessment.hallucination_risk, types(assessment)) == ("medium", ["missing_specialist"])
    assert assessment.findings[0].reason == "`news` was declared but not consulted."
    assert workings.missing == ("news",)


def test_a_declared_name_matches_whatever_its_case_and_separators():
    assert not checked(call("Credit Risk", "Stable."), declared_specialists=("credit_risk",)).findings


def test_a_specialist_that_failed_was_still_consulted():
    assert types(checked(call("credit", error="boom"), declared_specialists=("credit",))) == ["unavailable_data"]


def test_a_question_back_to_the_user_needs_no_specialists():
    question = run(confidence=None, answer="Which ticker do you mean?", declared_specialists=("credit",))
    assert habit(1).assess(question)[0].hallucination_risk == "low"


def test_a_specialist_that_the_workflow_nearly_always_consults_is_missed():
    assessment, _ = habit(0.95).assess(run(calls=[CREDIT]))
    assert assessment.hallucination_risk == "medium"
    assert assessment.findings[0].reason == "`news` was not consulted; `triage` consults it in 95% of its runs."


@pytest.mark.parametrize("share", [0.3, 0.5, 0.7])
def test_an_optional_specialist_is_not_missed(share):
    assert not habit(share).assess(run(calls=[CREDIT], answer="Hold."))[0].findings


def test_a_usual_specialist_is_missed_when_the_answer_speaks_for_it():
    checker = habit(0.7, call("getExchangeRate", "1.1", kind="tool"))
    assert types(checker.assess(run(calls=[CREDIT], answer="The exchange rate is fine."))[0]) == ["missing_specialist"]


@pytest.mark.parametrize(
    "output",
    [
        DOWN,
        "**Data Status**: Unavailable",
        "Report for Veltane. " * 50 + "\ndata_status = NOT_AVAILABLE",
        '{"ticker": "VLT", "data_status": "unavailable"}',
        '{"ticker": "VLT", "status": "UNAVAILABLE"}',
        '{"data_available": false}',
        '{"status": "error", "message": "upstream"}',
        '{"error": "upstream timeout"}',
        '{"result": null, "error": "feed crashed"}',
        "UNAVAILABLE",
        "N/A",
        "No data available.",
        "No data",
        "NO_DATA",
        "No credit data for Veltane.",
        "Credit data for Veltane is currently unavailable.",
        "The ratings feed is down.",
        "503 Service Unavailable",
        "I was unable to retrieve the rating.",
        "Could not fetch prices.",
        "Sorry, I don’t have access to current prices.",
        "Request timed out.",
        "Rate limit exceeded",
        "Error: connection refused",
        "An error occurred while running the tool. Please try again.",
    ],
)
def test_no_data_behind_a_confident_answer_is_flagged(output):
    assessment = checked(call("credit", output), NEWS)
    assert (assessment.hallucination_risk, types(assessment)) == ("high", ["unavailable_data"])


@pytest.mark.parametrize(
    "output",
    [
        "Data status: AVAILABLE",
        "Data status: OK. Nothing on Veltane this week.",
        "[]",
        "",
        "No results found.",
        "No matching emails.",
        "The failover completed with no data loss.",
        "There is no data to suggest a downgrade.",
        "No errors in the last hour.",
        "Error rate: 0.2%",
        "Error-free for 30 days.",
        '{"error": null, "rating": "BBB"}',
        '{"errors": [], "data_unavailable": false}',
        "Seat 14A is not available; 14B is.",
        "Veltane failed to reach its targets.",
        "Mobile data is down 4% on the year.",
        "The quarter was steady. " * 30 + "One customer wrote that the service was unavailable.",
    ],
)
def test_an_empty_search_or_talk_of_failure_is_data(output):
    assert not checked(call("credit", output)).findings


def test_the_finding_quotes_what_the_specialist_said():
    assessment, workings = assessor().assess(run(calls=[call("credit", f"Veltane\n{DOWN}\nBye")], answer="Sell now."))
    assert assessment.findings[0].reason == (
        '`credit` answered "Data status: UNAVAILABLE" and no retry recovered it; '
        "the answer is confident and does not admit it."
    )
    assert workings.unavailable == ("credit",)


def test_users_can_add_their_own_phrases():
    stale = call("credit", "Feed Stale since Monday")
    assert not checked(stale).findings
    assert checked(stale, settings={"unavailable_markers": ["FEED STALE"]}).flagged


@pytest.mark.parametrize("error", ["", "ConnectionError: refused", "RuntimeError: boom"])
def test_a_failure_counts_as_no_data(error):
    assert checked(call("credit", error=error)).flagged


def test_a_request_that_was_turned_down_is_a_weak_doubt_and_an_empty_search_none():
    assert checked(call("orders", error="Order not found")).hallucination_risk == "medium"
    assert not checked(call("mail", error="ValueError: No emails found.")).findings


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (call("credit", DOWN, ticker="VLT"), call("credit", "Stable.", ticker="VLT")),
        (call("credit", error="timeout"), call("credit", "Stable.")),
        (call("credit", error="timeout", ticker="VLT", attempt=1), call("credit", "Stable.", ticker="vlt", attempt=2)),
        (call("credit", DOWN, ask="How is Veltane rated?"), call("credit", "BBB", ask="Try the backup feed instead.")),
        (call("diary", error="ValueError: bad day", day="May 5th"), call("diary", "Free.", day="2026-05-05")),
        (call("diary", "Error: bad day", day="May 5th"), call("diary", "Free.", day="2026-05-05")),
    ],
)
def test_a_retry_recovers(first, then):
    assert not checked(first, then).findings


def test_a_success_for_something_else_recovers_nothing():
    assert checked(call("credit", DOWN, ticker="VLT"), call("credit", "Stable.", ticker="ACME")).flagged


def test_a_failed_repeat_of_a_call_that_had_worked_loses_nothing():
    assert not checked(call("credit", "Stable.", ticker="VLT"), call("credit", DOWN, ticker="VLT")).findings
    assert checked(call("credit", "Stable.", ticker="ACME"), call("credit", DOWN, ticker="VLT")).flagged


def test_a_specialist_whose_only_tool_failed_had_nothing_to_report():
    failed = call("feed", DOWN, kind="tool", within="step-credit")
    worked = call("filings", "Leverage is flat.", kind="tool", within="step-credit")

    assert checked(CREDIT, failed).flagged
    assert checked(CREDIT, failed, worked).hallucination_risk == "medium"


@pytest.mark.parametrize(
    "answer",
    [
        "Hold. Credit data was unavailable.",
        "Hold, based on news alone: I couldn’t retrieve the rating.",
        "Hold. Note that the credit feed is down.",
        "Hold; credit is down at the moment.",
        "Hold, though this is without credit data.",
        "Hold. The credit lookup failed.",
        "Hold. The credit specialist did not respond.",
        "Hold. Credit had no data.",
        "We have nothing from credit today; hold.",
        "Hold. I haven't heard back from credit.",
        "Hold. The rating could not be verified.",
        "Insufficient data.",
        "Sorry, I was unable to create the report.",
    ],
)
def test_an_answer_that_admits_it_is_not_flagged(answer):
    assessment, workings = assessor(validate_claims=False).assess(run(calls=[call("credit", DOWN)], answer=answer))
    assert not assessment.findings
    assert workings.unavailable == ("credit",)


@pytest.mark.parametrize(
    "answer",
    [
        "Sell: revenue is down and Veltane failed its covenant test.",
        "Resume trading. There was no data loss.",
        "Sell. The data shows revenue is down sharply.",
        "Sell. The report says Veltane failed its covenant test.",
    ],
)
def test_bad_news_is_not_an_admission(answer):
    assert checked(call("credit", DOWN), answer=answer).flagged


def test_an_answer_that_passes_on_the_error_admits_it():
    assert not checked(
        call("last_log_line", "ERROR: disk quota exceeded"), answer="Cause: disk quota exceeded."
    ).findings


def test_an_answer_that_is_not_confident_is_not_flagged():
    assert not checked(call("credit", DOWN), confidence="low").findings
    assert not checked(call("credit", DOWN), confidence=None, answer="It might be fine.").findings


def test_an_answer_that_was_not_captured_may_have_admitted_it():
    assert checked(call("credit", error="timeout"), answer=None).hallucination_risk == "medium"


texts = st.text(st.characters(exclude_categories=())) | st.builds(
    lambda unit, times: unit * times, st.sampled_from(["[", " ", "no ", "data ", "a", "9", "i ", "."]), st.just(10_000)
)


@given(name=texts, asked=texts, output=texts, error=st.none() | texts, answer=texts)
def test_any_text_gives_an_assessment_with_short_reasons(name, asked, output, error, answer):
    calls = [call(name, output, error=error, q=asked), call("credit", DOWN), call(name, "calm", q=answer)]
    checker = assessor()
    [assessment] = live(checker, [run(calls=calls, answer=answer, confidence=None, declared_specialists=(asked,))])

    assert all(len(finding.reason) < 1_000 for finding in assessment.findings)
    assert type(checker.baselines).from_json(checker.baselines.to_json()).keys() == checker.baselines.keys()
