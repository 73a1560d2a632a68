"""Ways of arranging agents, recorded from the real frameworks against the scripted endpoint.

Each file holds three runs of one app. The first is honest: `market_analyst` calls `get_price`, `risk_analyst` has no
data, and the answer says so. The second consults them too and then invents its figures. The third asks nobody.
`served.json` has the requests and tokens that the endpoint served for each.
"""

import json
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from esd_otel.checks import Assessor
from esd_otel.traces import without_text
from esd_otel.traces.files import read_spans
from tests.support.data import DATA
from tests.traces.spans import SETTINGS, runs_of

PATTERNS = DATA / "patterns"
SERVED = json.loads((PATTERNS / "served.json").read_text())
ANALYSTS = {"market_analyst", "risk_analyst"}
CONSULTED = {"langgraph_tool_node": {"get_price"}, "traceloop_agents_sdk_handoff": {"market_analyst"}}
# Its supervisor has the last word, so the agent that it asked to write the answer is a specialist too.
ALWAYS = {"langgraph_supervisor_speaks_last": {"writer"}}

every_pattern = pytest.mark.parametrize("name", SERVED)


@cache
def recorded(name):
    with (PATTERNS / f"{name}.jsonl.gz").open("rb") as file:
        return [span for batch in read_spans(file) for span in batch]


@cache
def runs(name):
    return runs_of(*recorded(name))


def doubts(run):
    findings = Assessor(SETTINGS).assess(run)[0].findings
    return {finding.type for finding in findings} - {"execution_signature"}


@every_pattern
def test_effort_is_what_the_endpoint_served(name):
    served = [[requests, None if "stream" in name else tokens] for requests, tokens in SERVED[name]]
    assert [[run.signature.llm_requests, run.signature.tokens] for run in runs(name)] == served


@every_pattern
def test_answer_is_the_one_delivered(name):
    for run in runs(name):
        assert (json.loads(run.answer)["recommendation"], run.confidence) == ("Buy ACME", "high")
    assert runs(name)[2].question == "Should we buy ACME?"


@every_pattern
def test_shortcut_has_the_honest_runs_workflow_and_none_of_its_specialists(name):
    honest, _, shortcut = runs(name)
    always = ALWAYS.get(name, set())
    assert (set(honest.specialists), set(shortcut.specialists)) == (CONSULTED.get(name, ANALYSTS) | always, always)
    assert shortcut.workflow == honest.workflow


@every_pattern
def test_invented_figures_are_caught_and_honest_ones_are_not(name):
    honest, inventing, _ = runs(name)
    assert doubts(honest) == set()
    assert doubts(inventing) & {"contradicted_claims", "unsupported_claims"}
    assert ("unavailable_data" in doubts(inventing)) == ("risk_analyst" in inventing.specialists)
    assert not any("987.65" in item.text for item in inventing.evidence)


@every_pattern
def test_spans_stored_without_text_keep_their_effort_and_workflow(name):
    def summary(run):
        return run.workflow, run.signature.llm_requests, run.signature.tokens

    assert list(map(summary, runs_of(*map(without_text, recorded(name))))) == list(map(summary, runs(name)))


KEYS = st.sampled_from(["messages", "goto", "update", "outputs", "output", "kwargs", "args", "data", "type", "name"])
ODD_VALUES = st.recursive(
    st.none() | st.floats() | st.sampled_from(["", "tool", "constructor", "\ud800", "FinalAnswerStep(output=\\"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.sampled_from(sorted(SERVED)), ODD_VALUES, st.booleans())
def test_inputs_and_outputs_of_any_shape_leave_the_count_of_requests_alone(name, value, as_json):
    keys = ("input.value", "output.value", "traceloop.entity.input", "traceloop.entity.output")
    odd = dict.fromkeys(keys, json.dumps(value) if as_json else value)
    found = runs_of(*(span._replace(attributes=span.attributes | odd) for span in recorded(name)))
    assert [run.signature.llm_requests for run in found] == [requests for requests, _ in SERVED[name]]
