"""What the real OpenAI client and instrumentor give us, against the scripted endpoint."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

from esd_otel import Settings, check_grounding, recommendation
from esd_otel.sinks.attributes import from_attributes
from esd_otel.traces import assemble
from tests.support.endpoint import error
from tests.support.judge import claims, judged_by

AGENT = {"openinference.span.kind": "AGENT"}


def test_stream_without_usage_has_unknown_tokens_and_the_request_is_not_altered(app, endpoint):
    with recommendation("triage") as rec:
        list(app.stream())
        assessment = rec.conclude("Cut.", confidence="high")
    assert (assessment.llm_requests, assessment.token_count, assessment.flagged) == (1, None, False)
    assert "stream_options" not in endpoint.chats[0]


def test_stream_with_usage_is_counted(app):
    with recommendation("triage") as rec:
        list(app.stream(stream_options={"include_usage": True}))
    assert rec.assessment.token_count == 100


@pytest.mark.parametrize("in_a_block", [True, False])
def test_stream_kept_open_past_the_end_counts_and_neither_reopens_the_run_nor_leaks(app, in_a_block):
    with recommendation("triage") if in_a_block else app.span("triage"):
        app.ask()
        stream = app.stream(stream_options={"include_usage": True})
        next(stream)
    assert [(found.llm_requests, found.token_count) for found in app.assessments] == [(2, None)]
    assert app.spans_held == 0
    list(stream)
    gc.collect()
    assert (len(app.assessments), app.spans_held, app.metric("esd_lone_llm_calls_total")) == (1, 0, 0)


def test_call_with_70_messages_keeps_its_tokens_and_its_run(app):
    with recommendation("triage") as rec:
        app.ask(messages=[{"role": "user", "content": f"Note {n}"} for n in range(70)])
    assert app.exported("ChatCompletion")[0].dropped_attributes > 0
    assert (rec.assessment.llm_requests, rec.assessment.token_count) == (1, 100)


def test_model_lists_moderations_and_embeddings_are_not_requests(app):
    with recommendation("triage") as rec:
        app.client.models.list()
        app.client.moderations.create(input="Cut?")
        app.client.embeddings.create(model="text-embedding-3-small", input="Cut?", encoding_format="float")
        app.ask()
    assert (rec.assessment.llm_requests, rec.assessment.token_count) == (1, 100)


def test_failed_request_counts_but_does_not_make_tokens_unknown(app, endpoint):
    endpoint.script = [error(500), endpoint.script({})]
    with recommendation("triage") as rec:
        with pytest.raises(Exception, match="scripted error"):
            app.ask()
        app.ask()
    assert (rec.assessment.llm_requests, rec.assessment.successful_requests, rec.assessment.token_count) == (2, 1, 100)


def test_judges_own_call_is_not_part_of_the_run_it_judges(app, endpoint):
    judge = Settings(**judged_by(endpoint))
    with recommendation("triage") as rec:
        answer = app.ask()
        endpoint.script = claims(("Hold.", "SUPPORTED"))
        assert check_grounding("Hold.", answer, checker="judge", settings=judge).verdict == "GROUNDED"
        rec.conclude(answer)
    assert len(endpoint.chats) == 2
    assert (rec.assessment.llm_requests, rec.assessment.token_count) == (1, 100)
    assert app.metric("esd_lone_llm_calls_total") == 0


def test_lone_calls_are_counted_not_assessed_and_explained_once(app, caplog):
    app.ask(3)
    with app.span("GET /healthz"):
        pass
    assert (app.assessments, app.metric("esd_lone_llm_calls_total")) == ([], 3)
    assert caplog.text.count("esd_otel.recommendation") == 1


def test_run_without_a_block_is_found_and_its_result_exported(app, endpoint):
    endpoint.script = "Cut. Confidence: High"
    with app.span("POST /triage"), app.span("coordinator", **AGENT):
        app.ask(2)
    (assessment,) = app.assessments
    (run,) = assemble(app.exported(), Settings()).runs
    assert (assessment.flagged, assessment.llm_requests) == (True, 2)
    assert from_attributes(run.recorded) == assessment
    assert (run.recommendation_id, run.workflow) == (assessment.recommendation_id, assessment.workflow)
    assert app.spans_held == 0


def test_run_under_a_parent_in_another_service_is_complete(app):
    caller = trace.SpanContext(7, 9, is_remote=True, trace_flags=trace.TraceFlags(1))
    for _ in range(2):
        with trace.use_span(trace.NonRecordingSpan(caller)), app.span("triage"):
            app.ask(6)
    assert [assessment.hallucination_risk for assessment in app.assessments] == ["low", "low"]


def test_agent_that_outlasts_its_request_is_assessed_when_it_is_done(app):
    with app.span("POST /triage"):
        agent = app.tracer.start_span("coordinator", attributes=AGENT)
        with trace.use_span(agent):
            app.ask()
    assert app.assessments == []
    with trace.use_span(agent, end_on_exit=True):
        app.ask(6)
    assert [assessment.llm_requests for assessment in app.assessments] == [7]
    assert app.spans_held == 0


def test_background_job_started_after_its_request_ended_is_a_run(app):
    with app.span("POST /triage") as request:
        pass
    with trace.use_span(request), app.span("coordinator", **AGENT):
        app.ask(6)
    assert [assessment.hallucination_risk for assessment in app.assessments] == ["low"]


def test_stragglers_of_a_finished_run_are_not_judged_as_another(app):
    with recommendation("triage"):
        block = trace.get_current_span()
        app.ask(6)
    with trace.use_span(block), app.span("follow-up", **AGENT):
        app.ask()
    assert (len(app.assessments), app.spans_held) == (1, 0)


def test_spans_that_the_app_marks_itself_are_runs_even_when_marked_late(app):
    with app.span("batch"):
        with app.span("job", **{"esd.workflow": "early", "esd.confidence": "high"}):
            app.ask()
        with app.span("job") as job:
            with recommendation("inner"):
                app.ask()
            app.ask(2)
            job.set_attribute("esd.workflow", "late")
    found = [(assessment.workflow, assessment.llm_requests) for assessment in app.assessments]
    assert found == [("early", 1), ("inner", 1), ("late", 3)]
    assert app.assessments[0].flagged
    assert app.spans_held == 0


@pytest.mark.parametrize("in_a_block", [True, False])
def test_requests_under_another_providers_span_stay_in_the_run(app, in_a_block):
    elsewhere = TracerProvider(shutdown_on_exit=False).get_tracer("another tool")
    with recommendation("triage") if in_a_block else app.span("triage"):
        app.ask()
        with elsewhere.start_as_current_span("step"), ThreadPoolExecutor() as pool:
            pool.submit(app.ask, 2).result()
            app.ask(4)
    assert [(found.llm_requests, found.hallucination_risk) for found in app.assessments] == [(7, "low")]
    assert app.spans_held == 0


def test_marks_copied_to_every_span_as_baggage_make_one_run(app):
    class Baggage(SpanProcessor):
        def on_start(self, span, parent_context=None):
            span.set_attribute("esd.workflow", "triage")

    app.provider.add_span_processor(Baggage())
    with app.span("job"), app.span("coordinator", **AGENT):
        app.ask(2)
    assert [(assessment.workflow, assessment.llm_requests) for assessment in app.assessments] == [("triage", 2)]


def test_agent_with_a_block_inside_it_gives_the_same_runs_as_on_a_server(app):
    with app.span("coordinator", **AGENT), app.span("ask", **{"openinference.span.kind": "TOOL"}):
        with recommendation("credit"):
            app.ask(2)
        app.ask()
    on_a_server = {(run.workflow, run.signature.llm_requests) for run in assemble(app.exported(), Settings()).runs}
    assert {(found.workflow, found.llm_requests) for found in app.assessments} == on_a_server
    assert len(on_a_server) == 2
