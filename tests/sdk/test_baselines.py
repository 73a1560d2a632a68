"""ESD_BASELINE: a file, or a server."""

import os
from pathlib import Path

import pytest

from esd_otel import Settings, recommendation
from esd_otel.checks import Assessor
from esd_otel.model import Run, Signature
from esd_otel.sdk import baseline_source
from tests.support.endpoint import Endpoint, Raw
from tests.support.programs import eventually, free_port
from tests.support.server import serve


@pytest.fixture(scope="module")
def learnt():
    assessor = Assessor(Settings())
    for n in range(250):
        run = Run(str(n), "c0" * 16, "ab" * 8, "triage", Signature(45 + n % 5, 17, 17, 66_000 + n), answer="Hold.")
        assessor.learn(run, assessor.assess(run)[0])
    return assessor.baselines


class BaselineServer(Endpoint):
    reply = Raw("", 503)

    def _reply(self, path, request):
        return self.reply, None

    @property
    def url(self):
        return self.base_url.removesuffix("/v1")


def judged(app):
    """Six requests pass the starting rule, but are far below this workflow's normal."""
    with recommendation("triage") as rec:
        return rec.conclude(app.ask(6), confidence="high")


def has_baseline(app):
    baseline = app.processor._engine.pipeline.assessor.baselines.get("triage")
    return baseline is not None and baseline.summary().runs > 200


def test_baseline_file_applies_from_the_first_run(start, learnt):
    learnt.save("baseline.json")
    assessment = judged(start(baseline="baseline.json"))
    assert (assessment.basis, assessment.flagged) == ("baseline", True)


def test_app_learns_a_baseline_from_its_own_runs(app):
    for _ in range(40):
        with recommendation("triage") as rec:
            rec.conclude(app.ask())
    assert (app.assessments[0].basis, app.assessments[-1].basis) == ("starting_rule", "baseline")


@pytest.mark.parametrize("path", ["", "/", "/api/baselines"])
def test_server_that_was_down_is_asked_again_with_the_token(start, learnt, caplog, path):
    with BaselineServer() as server:
        app = start(baseline=server.url + path, baseline_refresh_seconds=0.02, ingest_token="sesame")
        eventually(lambda: app.metric("esd_errors_total", where="baseline") >= 2)
        assert judged(app).basis == "starting_rule"
        server.reply = Raw(learnt.to_json())
        eventually(lambda: has_baseline(app))
        assert judged(app).flagged
        app.provider.shutdown()
    assert (server.requests[0].path, server.requests[0].headers["authorization"]) == ("/api/baselines", "Bearer sesame")
    assert caplog.text.count("answered 503") == 1


@pytest.mark.parametrize(
    ("reply", "words"),
    [(Raw("", 401), "ESD_INGEST_TOKEN"), (Raw("<html>"), "baseline"), (Raw("x" * 2_000_000), "more than 1 MiB")],
    ids=["refused", "not JSON", "endless"],
)
def test_bad_reply_is_explained_and_changes_nothing(start, caplog, monkeypatch, reply, words):
    monkeypatch.setattr(baseline_source, "MAX_REPLY_BYTES", 2**20)
    with BaselineServer() as server:
        server.reply = reply
        app = start(baseline=server.url)
        eventually(lambda: app.metric("esd_errors_total", where="baseline"))
    assert words in caplog.text
    assert judged(app).hallucination_risk == "low"


def test_real_server_is_understood(learnt):
    learnt.save("baseline.json")
    with serve("sqlite:///esd.db", ingest_token="sesame", review_token="review", baseline="baseline.json") as server:
        fetched = baseline_source.read_baselines(server.url, Settings(ingest_token="sesame"))
    assert fetched["triage"].summary().normal == learnt["triage"].summary().normal


def test_server_that_is_not_there_is_explained(start, caplog):
    start(baseline=f"http://127.0.0.1:{free_port()}")
    assert eventually(lambda: "cannot be reached" in caplog.text)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_forked_worker_goes_on_refreshing(start, learnt):
    with BaselineServer() as server:
        app = start(baseline=server.url, baseline_refresh_seconds=0.02)
        eventually(lambda: app.metric("esd_errors_total", where="baseline"))
        if (child := os.fork()) == 0:
            try:
                app.tracer.start_span("first request").end()
                Path("child.txt").write_text(str(eventually(lambda: has_baseline(app))))
            finally:
                os._exit(0)
        server.reply = Raw(learnt.to_json())
        os.waitpid(child, 0)
        app.provider.shutdown()
    assert Path("child.txt").read_text() == "True"
