import json

import pytest

from esd_otel import Settings
from tests.traces.spans import agent, llm, root, run_of, span, tool


def counts(*spans):
    signature = run_of(root(), *spans).signature
    return signature.llm_requests, signature.tokens


def chat(**usage):
    attributes = {f"gen_ai.usage.{key}": value for key, value in usage.items()}
    return span("chat", "root", 1, 2, {"gen_ai.operation.name": "chat", **attributes})


def test_total_on_an_agent_span_is_not_added_to_its_requests():
    coordinator = agent("a", extra={"llm.token_count.total": 9000, "gen_ai.usage.input_tokens": 9000})
    calls = [llm(f"c{n}", "a", n, n + 0.5, tokens=n * 1000) for n in (2, 3, 4)]
    assert counts(coordinator, *calls) == (3, 9000)


@pytest.mark.parametrize(("outer", "inner"), [(100, 100), (100, None), (None, 100)])
def test_llm_span_inside_an_llm_span_counts_once(outer, inner):
    between = span("http", "outer", 1, 2)
    assert counts(llm("outer", tokens=outer), between, llm("inner", "http", tokens=inner)) == (1, 100)


def test_requests_that_a_tool_makes_under_an_llm_span_are_their_own():
    assert counts(llm("outer", end=5), tool("t", "outer"), llm("inner", "t", 2, 3)) == (2, 200)


@pytest.mark.parametrize("inner", [100, None])
def test_wrapper_around_several_requests_carries_only_their_total(inner):
    calls = llm("a", "loop", 1, 2, tokens=inner), llm("b", "loop", 3, 4, tokens=inner)
    assert counts(llm("loop", end=5, tokens=200), *calls) == (2, 200)


def test_calls_seen_side_by_side_by_two_instrumentors_pair_one_to_one():
    outer = [llm(f"o{n}", start=1 + n / 10, end=5 + n / 10, tokens=None, scope="framework") for n in range(3)]
    inner = [llm(f"i{n}", start=2 + n / 10, end=4, tokens=None, scope="client") for n in range(3)]
    assert counts(outer[0], inner[0]) == (1, None)
    assert counts(*outer, *inner) == (3, None)
    assert counts(outer[0], *inner) == (3, None)


def test_call_seen_by_three_instrumentors_counts_once():
    assert counts(*(llm(f"s{n}", start=1 + n, end=8 - n, scope=f"s{n}") for n in range(3))) == (1, 100)


def test_overlapping_calls_from_one_instrumentor_stay_separate():
    assert counts(llm("a", start=1, end=5, scope="one"), llm("b", start=2, end=3, scope="one")) == (2, 200)


def test_concurrent_calls_to_different_models_stay_separate():
    slow = llm("a", start=1, end=5, tokens=None, scope="one", extra={"llm.model_name": "claude-sonnet-4"})
    quick = llm("b", start=2, end=3, tokens=None, scope="two", extra={"llm.model_name": "gpt-4o"})
    assert counts(slow, quick) == (2, None)


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        ({"input_tokens": 10_000, "cache_read.input_tokens": 9_500, "output_tokens": 200}, 10_200),
        ({"input_tokens": 500, "cache_read.input_tokens": 9_500, "output_tokens": 200}, 10_200),
        ({"input_tokens": 20, "output_tokens": 200, "total_tokens": 600}, 600),
        ({"prompt_tokens": "20", "completion_tokens": 5.0}, 25),
        ({"total_tokens": 70}, 70),
        ({}, None),
        ({"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}, None),
        ({"output_tokens": 40}, None),
        ({"input_tokens": 0, "output_tokens": 40, "total_tokens": 40}, None),
        ({"input_tokens": 40}, None),
        ({"input_tokens": -5, "output_tokens": 40}, None),
        ({"input_tokens": float("nan"), "output_tokens": 10**30}, None),
    ],
)
def test_usage_is_read_whole_or_is_unknown(usage, tokens):
    assert counts(chat(**usage)) == (1, tokens)


def test_one_request_without_usage_makes_the_total_unknown():
    assert counts(llm("a"), llm("b", start=3, end=4, tokens=None)) == (2, None)


def test_failed_request_counts_but_is_not_missing_usage():
    signature = run_of(root(), llm("a", tokens=None, error="500"), llm("b", start=3, end=4)).signature
    assert (signature.llm_requests, signature.successful_requests, signature.tokens) == (2, 1, 100)


def test_stream_still_open_is_a_request_of_unknown_size():
    assert counts(llm("a"), llm("b", start=3, end=None, tokens=None)) == (2, None)


def test_open_span_that_has_not_said_what_it_is_makes_the_counts_a_lower_bound():
    unsaid = span("ChatOpenAI", "root", 3, None, scope="openinference.instrumentation.langchain")
    assert run_of(root(), llm("a"), unsaid).signature.lower_bound


def test_usage_dropped_at_the_attribute_limit_is_read_from_the_response():
    response = json.dumps({"usage": {"input_tokens": 900, "output_tokens": 50}})
    assert counts(llm("a", tokens=None, extra={"output.value": response}, dropped_attributes=20)) == (1, 950)


@pytest.mark.parametrize(
    "other",
    [
        llm("SyncPage[Model]", tokens=None, scope="openinference.instrumentation.openai"),
        llm("ModerationCreateResponse", tokens=None, scope="openinference.instrumentation.openai"),
        llm("x", extra={"llm.model_name": "text-embedding-3-small"}),
        span("x", "root", 1, 2, {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "e5"}),
        span("x", "root", 1, 2, {"llm.request.type": "embedding", "gen_ai.request.model": "e5"}),
    ],
)
def test_listing_models_moderation_and_embeddings_are_not_requests(other):
    assert counts(other, llm("a", start=3, end=4)) == (1, 100)


def test_no_llm_span_means_unknown_not_zero():
    assert counts(tool("t")) == (None, None)


@pytest.mark.parametrize(
    "elsewhere",
    [
        span("credit", "root", 2, 5, {"esd.specialist": "credit", "esd.specialist.remote": True}),
        span("credit", "root", 2, 5, {"gen_ai.operation.name": "invoke_agent"}, kind="client"),
    ],
)
def test_remote_agent_makes_the_counts_a_lower_bound_until_its_requests_show(elsewhere):
    own = llm("a", start=6, end=7)
    assert run_of(root(), elsewhere, own).signature.lower_bound
    assert not run_of(root(), elsewhere, llm("b", "credit", 3, 4), own).signature.lower_bound


def test_specialist_that_uses_no_llm_leaves_the_counts_exact():
    assert not run_of(
        root(), span("credit", "root", 2, 5, {"esd.specialist": "credit"}), llm("a")
    ).signature.lower_bound


def test_time_runs_to_the_end_of_a_stream_that_outlives_the_root():
    assert run_of(root(), llm("a", end=25)).signature.seconds == 25
    assert run_of(root(), llm("a", end=25, service="skewed clock")).signature.seconds == 10


def cost(model, settings=None, **usage):
    attributes = {"llm.model_name": model} | {f"llm.token_count.{key}": value for key, value in usage.items()}
    return run_of(root(), llm("a", extra=attributes), settings=settings or Settings()).signature.cost_usd


@pytest.mark.parametrize("prompt", [2_000, 400_000])
@pytest.mark.parametrize("model", ["gpt-4o-mini", "claude-sonnet-4-5", "gemini-2.5-pro"])
def test_cost_is_the_price_librarys(model, prompt):
    import genai_prices

    usage = genai_prices.Usage(input_tokens=prompt, output_tokens=300, cache_read_tokens=500)
    ours = cost(f"gateway/{model}", prompt=prompt, completion=300, **{"prompt_details.cache_read": 500})
    assert ours == pytest.approx(float(genai_prices.calc_price(usage, model).total_price))


def test_own_price_beats_the_library_and_an_unpriced_model_has_no_cost():
    settings = Settings(prices={"gpt-4o": {"input": 1, "output": 2}})
    assert cost("gpt-4o-2024-08-06", settings, prompt=1000, completion=500) == pytest.approx(0.002)
    assert cost("gpt-4o-mini", settings, prompt=1000, completion=500) == cost(
        "gpt-4o-mini", prompt=1000, completion=500
    )
    assert cost("house-model", settings) is None
