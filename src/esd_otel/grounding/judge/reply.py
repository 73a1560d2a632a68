"""Reading what the judge sent: the chat completion, then the JSON object in its text."""

from __future__ import annotations

import json
import re
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from esd_otel.errors import field_problems
from esd_otel.model import Usage

Reply = TypeVar("Reply", bound=BaseModel)

_MAX_BROKEN_OBJECTS = 50
_LANDMARK = re.compile(r'\{\s*"|</?(?:think|thinking|thought)>')
_Tokens = Annotated[int, Field(ge=0, le=10**9)]


class JudgeError(Exception):
    """Why there is no verdict, in a sentence for the user."""


class BadReplyError(Exception):
    """What is wrong with a reply, in words that the judge can act on."""


class _PromptDetails(BaseModel):
    cached_tokens: _Tokens | None = None


class _Usage(BaseModel):
    prompt_tokens: _Tokens
    completion_tokens: _Tokens
    total_tokens: _Tokens | None = None
    prompt_tokens_details: _PromptDetails | None = None


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class Completion(BaseModel):
    """A chat completion. Endpoints that call themselves compatible leave out or change nearly any field."""

    choices: list[_Choice] | None = None
    model: str | None = None
    usage: Any = None
    error: Any = None

    @classmethod
    def parse(cls, body: bytes) -> Completion:
        try:
            return cls.model_validate_json(body)
        except ValidationError:
            raise JudgeError(
                "The judge's endpoint did not send a chat completion. Check ESD_JUDGE_BASE_URL; most end in /v1."
            ) from None

    def tokens(self) -> Usage | None:
        try:
            usage = _Usage.model_validate(self.usage)
        except ValidationError:
            return None
        total = max(usage.total_tokens or 0, usage.prompt_tokens + usage.completion_tokens)
        cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else None
        return Usage(usage.prompt_tokens, usage.completion_tokens, total, cached or 0)

    def text(self) -> str:
        if not self.choices:
            raise BadReplyError("it has no choices")
        choice = self.choices[0]
        # Asking again would be cut off at the same place, and paid for again.
        if choice.finish_reason == "length":
            raise JudgeError(
                "The judge's reply was cut off at the model's length limit. "
                "Check a shorter response, or use a model that may write more."
            )
        if choice.finish_reason == "content_filter":
            raise JudgeError("The judge's reply was stopped by the endpoint's content filter.")
        content = choice.message.content or ""
        return content if isinstance(content, str) else "".join(part.text for part in content)


def read_reply(text: str, reply: type[Reply]) -> Reply:
    """The one object in `text` that fits the schema."""
    problem = f"it holds no complete JSON object with {' and '.join(map(json.dumps, reply.model_fields))}"
    fitting = []
    for candidate in _objects(text):
        if candidate.keys() & reply.model_fields:
            try:
                fitting.append(reply.model_validate(candidate))
            except ValidationError as error:
                problem = field_problems(error)
    if not fitting:
        raise BadReplyError(problem)
    # One of the two may be a verdict that the response planted and the judge quoted.
    if any(other != fitting[0] for other in fitting):
        raise BadReplyError("it holds more than one answer")
    return fitting[0]


def _objects(text: str) -> list[dict[str, Any]]:
    """The JSON objects among prose and code fences, without the drafts in a model's thinking."""
    decoder = json.JSONDecoder(strict=False)
    objects: list[dict[str, Any]] = []
    position, broken, thinking = 0, 0, False
    while landmark := _LANDMARK.search(text, position):
        position = landmark.end()
        if landmark[0].startswith("</"):
            # Some chat templates write the opening tag into the prompt, so all before a lone closing tag is thinking.
            objects, thinking = objects if thinking else [], False
        elif landmark[0].startswith("<"):
            thinking = True
        elif not thinking:
            try:
                found, position = decoder.raw_decode(text, landmark.start())
                objects.append(found)
            except (ValueError, RecursionError):
                broken += 1
                if broken > _MAX_BROKEN_OBJECTS:
                    return []
    return objects
