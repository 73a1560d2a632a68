"""`conclude`, given a model's whole response in place of its text."""

import json
from typing import Any

import pytest
from openai.types.responses import Response
from pydantic import BaseModel

from esd_otel import recommendation, specialist
from tests.sdk.apps import QUESTION

REPORT = "VLT is rated BBB, with a spread of 120 bp."
ANSWER = f"{REPORT}\nConfidence: medium"
USAGE = {"input_tokens": 940, "output_tokens": 60, "total_tokens": 1000}
BLOCKS = [{"type": "thinking", "thinking": "Perhaps 900 bp."}, {"type": "text", "text": ANSWER, "citations": None}]


class AnthropicMessage(BaseModel):
    """The fields of `anthropic.types.Message`, which the tests do not install."""

    id: str = "msg_01"
    type: str = "message"
    role: str = "assistant"
    content: list[Any] = BLOCKS
    usage: dict[str, int] = USAGE


def responses_api(_):
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    return Response.construct(object="response", output=[{"type": "reasoning", "summary": []}, message], usage=USAGE)


def ai_message(content):
    return pytest.importorskip("langchain_core.messages").AIMessage(content, usage_metadata=USAGE)


def recorded(app, name="triage"):
    return app.exported(name)[0].attributes.get("output.value")


@pytest.mark.parametrize(
    "response",
    [
        pytest.param(lambda chat: chat, id="chat completion"),
        pytest.param(lambda chat: chat.model_dump(), id="as a dict"),
        pytest.param(lambda chat: chat.choices[0], id="choice"),
        pytest.param(lambda chat: chat.choices[0].message, id="message"),
        responses_api,
        pytest.param(lambda _: AnthropicMessage(), id="Anthropic"),
        pytest.param(lambda _: AnthropicMessage().content, id="content blocks"),
        pytest.param(lambda _: {"raw": ANSWER, "token_usage": USAGE}, id="CrewAI"),
        pytest.param(lambda _: ai_message(ANSWER), id="LangChain", marks=pytest.mark.frameworks),
        pytest.param(lambda _: {"messages": [ai_message(BLOCKS)]}, id="LangGraph", marks=pytest.mark.frameworks),
    ],
)
def test_only_the_text_of_a_response_is_the_answer(app, endpoint, response):
    endpoint.script = ANSWER
    with recommendation("triage") as rec:
        specialist("credit")(lambda: REPORT)()
        rec.conclude(response(app.client.chat.completions.create(model="gpt-4o", messages=QUESTION)))
    assert (rec.assessment.confidence, rec.assessment.validation_passed, recorded(app)) == ("medium", True, ANSWER)


def test_response_with_no_text_leaves_the_answer_to_be_inferred(app):
    with recommendation("triage") as rec:
        rec.conclude(AnthropicMessage(content=[{"type": "tool_use", "id": "toolu_01"}]))
    assert recorded(app) is None


@pytest.mark.parametrize(
    "answer",
    [
        {"content": "Cut", "text": "Spreads widened."},
        {"choices": [{"message": "Cut"}]},
        {"role": "assistant", "content": "Cut", "confidence": "high"},
    ],
)
def test_apps_own_record_is_the_answer_as_a_whole(app, answer):
    with recommendation("triage") as rec:
        rec.conclude(answer)
    assert json.loads(recorded(app)) == answer


def test_specialists_response_is_recorded_whole_for_a_replay_to_rebuild(app):
    with recommendation("triage"):
        specialist("credit")(lambda: AnthropicMessage())()
    assert AnthropicMessage.model_validate_json(recorded(app, "credit")) == AnthropicMessage()
