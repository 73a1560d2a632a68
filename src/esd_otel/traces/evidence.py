"""The texts that a run's answer may rest on."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Collection
from typing import Literal

from esd_otel.model import Consultation, Evidence
from esd_otel.traces import names
from esd_otel.traces.answers import Answer
from esd_otel.traces.requests import Request
from esd_otel.traces.roles import Cast
from esd_otel.traces.text import is_redacted, is_truncated, last_text, recorded_output

# A prompt is searched for this many of the coordinator's latest utterances, which keeps a long run linear.
_RECALLED = 8
_MIN_ECHO_CHARS = 20
_MAX_BRIEF_MESSAGES = 32
"""A longer prompt is a conversation under way, not one that hands a specialist its job."""
_QUOTES = re.compile("[\"'\n]")
_PROMPT_KEYS = ("input.value", "gen_ai.input.messages")


class Dossier:
    """Collects each text once, and notes whether any is known to be incomplete."""

    def __init__(self) -> None:
        self.evidence: list[Evidence] = []
        self.partial = False
        self._seen: set[str] = set()

    def add(
        self, name: str, origin: Literal["specialist", "tool", "retriever", "input", "prompt"], step_id: str, text: str
    ) -> None:
        if text and text not in self._seen:
            self._seen.add(text)
            self.partial = self.partial or is_redacted(text) or is_truncated(text)
            if text != names.REDACTED:
                self.evidence.append(Evidence(name, origin, step_id, text))

    def add_consultations(self, consultations: list[Consultation], cast: Cast, barred: Collection[str]) -> None:
        """`barred` are the steps that cannot vouch for the answer: the one that wrote it, and those after."""
        roles = {role.step.span.span_id: role for role in cast.roles}
        for item in consultations:
            role = roles.get(item.step_id)
            if item.step_id not in barred:
                self.add(item.name, item.kind, item.step_id, item.output or item.error or "")
            # A framework's agent may end its turn without a word; a tool or a function always returns something.
            returns = role is None or role.explicit or not role.is_agent
            if item.redacted or (item.output is None and item.error is None and returns):
                self.partial = True
            if role and role.explicit and role.within and role.within.step.kind == "tool":
                tool = role.within.step
                self.add(tool.name, "tool", tool.span.span_id, recorded_output(tool.span) or "")

    def add_prompts(self, requests: list[Request], cast: Cast, answer: Answer) -> None:
        """What prompts supplied, less the coordinator's own words coming back to it or passed on to others."""
        answering = answer.request
        coordinator_prompt = last_text(answering.messages("prompt"), "system") if answering else None
        said: deque[str] = deque(maxlen=_RECALLED)
        delegated: deque[str] = deque(maxlen=_RECALLED)
        read: set[str] = set()
        for request in requests:
            if answering and answer.verbatim and request.start_ns > answering.end_ns:
                break
            prompt = request.messages("prompt")
            own = request is answering or cast.consultant_of(request) is None
            self.partial = self.partial or (own and _prompt_was_cut(request))
            for message in prompt:
                text = message.text
                if message.role == "assistant" or (message.role == "user" and not own) or text in read:
                    continue
                read.add(text)
                if message.role == "tool":
                    self.add("tool result", "tool", request.step_id, text)
                elif len(prompt) > _MAX_BRIEF_MESSAGES or not any(text in arguments for arguments in delegated):
                    self.add(f"{message.role} prompt", "prompt", request.step_id, _without_echoes(text, said))
            # With no agent spans, only its system prompt tells the coordinator from a specialist.
            if own and request is not answering and last_text(prompt, "system") == coordinator_prompt:
                reply = request.messages("reply")
                said.extend(message.text for message in reply if len(message.text) >= _MIN_ECHO_CHARS)
                delegated.extend(call.arguments for call in request.calls if call.arguments)


def _without_echoes(text: str, said: Collection[str]) -> str:
    for words in said:
        text = text.replace(words, "")
    if said and text.startswith("Observation:"):
        # What the coordinator's own code printed, if it was a literal in that code.
        literals = {part for words in said for part in _QUOTES.split(words) if len(part) >= _MIN_ECHO_CHARS}
        return "\n".join(line for line in text.split("\n") if line not in literals)
    return text


def _prompt_was_cut(request: Request) -> bool:
    span = request.steps[0].span
    whole = [text for key in _PROMPT_KEYS if isinstance(text := span.attributes.get(key), str)]
    if span.dropped_attributes and not whole:
        return True
    lost = span.dropped_attributes or not request.messages("prompt")
    return bool(lost) and any(text == names.REDACTED or is_truncated(text) for text in whole)
