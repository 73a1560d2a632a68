import pytest

from esd_otel import Settings
from esd_otel.traces import assemble
from tests.traces.spans import SETTINGS, TRACE, agent, llm, root, run_of, runs_of, span, tool


def block(name, parent, start=1, end=9, **attributes):
    marks = {"esd.workflow": name} | {f"esd.{key}": value for key, value in attributes.items()}
    return span(name, parent, start, end, marks, scope="esd_otel")


def test_run_is_everything_under_the_outermost_span():
    run = run_of(root(), agent("a"), llm("x", "a"), llm("y", start=9, end=10))
    assert (run.root_id, run.recommendation_id, run.signature.llm_requests) == ("root", TRACE, 2)


def test_lone_llm_call_is_counted_and_is_no_run():
    assert assemble([llm("a", None), llm("b", "a")], SETTINGS) == ([], 1, True)


def test_trace_without_agent_work_has_nothing():
    assert assemble([root(), span("select", "root")], SETTINGS) == ([], 0, False)


def test_recommendations_in_one_trace_stay_apart():
    runs = runs_of(root(), block("a", "root"), llm("x", "a"), block("b", "root"), llm("y", "b"), llm("z", "b", 3, 4))
    assert [(run.workflow, run.signature.llm_requests) for run in runs] == [("a", 1), ("b", 2)]
    assert len({run.recommendation_id for run in runs}) == 2


def test_nested_recommendation_is_a_run_and_a_specialist_of_the_outer_one():
    inner = block("inner", "outer", 2, 4, confidence="high")
    outer, inner = runs_of(block("outer", None), inner, llm("x", "inner", 2, 3), llm("y", "outer", 5, 6))
    assert (outer.specialists, outer.signature.tokens, outer.confidence) == (("inner",), 200, None)
    assert (inner.specialists, inner.signature.tokens, inner.confidence) == ((), 100, "high")


def test_workflow_copied_onto_every_span_still_makes_one_run():
    baggage = {"esd.workflow": "triage"}
    assert run_of(root(baggage), agent("a", extra=baggage), llm("x", "a", extra=baggage)).workflow == "triage"


def test_run_ends_when_it_is_concluded():
    concluded = block("a", None, 1, 60, concluded_at_unix_nano=4 * 10**9)
    signature = run_of(concluded, llm("x", "a"), llm("later", "a", 30, 31)).signature
    assert (signature.seconds, signature.llm_requests) == (3, 1)


@pytest.mark.parametrize("fields", [{"remote_parent": True}, {"kind": "server"}, {}])
def test_parent_in_another_service_does_not_make_a_run_incomplete(fields):
    assert run_of(span("handler", "gone", **fields), llm("x", "handler")).status == "complete"


@pytest.mark.parametrize(
    "spans",
    [
        [llm("x"), llm("y", start=3, end=4)],
        [agent("a", remote_parent=False), llm("x", "a"), llm("y", "a", 3, 4)],
        [agent("a"), llm("x", "a"), agent("b"), llm("y", "b")],
    ],
)
def test_spans_whose_root_never_came_are_one_incomplete_run(spans):
    run = run_of(*spans)
    assert (run.status, run.signature.llm_requests, run.recommendation_id) == ("incomplete", 2, TRACE)


def test_requests_whose_parent_was_lost_still_count_for_the_run_going_on():
    run = run_of(root(), llm("x"), llm("y", "lost", 3, 4), llm("z", "lost", 5, 6))
    assert (run.status, run.signature.llm_requests) == ("complete", 3)


@pytest.mark.parametrize(
    "spans",
    [
        [root(error="ValueError"), llm("x")],
        [root(), llm("x", tokens=None, error="")],
        [root(), agent("a", error="boom"), llm("x", "a")],
    ],
)
def test_run_that_crashed_is_failed(spans):
    assert run_of(*spans).status == "failed"


def test_assessment_written_on_a_child_span_is_the_roots_record_and_no_step():
    result = span("esd.assessment", "root", 10, 10, {"esd.workflow": "w", "esd.hallucination_risk": "high"})
    run = run_of(root(), llm("x"), result)
    assert (run.recorded["esd.hallucination_risk"], len(run.steps)) == ("high", 2)


@pytest.mark.parametrize(
    ("name", "workflow"),
    [
        ("POST /desks/42/advice?user=7", "POST /desks/*/advice"),
        ("job 99331281-5de6-48c3-83f1-62f4772eb442", "job *"),
        ("Agent workflow", "coordinator"),
        ("POST", "coordinator"),
    ],
)
def test_inferred_workflow_holds_no_id_and_says_something(name, workflow):
    assert run_of(root()._replace(name=name), agent("coordinator"), llm("x", "coordinator")).workflow == workflow


def test_settings_name_the_workflow_and_config_of_runs_that_do_not():
    settings = Settings(workflow="w", config="c")
    unnamed, named = (run_of(root(marks), llm("x"), settings=settings) for marks in ({}, {"esd.workflow": "own"}))
    assert (unnamed.workflow, unnamed.config, named.workflow) == ("w", "c", "own")


def test_parent_cycles_lose_no_request():
    spans = [span("a", "b"), span("b", "a"), llm("x", "b"), llm("self", "self", 3, 4)]
    assert sum(run.signature.llm_requests for run in runs_of(*spans)) == 2


@pytest.mark.parametrize(
    "link",
    [span, lambda name, parent: llm(name, parent), agent, tool, block],
    ids=["plain", "llm", "agent", "tool", "block"],
)
def test_trace_ten_thousand_deep_is_assembled(link):
    chain = [link(f"s{depth}", f"s{depth - 1}" if depth else "root") for depth in range(10_000)]
    assert runs_of(root(), *chain, llm("x", "s9999"))[0].signature.tokens == 100


def test_trace_of_a_hundred_thousand_spans_is_assembled():
    calls = [llm(f"c{n}", start=n, end=n + 0.5, scope=f"s{n % 2}") for n in range(100_000)]
    assert run_of(root(), *calls).signature.llm_requests == 100_000
