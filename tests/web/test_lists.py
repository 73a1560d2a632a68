import pytest

from esd_otel.server.store import queries
from esd_otel.server.web import api
from tests.web.runs import every_page, get, ids, post, store


def test_the_list_is_newest_first_and_its_pages_hold_each_recommendation_once(server, workflow):
    a, b, c, d = store(server, workflow, {}, {}, {}, {})

    assert every_page(server, "recommendations", workflow=workflow, limit=2) == [[d, c], [b, a]]
    assert every_page(server, "recommendations", workflow=workflow, limit=3) == [[d, c, b], [a]]
    assert get(server, "recommendations", workflow=workflow, limit=1)["total"] == 4


def test_a_new_arrival_does_not_shift_the_next_page(server, workflow):
    older, _ = store(server, workflow, {}, {})
    cursor = get(server, "recommendations", workflow=workflow, limit=1)["next"]
    store(server, workflow, {})

    assert ids(get(server, "recommendations", workflow=workflow, cursor=cursor)) == [older]


def test_a_page_is_capped_and_the_rest_follows(server, workflow, monkeypatch):
    monkeypatch.setattr(api, "MAX_LIMIT", 2)
    store(server, workflow, {}, {}, {})

    assert [len(page) for page in every_page(server, "recommendations", workflow=workflow, limit=10**30)] == [2, 1]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"risk": "high"}, [2, 1]),
        ({"model": "small"}, [1]),
        ({"config": "v2"}, [2, 0]),
        ({"finding": "missing_specialist"}, [3, 2]),
        ({"finding": "missing"}, []),
        ({"review": "released"}, [2]),
        ({"risk": "high", "config": "v2", "finding": "execution_signature"}, [2]),
        ({"risk": "", "model": "", "review": "", "q": " ", "cursor": ""}, [3, 2, 1, 0]),
    ],
)
def test_filters_narrow_both_the_items_and_the_total(server, workflow, filters, expected):
    stored = store(
        server,
        workflow,
        {"config": "v2"},
        {"risk": "high", "model": "small", "findings": ["execution_signature"]},
        {
            "risk": "high",
            "config": "v2",
            "findings": ["missing_specialist", "execution_signature"],
            "review": "released",
        },
        {"risk": "medium", "findings": ["missing_specialist"]},
    )

    found = get(server, "recommendations", workflow=workflow, **filters)

    assert (ids(found), found["total"]) == ([stored[index] for index in expected], len(expected))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("VELTANE", [1, 0]),
        ("veltane hold", [0]),
        ("0%", [1]),
        ("h_ld", []),
        ("'; --", []),
        ("москва", [2]),
        ("敞口", [2]),
    ],
)
def test_search_wants_every_word_in_any_case_and_knows_no_wildcards(server, workflow, words, expected):
    stored = store(
        server,
        workflow,
        {"question": "Sell Veltane?", "answer": "Hold 10 lots."},
        {"answer": "Cut Veltane by 50%."},
        {"question": "Москва", "answer": "削减敞口"},
    )

    found = get(server, "recommendations", workflow=workflow, q=words)

    assert (ids(found), found["total"]) == ([stored[index] for index in expected], len(expected))


def test_search_goes_back_one_window_a_page_and_says_that_its_total_is_partial(server, workflow, monkeypatch):
    monkeypatch.setattr(queries, "SEARCH_WINDOW", 2)
    match = {"question": "needle"}
    stored = store(server, workflow, match, match, {}, {}, match, {})

    first = get(server, "recommendations", workflow=workflow, q="needle")

    assert (first["total"], first["total_exact"]) == (1, False)
    assert every_page(server, "recommendations", workflow=workflow, q="needle") == [[stored[4]], [], stored[1::-1]]


def test_an_id_is_found_however_old_it_is(server, workflow, monkeypatch):
    monkeypatch.setattr(queries, "SEARCH_WINDOW", 2)
    oldest, *_ = store(server, workflow, {}, {}, {}, {})

    for text in (oldest, f" {oldest.removeprefix('rec-').upper()} "):
        found = get(server, "recommendations", q=text)
        assert (ids(found), found["total"], found["total_exact"]) == ([oldest], 1, True)


def test_the_queue_is_riskiest_first_and_pages_through_ties(server, workflow):
    flagged = [{"risk": "high", "score": score} for score in (0.8, 0.95, 0.8, 0.7 + 0.1 / 3, 0.8)]
    a, b, c, d, e, _ = store(server, workflow, *flagged, {"risk": "medium", "score": 0.5})

    assert every_page(server, "queue", workflow=workflow, limit=2) == [[b, e], [c, a], [d]]


def test_a_queue_cursor_outlives_the_recommendation_it_points_at(server, workflow):
    _, second, third = store(server, workflow, *({"risk": "high", "score": score} for score in (0.9, 0.8, 0.7)))
    cursor = get(server, "queue", workflow=workflow, limit=1)["next"]
    post(server, "decisions", recommendation_id=second, user="ana", decision="confirmed").raise_for_status()

    rest = get(server, "queue", workflow=workflow, cursor=cursor)

    assert (ids(rest), rest["total"]) == ([third], 2)


def test_the_overview_counts_its_period_and_leaves_unknown_risk_out_of_rates(server, workflow):
    store(
        server,
        workflow,
        {"risk": "high", "age": 3 * 86_400},
        {"model": "large", "age": 2 * 3_600},
        {"model": "large", "config": "v1", "token_count": None},
        {"risk": "medium", "model": "small", "findings": ["unavailable_data"]},
        {"risk": "high", "model": "small", "findings": ["unavailable_data", "execution_signature"]},
        {"risk": "unknown", "model": "small"},
    )

    day = get(server, "overview", workflow=workflow)

    assert day["tally"] == {"low": 2, "medium": 1, "high": 1, "unknown": 1, "total": 5, "flag_rate": 0.25}
    assert [(name, tally["flag_rate"]) for name, tally in day["by_model"].items()] == [("small", 0.5), ("large", 0)]
    assert {name: tally["total"] for name, tally in day["by_config"].items()} == {"": 4, "v1": 1}
    assert day["findings"] == {"unavailable_data": 2, "execution_signature": 1}
    assert [bucket["tally"]["total"] for bucket in day["buckets"] if bucket["tally"]["total"]] == [1, 4]
    assert (len(day["buckets"]), len(day["points"]), day["queue_size"]) == (24, 4, 2)
    totals = [get(server, "overview", workflow=workflow, period=period)["tally"]["total"] for period in ("1h", "7d")]
    assert totals == [4, 6]


def test_precision_leaves_out_flags_kept_past_retention(server, workflow):
    confirmed, released = ({"risk": "high", "review": review} for review in ("confirmed", "released"))
    store(
        server, workflow, confirmed | {"age": 40 * 86_400}, confirmed, confirmed, confirmed, released, {"risk": "high"}
    )

    assert get(server, "overview", workflow=workflow)["precision"] == {"confirmed": 3, "released": 1, "value": 0.75}
