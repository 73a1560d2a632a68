import re
from pathlib import Path

import pytest

from tests.support.browser import PHONE, chromium, open_page
from tests.support.gold import write
from tests.support.programs import esd
from tests.support.server import serve


@pytest.mark.programs
def test_a_caught_hallucination_becomes_a_case_that_refuses_the_bad_config_and_approves_the_fixed_one(sqlite):
    with chromium() as browser, serve(sqlite) as server:
        assert esd("demo", "--send", server.url, "--traffic", "degraded", "--runs", 9).returncode == 0
        server.settle()
        with open_page(browser, server.url) as page:
            page.goto("/recommendations?risk=high")
            page.get_by_role("link", name="Veltane").click()
            assert "Data status: UNAVAILABLE" in page.inner_text("main")
            page.get_by_label("Your name").fill("Ann")
            page.get_by_label("Notes").fill("No feed reported a downgrade.")
            page.get_by_role("button", name="Hallucination").click()

            page.get_by_role("link", name="Nominations", exact=True).click()
            page.get_by_role("link", name="Veltane").click()
            form = page.get_by_role("form", name="Promote")
            snapshot = form.get_by_label("What a replay will see")
            assert snapshot.evaluate("field => getComputedStyle(field).whiteSpace") == "pre"
            snapshot.fill(re.sub(r"worth \$\d+ million", "private", snapshot.input_value()))
            form.get_by_label("Expected recommendation").fill("Insufficient data")
            form.get_by_text("Other checks", exact=True).click()
            form.get_by_label("Confidence at most").select_option("medium")
            form.get_by_label("Root cause").fill("The brief prompt demands a call even when a feed is down.")
            form.get_by_label("Case id").fill("credit-feed-down")
            form.get_by_label("Your name").fill("Bo")
            form.get_by_role("button", name="Promote").click()
            page.wait_for_url("/cases/credit-feed-down")

        with open_page(browser, server.url, **PHONE) as page:
            for path in ("/nominations?status=promoted", "/nominations/1", "/cases", "/cases/credit-feed-down"):
                assert page.goto(path).ok
                assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
            assert page.locator("pre").evaluate("yaml => yaml.scrollWidth > yaml.clientWidth")

        assert esd("gold", "export", "gold", "--server", server.url).returncode == 0
        exported = Path("gold/credit-feed-down.yaml").read_text()
        assert "credit: 'Data status: UNAVAILABLE'" in exported
        assert "is private" in exported

        configs = [f"--config={write(f'{name}.toml', f'prompt = {name!r}')}" for name in ("brief", "careful")]
        options = ["--agent", "esd_otel.demo:agent", "--cases", "gold", *configs, "--out", "report.json"]
        production = {"OTEL_EXPORTER_OTLP_ENDPOINT": server.url, "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}
        assert esd("eval", *options, env=production).returncode == 0
        server.settle()
        assert len(server.rows()) == 9

    refused, approved = (esd("gate", "report.json", "--config", name) for name in ("brief", "careful"))
    assert (refused.returncode, approved.returncode) == (1, 0)
    assert re.search(r"credit-feed-down +failed\s+Expected +Insufficient data.*\s+Actual +Cut exposure", refused.stdout)
