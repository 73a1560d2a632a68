"""How the judge is reached: its time limit, its keys, and keeping its calls out of the app's traces."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.grounding.judging import GOOD, KEY, SHIPS, assert_not_checked, judge
from tests.support.endpoint import Endpoint, Raw, Reply, error
from tests.support.judge import claims

APPS_KEY = "sk-app-5cE2yU7oHj6sGa1fVi0t"


def test_judge_that_hangs_times_out_and_is_not_asked_again():
    with Endpoint(Reply(GOOD, delay_seconds=60)) as slow:
        result = judge(slow, judge_timeout_seconds=1)
    assert_not_checked(result, "timed out after 1 s")
    assert (result.token_count, result.cost_usd) == (None, None)
    assert len(slow.chats) <= 1


def test_blank_lines_that_keep_the_connection_open_do_not_extend_the_timeout():
    class Trickle(Endpoint):
        def respond(self, exchange, request):
            exchange.send_response(200)
            exchange.end_headers()
            while True:
                exchange.wfile.write(b"\n")
                time.sleep(0.05)

    with Trickle() as slow:
        assert_not_checked(judge(slow, judge_timeout_seconds=1), "timed out")


def test_no_more_requests_are_open_than_the_concurrency_allows(endpoint):
    pair, open_now, seen = threading.Barrier(2, timeout=60), [], []

    def script(request):
        open_now.append(request)
        pair.wait()
        time.sleep(0.2)
        seen.append(len(open_now))
        open_now.pop()
        return GOOD

    endpoint.script = script
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: judge(endpoint, judge_concurrency=2), range(6)))
    assert {result.verdict for result in results} == {"HIGH_RISK"}
    assert max(seen) == 2


def test_endpoint_that_is_down_is_named_without_the_secrets_in_its_url(endpoint):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{not_listening.getsockname()[1]}"
        result = judge(endpoint, judge_base_url=f"http://me:hunter2@{host}/token-in-path/v1")
    assert_not_checked(result, f"judge at {host} failed")
    assert "hunter2" not in result.error
    assert "token-in-path" not in result.error


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"judge_model": None}, "ESD_JUDGE_MODEL"),
        ({"judge_base_url": "localhost/v1"}, "not a URL"),
        ({"judge_base_url": "http://[oops"}, "not a URL"),
        ({"judge_api_key": "sk-first\nsecond"}, "a character that no key has"),
    ],
)
def test_judge_that_is_set_up_wrongly_says_which_setting(endpoint, settings, cause):
    assert_not_checked(judge(endpoint, GOOD, **settings), cause)
    assert not endpoint.requests


def test_openai_without_a_key_is_refused_before_any_request(endpoint, monkeypatch):
    monkeypatch.setattr("esd_otel.grounding.judge.client._OPENAI_URL", endpoint.base_url)
    assert_not_checked(judge(endpoint, GOOD, judge_base_url=None, judge_api_key=None), "no key")
    assert not endpoint.requests


@pytest.mark.parametrize("own_key", [None, KEY])
def test_apps_openai_credentials_never_go_to_another_endpoint(endpoint, monkeypatch, own_key):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, APPS_KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {APPS_KEY}\nauthorization: Bearer {APPS_KEY}")
    assert judge(endpoint, GOOD, judge_api_key=own_key).verdict == "HIGH_RISK"
    [request] = endpoint.requests
    assert APPS_KEY not in str(request)
    assert request.headers["authorization"] == f"Bearer {own_key or 'none'}"


def test_apps_key_is_used_at_the_apps_own_endpoint(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", APPS_KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.base_url + "/")
    judge(endpoint, GOOD, judge_base_url=None, judge_api_key=None)
    assert endpoint.requests[0].headers["authorization"] == f"Bearer {APPS_KEY}"


@pytest.mark.parametrize(
    "echo",
    [
        error(401, f"Incorrect API key provided: {KEY[:11]}****{KEY[-4:]}"),
        error(403, f"Bearer {KEY} may not use this model"),
        error(400, f"key {KEY[:-3]}... is wrong"),
        error(400, "x" * 289 + KEY),
        Raw({"detail": {"headers": [KEY]}}, 400),
        Raw(f"<html>{KEY}</html>", 403),
        Raw({"error": f"bad key {KEY}"}),
        Reply(f"Sorry, {KEY}"),
        Reply(claims((f"Your key is {KEY}", "SUPPORTED", {"reason": f"It is {KEY}.", "evidence": KEY}))),
        Reply(claims((SHIPS, KEY))),
    ],
)
def test_key_that_the_endpoint_echoes_appears_in_no_output(endpoint, echo, caplog):
    caplog.set_level("DEBUG")
    output = json.dumps(judge(endpoint, echo).to_dict()) + caplog.text
    assert endpoint.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert not any(KEY[at : at + 8] in output for at in range(len(KEY) - 7))


def test_short_key_is_hidden_without_being_cut_out_of_other_words(endpoint):
    assert_not_checked(judge(endpoint, error(403, "key x has expired"), judge_api_key="x"), "key [key] has expired")


@pytest.fixture
def tracing():
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, exporter


def test_judges_call_is_not_traced_while_the_apps_calls_still_are(endpoint, tracing):
    provider, exporter = tracing
    OpenAIInstrumentor().instrument(tracer_provider=provider)
    try:
        with provider.get_tracer("app").start_as_current_span("run"):
            assert judge(endpoint, GOOD).verdict == "HIGH_RISK"
            endpoint.client().chat.completions.create(model="apps-model", messages=[])
    finally:
        OpenAIInstrumentor().uninstrument()
    call, run = exporter.get_finished_spans()
    assert (call.attributes["llm.model_name"], call.parent.span_id) == ("apps-model", run.context.span_id)


def test_instrumentor_that_ignores_suppression_cannot_put_the_call_in_the_run(endpoint, tracing, monkeypatch):
    from openai.resources.chat.completions import Completions

    provider, exporter = tracing
    tracer = provider.get_tracer("app")
    monkeypatch.setattr(Completions, "create", tracer.start_as_current_span("chat")(Completions.create))
    with tracer.start_as_current_span("run"):
        judge(endpoint, GOOD)
    call, run = exporter.get_finished_spans()
    assert call.context.trace_id != run.context.trace_id
