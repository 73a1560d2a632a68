from dataclasses import fields

import jsonschema

from esd_otel.model import Assessment
from tests.support.data import RECORDINGS
from tests.support.endpoint import Endpoint
from tests.support.judge import claims, judged_by
from tests.support.programs import eventually
from tests.support.server import serve
from tests.support.traces import EVIDENCE, Trace, as_json
from tests.web.runs import INVENTED, get, ids, invention, post, send


def test_the_api_gives_the_stored_assessment_under_its_own_keys(server, workflow):
    flagged = send(server, workflow)
    [row] = server.of_trace(flagged)

    [listed] = get(server, "recommendations", workflow=workflow)["items"]

    for item in (listed, get(server, f"recommendations/{flagged}")):
        assert {field.name: item[field.name] for field in fields(Assessment)} == row.assessment


def test_the_detail_has_each_specialist_claim_and_step(server, workflow):
    trace_id, spans = invention(workflow)
    server.send(as_json(spans))

    detail = get(server, f"recommendations/{trace_id}")

    assert [(one["name"], one["status"]) for one in detail["specialist_details"]] == [
        ("news", "unavailable"),
        ("market", "skipped"),
        ("credit", "consulted"),
    ]
    assert [(step["depth"], step["kind"], step["start_seconds"], step["seconds"]) for step in detail["steps"]] == [
        (0, "agent", 0, 12),
        (1, "agent", 1, 2),
        (2, "llm", 2, 0.5),
        (1, "agent", 4, 1),
        (1, "llm", 10, 0.5),
    ]
    supported, invented = detail["workings"]["claims"]
    assert (supported["step_id"], invented["claim"]) == (detail["steps"][1]["step_id"], INVENTED)
    assert detail["trace_url"] == f"https://traces.example/trace/{trace_id}"


def test_a_trace_with_several_runs_opens_on_the_riskiest_and_links_the_rest(server, workflow):
    trace = Trace()
    batch = trace.span("batch")
    runs = [
        *trace.honest(parent=batch, esd__workflow=workflow, esd__recommendation__id="calm"),
        *trace.shortcut(parent=batch, esd__workflow=workflow, esd__recommendation__id="hasty"),
        *trace.honest(parent=batch, esd__workflow=workflow, esd__recommendation__id="steady"),
    ]
    server.send(as_json([*runs, batch]))

    page = server.client.get(f"/traces/{trace.id.upper()}").text

    assert ids(get(server, f"traces/{trace.id}"))[0] == "hasty"
    assert "Flagged: high risk" in page
    assert "/recommendations/calm?" in page
    assert "/recommendations/steady?" in page


def test_a_trace_that_is_waiting_or_never_came_says_so(sqlite):
    with serve(sqlite, incomplete_after_seconds=600, trace_url="https://traces.example/{trace_id}") as server:
        trace = Trace()
        server.post(as_json(trace.shortcut()[:-1])).raise_for_status()

        waiting, unseen = (server.client.get(f"/traces/{trace_id}") for trace_id in (trace.id, "f" * 32))

        assert get(server, f"traces/{trace.id}")["waiting"] is True
        assert (waiting.status_code, unseen.status_code) == (200, 404)
        assert "3 spans arrived" in waiting.text
        assert "may be on its way" in unseen.text
        assert f"https://traces.example/{'f' * 32}" in unseen.text


def test_a_long_deep_run_is_drawn_in_pages_and_a_claim_links_to_the_page_of_its_step(server, workflow):
    trace = Trace()
    spans = [trace.agent("coordinator", end=9, esd__workflow=workflow, output__value=EVIDENCE)]
    for _ in range(1_500):
        spans.append(trace.span("wrapper", spans[-1]))
    tool = trace.span("credit", spans[0], 5, 6, openinference__span__kind="TOOL", output__value=EVIDENCE)
    server.send(as_json([*spans, tool, trace.llm(spans[0], 7)]))

    first, last = (server.client.get(f"/recommendations/{trace.id}", params={"page": n}).text for n in (1, 8))

    assert first.count('<details id="step-') == 200
    assert f"page=8#step-{tool.span_id.hex()}" in first
    assert f'id="step-{tool.span_id.hex()}"' in last


def test_a_long_output_is_shortened_visibly_and_whole_on_its_own_page(server, workflow):
    trace = Trace()
    *_, root = spans = trace.honest(esd__workflow=workflow)
    tool = trace.span("dump", root, openinference__span__kind="TOOL", output__value="word " * 1_000 + "The end.")
    server.send(as_json([tool, *spans]))

    page = server.client.get(f"/traces/{trace.id}").text

    assert "the first 4,000 of 5,008 characters" in page
    assert "The end." in server.client.get(f"/traces/{trace.id}/steps/{tool.span_id.hex()}").text
    assert get(server, f"traces/{trace.id}/steps/{tool.span_id.hex()}")["attributes"]["output.value"].endswith("end.")


def test_the_page_says_what_was_not_kept(sqlite):
    with serve(sqlite, store_text=False, max_spans_per_run=10) as server:
        trace = Trace()
        server.send(as_json(trace.honest()[::-1]))

        page = server.client.get(f"/traces/{trace.id}").text

        assert "This server stores no text" in page
        assert "This trace is truncated" in page
        assert "Veltane" not in page


def test_a_second_opinion_is_shown_and_its_doubt_can_be_released_without_touching_precision(sqlite):
    with Endpoint(claims((EVIDENCE, "CONTRADICTED"))) as judge:
        judged = judged_by(judge, second_opinion_sample=1)
        with serve(sqlite, **judged) as server:
            doubted = send(server, "triage", "honest")
            eventually(lambda: ids(get(server, "queue")))

            [opinion] = get(server, f"recommendations/{doubted}")["second_opinions"]
            assert (opinion["verdict"], opinion["claims"][0]["status"]) == ("HIGH_RISK", "CONTRADICTED")
            assert "does not follow from the evidence" in server.client.get("/queue").text

            post(server, "decisions", recommendation_id=doubted, user="ana", decision="released").raise_for_status()
            overview = get(server, "overview")
            assert (overview["queue_size"], overview["precision"]["value"]) == (0, None)
            assert overview["baselines"]["triage"]["runs"] == 1


def test_every_recording_has_a_page_and_replies_fit_the_openapi_description(sqlite):
    with serve(sqlite) as server:
        server.send(*(line for path in sorted(RECORDINGS.glob("*.jsonl")) for line in path.read_text().splitlines()))
        description = get(server, "openapi.json")

        def check(route, path, **parameters):
            schema = description["paths"][f"/api/{route}"]["get"]["responses"]["200"]["content"]["application/json"]
            jsonschema.Draft202012Validator(description | schema["schema"]).validate(
                reply := get(server, path, **parameters)
            )
            return reply

        items = check("recommendations", "recommendations", limit=1_000)["items"]
        check("overview", "overview")
        assert len(items) > 40
        for item in items:
            detail = check("recommendations/{recommendation_id}", f"recommendations/{item['recommendation_id']}")
            page = server.client.get(f"/recommendations/{item['recommendation_id']}").raise_for_status().text
            assert page.count('<details id="step-') == len(detail["steps"]) > 0
