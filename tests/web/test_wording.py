"""What the pages say cannot be read in a second way."""

import html
import json

import pytest

from tests.support.server import serve
from tests.support.traces import Trace, as_json
from tests.web.runs import post, send, store


def page(server, path, **parameters):
    return html.unescape(server.client.get(path, params=parameters).raise_for_status().text)


def test_a_false_positive_is_the_agents_wherever_it_is_named(server, workflow):
    recommendation_id = send(server, workflow)
    post(server, "nominations", recommendation_id=recommendation_id, user="ana", flag_type="false_positive")

    for path in (f"/recommendations/{recommendation_id}", "/nominations"):
        shown = page(server, path).lower()
        assert shown.count("false positive") == shown.count("agent's false positive") > 0


def test_a_preview_keeps_the_lines_of_a_text_apart(server, workflow):
    store(server, workflow, {"risk": "high", "answer": "Cut exposure\r\n\r\n  The spread widened."})

    for path in ("/recommendations", "/queue"):
        assert "Cut exposure · The spread widened." in page(server, path, workflow=workflow)


@pytest.mark.parametrize(("flagged", "scale", "width"), [(0, "20%", 0), (3, "50%", 75), (8, "100%", 100)])
def test_rate_bars_state_their_scale(server, workflow, flagged, scale, width):
    store(server, workflow, *[{"risk": "high"}] * flagged, *[{}] * (8 - flagged))

    shown = page(server, "/", workflow=workflow)
    assert f"A full bar is {scale}" in shown
    assert f'class="mark high" width="{width:.1f}%"' in shown


def test_the_signature_says_when_the_verdict_used_other_figures_than_the_servers(sqlite):
    def shown(**verdict):
        return page(server, f"/traces/{send(server, 'triage', **verdict)}")

    finding = {"type": "execution_signature", "reason": "It usually takes 47 s (40 runs)."}
    apps = {"esd__hallucination_risk": "high", "esd__basis": "baseline", "esd__findings": json.dumps([finding])}
    with serve(sqlite) as server:
        assert "until the server has a baseline" in shown(**apps)
        server.send(*(as_json(Trace().honest(esd__workflow="triage")) for _ in range(42)))

        assert "Against the server's baseline of 4" in shown(**apps)
        assert "The verdict above used the app's own baseline" in shown(**apps)
        assert "The verdict above used the starting rule" in shown(**apps | {"esd__basis": "starting_rule"})
        assert "The verdict above" not in shown()
