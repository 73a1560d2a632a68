"""One agent module with a behaviour for each case, evaluated once by the real command."""

import json

import pytest

from tests.support.endpoint import Endpoint, Reply
from tests.support.gold import case, evaluate, results, write, write_cases

APP = """
from __future__ import annotations

import asyncio, datetime, enum, os, queue, subprocess, sys, threading, time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import httpx, openai, pydantic
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SimpleSpanProcessor, SpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

import esd_otel

if TYPE_CHECKING:
    from nowhere import Ticker


def leave_mark(what):
    Path(f"{what}.mark").touch()


class Exporter(SpanExporter):
    def export(self, spans):
        leave_mark("exported")


provider = TracerProvider(sampler=ALWAYS_OFF)
provider.add_span_processor(SimpleSpanProcessor(Exporter()))
provider.add_span_processor(BatchSpanProcessor(Exporter(), schedule_delay_millis=1))
trace.set_tracer_provider(provider)
esd_otel.instrument(on_assessment=lambda assessment: leave_mark("called back"))
async_client = openai.AsyncOpenAI()


class Outlook(enum.Enum):
    STABLE = "stable"


@dataclass
class Rating:
    outlook: Outlook
    since: datetime.date


class Quote(pydantic.BaseModel):
    last_price: float = pydantic.Field(alias="lastPrice")


class Row(TypedDict):
    n: int


class Plain:
    def __init__(self, n):
        self.n = n


@esd_otel.specialist("credit")
def credit(ticker: Ticker = "VLT", days=30): leave_mark("live")
@esd_otel.specialist
async def news(ticker) -> str: leave_mark("live")
@esd_otel.specialist
def ratings() -> list[Rating]: leave_mark("live")
@esd_otel.specialist
def quote() -> Quote | None: leave_mark("live")
@esd_otel.specialist
def row() -> Row: leave_mark("live")
@esd_otel.specialist
def plain() -> Plain: leave_mark("live")
@esd_otel.specialist
def search(query, **options): leave_mark("live")


requests = queue.Queue()
def serve():
    while True:
        requests.get().put(credit())
threading.Thread(target=serve, daemon=True).start()


def tool(name):
    attributes = {"openinference.span.kind": "TOOL", "tool.name": name}
    return trace.get_tracer("framework").start_as_current_span(name, attributes=attributes)


def ask():
    reply = openai.OpenAI().chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "?"}])
    return reply.choices[0].message.content


def agent(snapshot_data, config):
    return globals()[snapshot_data["input"].rstrip("0123456789")](snapshot_data)


def any_call(_): return credit("A") + credit("B")
def by_arguments(_): return credit("B") + credit(ticker="A") + credit("A", days=7) + credit("Z")
def by_options(_): return search("q", page=2) + search("q", page=1)
def by_fields(_): return search(Rating(Outlook.STABLE, datetime.date(2026, 1, 2))) + search({"query": "inner"})
def by_json_text(_): return credit("B") + credit('{"x": 1}')
def by_number(_): return credit(7203) + credit("6758") + credit(["1", "2"])
def other_option(_): return search("q", page=2)
def other_filter(_): return search({"sector": "energy", "rated": "BB"})
def in_order(_): return credit() + credit() + credit()
def other_arguments(_): return credit("B")
def retried(_):
    try:
        credit()
    except TimeoutError as error:
        return f"{error}, {credit()}"
def library_error(_):
    try:
        credit()
    except httpx.HTTPStatusError as error:
        return str(error)
def unknown_error(_):
    try:
        credit()
    except RuntimeError as error:
        return str(error)
def typed(_):
    [rating] = ratings()
    return f"{rating.outlook.name} {rating.since.year} {quote().last_price} {row()['n']} {plain().n}"
def json_text(_): return f"{quote().last_price} {asyncio.run(news('A'))!r}"
def wrong_type(_): return str(quote())
def mutates(data):
    credit().append(2)
    data["specialist_outputs"]["credit"].append(3)
    return str(credit())
def unrecorded(_): return credit()
def swallows(_):
    try:
        credit()
    except BaseException:
        return "ok"
def pool(_):
    with ThreadPoolExecutor() as threads:
        return "".join(threads.map(credit, "AB"))
def standing_thread(_):
    requests.put(reply := queue.Queue())
    return reply.get()
def process_pool(_):
    with ProcessPoolExecutor(1) as processes:
        return processes.submit(credit).result()
async def tasks(_):
    await async_client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "?"}])
    return "".join(await asyncio.gather(news("A"), asyncio.to_thread(credit)))
async def leaves_a_task(_):
    async def later():
        await asyncio.sleep(0.01)
        quote()
    await asyncio.sleep(0.05)
    asyncio.create_task(later())
    return "ok"
def live_tool(_):
    with tool("search"):
        return "ok"
def live_tool_alongside(_):
    search = trace.get_tracer("framework").start_span("search", attributes={"openinference.span.kind": "TOOL"})
    answer = credit()
    search.end()
    return answer
def frozen_tool(_):
    with tool("get_credit"):
        return credit()
def allowed_tool(_):
    with tool("calculator"), tool("final_answer"):
        return "ok"
def effort(_):
    with esd_otel.recommendation("triage") as rec:
        ask()
        (thread := threading.Thread(target=ask)).start()
        thread.join()
        rec.conclude("ok", confidence="low")
    return "ok"
def knows(data): return f"{esd_otel.replaying()} {type(data).__name__} {sorted(data)}"
def prints(_):
    print("noise")
    os.write(1, b"noise")
    subprocess.run([sys.executable, "-c", "print('noise')"])
    return "ok"
def raises(_): return 1 / 0
def exits(_): sys.exit(0)
def crashes(_): os._exit(3)
async def cancelled(_): raise asyncio.CancelledError
def returns_nothing(_): return {"answer": "ok"}
def odd_text(_): return {"recommendation": "\\ud800\\x00", "confidence": 0.95}
def wrong(_): return "no"
"""


def calls(*items):
    return {"calls": list(items)}


def answering(**inputs):
    """Calls whose outputs are the keywords."""
    return calls(*({"input": arguments, "output": output} for output, arguments in inputs.items()))


PASSING = [
    case("any_call", "xx", credit="x"),
    case(
        "by_arguments",
        "bawz",
        credit=calls(
            {"output": "z"},
            {"input": {"ticker": "A"}, "output": "a"},
            {"input": "B", "output": "b"},
            {"input": ["A", 7], "output": "w"},
        ),
    ),
    case("by_options", "ba", search=answering(a={"query": "q", "page": 1}, b={"query": "q", "page": 2})),
    case(
        "by_fields", "bc", search=answering(a={"since": "2025-01-02"}, b={"since": "2026-01-02"}, c={"query": "inner"})
    ),
    case("by_json_text", "bc", credit=answering(a='{"ticker": "A"}', b='{"ticker": "B"}', c='{"x": 1}')),
    case("by_number", "abc", credit=answering(a="7203", b=6758, c={"ticker": [1, 2]})),
    case("in_order", "abb", credit=calls({"input": "VLT", "output": "a"}, {"input": "VLT", "output": "b"})),
    case("retried", "slow, fine", credit=calls({"error": "TimeoutError: slow"}, {"output": "fine"})),
    case("library_error", "503", credit=calls({"error": "httpx.HTTPStatusError: 503"})),
    case("unknown_error", "os.system: feed down", credit=calls({"error": "os.system: feed down"})),
    case(
        "typed",
        "STABLE 2026 1.5 4 5",
        ratings=[{"outlook": "stable", "since": "2026-01-02"}],
        quote={"last_price": 1.5},
        row={"n": 4},
        plain={"n": 5},
    ),
    case("json_text", "2.0 '42'", quote='{"lastPrice": 2}', news=42),
    case("mutates", "[1]", credit=[1]),
    *(case(f"pool{n}", f"{n}{n}", credit=str(n)) for n in range(4)),
    *(case(f"standing_thread{n}", str(n), credit=str(n)) for n in range(4)),
    *(case(f"tasks{n}", f"n{n}", news="n", credit=str(n)) for n in range(4)),
    *(case(f"leaves_a_task{n}") for n in range(4)),
    case("frozen_tool", credit="ok"),
    case("allowed_tool"),
    case("effort", {"max_confidence": "low"}),
    case("knows", "True dict ['available_data', 'input', 'market_context', 'prior_state', 'specialist_outputs']"),
    case("prints"),
    case("odd_text", {"contains": "?"}),
]
ERRORS = [
    (case("unrecorded", news="x"), "Specialist `credit` was not recorded"),
    (case("swallows"), "Specialist `credit` was not recorded"),
    (case("other_arguments", credit=calls({"input": "A", "output": "ok"})), 'arguments {"ticker": "B", "days": 30}'),
    (case("other_option", search=answering(ok={"query": "q", "page": 1})), "not recorded with the arguments"),
    (case("other_filter", search=answering(ok={"query": {"sector": "energy"}})), "not recorded with the arguments"),
    (case("wrong_type", quote={"price": 1}), "`quote` cannot be rebuilt as its return type (lastPrice: Field required"),
    (case("process_pool", credit="ok"), "Specialist `credit` was called"),
    (case("live_tool"), 'Freeze it with @esd_otel.specialist("search")'),
    (case("live_tool_alongside", credit="ok"), "Tool `search` ran"),
    (case("raises"), "The agent raised ZeroDivisionError: division by zero (app.py, line"),
    (case("exits"), "The agent raised SystemExit"),
    (case("crashes"), "ended its process (exit code 3)"),
    (case("cancelled"), "The agent raised CancelledError"),
    (case("returns_nothing"), "It must return a string, or a mapping"),
]


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    write(folder / "app.py", APP)
    write_cases(folder, *(data for data, _ in ERRORS), *PASSING, case("wrong"))
    with Endpoint(Reply("ok", prompt_tokens=1000, completion_tokens=100)) as endpoint:
        production = {"ESD_ENABLED": "false", "ESD_BASELINE": endpoint.base_url}
        done = evaluate(folder, "--allow-tool", "calculator", "--concurrency", 2, env=endpoint.env | production)
    assert done.returncode == 0, done.stderr
    return folder, done, results(folder), endpoint


@pytest.mark.parametrize("case_id", [data["case_id"] for data in PASSING])
def test_production_code_replays_unchanged(replayed, case_id):
    assert replayed[2][case_id]["status"] == "passed", json.dumps(replayed[2][case_id])


@pytest.mark.parametrize(("data", "reason"), ERRORS, ids=[data["case_id"] for data, _ in ERRORS])
def test_a_replay_that_cannot_be_judged_is_an_error_that_says_why(replayed, data, reason):
    attempt = replayed[2][data["case_id"]]
    assert attempt["status"] == "error"
    assert reason in " ".join(attempt["reasons"])


def test_a_wrong_answer_is_a_failure_not_an_error(replayed):
    assert (replayed[2]["wrong"]["status"], replayed[2]["wrong"]["recommendation"]) == ("failed", "no")


def test_no_specialist_runs_and_nothing_reaches_production(replayed):
    folder, _, _, endpoint = replayed
    assert list(folder.glob("*.mark")) == []
    assert {request.path for request in endpoint.requests} == {"/v1/chat/completions"}


def test_effort_is_counted_for_each_case_whatever_the_apps_sampler_says(replayed):
    effort, single = replayed[2]["effort"], replayed[2]["tasks0"]
    assert (effort["llm_requests"], effort["token_count"], effort["confidence"]) == (2, 2200, "low")
    assert effort["cost_usd"] == pytest.approx(2 * single["cost_usd"]) == pytest.approx(0.007)
    assert effort["execution_time_seconds"] > 0
    assert replayed[2]["any_call"]["token_count"] is None


def test_what_an_agent_prints_goes_to_standard_error(replayed):
    assert "noise" not in replayed[1].stdout
    assert replayed[1].stderr.count("noise") == 3
