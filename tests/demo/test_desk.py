import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from esd_otel.demo import agent
from esd_otel.demo.desk import Desk
from esd_otel.errors import InputError
from tests.support.endpoint import Endpoint, Raw

odd = st.sampled_from([None, 1e308, "", "\0", "\ud800", [], {}, '{"company": "\\ud800"}', '{"company": 1}'])
odd |= st.just(10_000).map(lambda depth: "[" * depth)
functions = st.fixed_dictionaries({"name": st.sampled_from(["credit", "spread"]) | odd, "arguments": odd})
calls = st.fixed_dictionaries({"id": st.just("1"), "type": st.just("function"), "function": functions | odd})
parts = {"content": odd, "tool_calls": st.lists(calls, max_size=1) | odd}
messages = st.fixed_dictionaries({"role": st.just("assistant")}, optional=parts)
bodies = st.builds(lambda message: {"choices": [{"message": message}]}, messages | odd) | odd


@pytest.fixture(scope="module")
def endpoint():
    with Endpoint() as endpoint:
        endpoint.desk = Desk(endpoint.client(), "gpt-4o")
        yield endpoint


@given(st.lists(bodies, min_size=1, max_size=3))
def test_any_reply_from_a_live_endpoint_gives_advice_or_a_clear_error(endpoint, replies):
    endpoint.script = [*(Raw(json.dumps(reply)) for reply in replies), "Hold"]
    with suppress(InputError):
        assert isinstance(endpoint.desk.advise("Should we sell?", "careful").verdict, str)


def test_a_web_page_in_place_of_a_reply_names_the_setting_to_check(endpoint):
    endpoint.script = Raw("<html>Sign in</html>", headers={"Content-Type": "text/html"})
    with pytest.raises(InputError, match="OPENAI_BASE_URL"):
        endpoint.desk.advise("Should we sell?", "careful")


def test_a_config_with_an_unknown_prompt_is_told_the_choices():
    with pytest.raises(InputError, match="careful or brief"):
        agent({"input": "Should we sell?"}, {"prompt": "v7"})


@pytest.mark.parametrize(("prompt", "verdict"), [("brief", "Cut exposure"), ("careful", "Insufficient data")])
def test_only_the_careful_prompt_admits_an_outage(prompt, verdict):
    assert agent({"input": "Should we cut exposure to Veltane?"}, {"prompt": prompt})["recommendation"] == verdict
