from esd_otel.server.store import recommendations
from tests.support.traces import Trace, as_json


def test_the_queue_and_reviewers_verdicts_are_read_from_the_store(server):
    server.send(as_json([span for _ in range(6) for span in Trace().shortcut(esd__workflow="reviewed")]))
    rows = [row for row in server.rows() if row.workflow == "reviewed"]
    with server.store.write() as connection:
        for row, review in zip(rows, ["confirmed", "confirmed", "confirmed", "released"], strict=False):
            recommendations.change(connection, row, review=review)
        recommendations.change(connection, rows[-1], received_at=rows[-1].received_at - 1_000)
    server.nominate(rows[0].recommendation_id, "hallucination")

    def gauge(name, **labels):
        return server.metric(name, source="server", workflow="reviewed", **labels)

    assert gauge("esd_review_queue_size") == 2
    assert 1_000 <= gauge("esd_review_queue_oldest_age_seconds") < 2_000
    assert [gauge("esd_reviews", verdict=name) for name in ("confirmed", "released", "hallucination")] == [3, 1, 1]
    assert gauge("esd_flag_precision") == 0.75


def test_openmetrics_carries_exemplars_that_name_the_trace(server):
    before = server.metric("esd_spans_received_total")
    server.send(as_json((trace := Trace()).shortcut(esd__workflow="exemplary")))

    reply = server.client.get("/metrics", headers={"Accept": "application/openmetrics-text; version=1.0.0"})

    assert reply.headers["content-type"].startswith("application/openmetrics-text")
    assert f'# {{trace_id="{trace.id}"}}' in reply.text
    assert server.metric("esd_spans_received_total") == before + 4
