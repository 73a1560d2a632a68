"""A run's question and answer, and the request that wrote the answer."""

from __future__ import annotations

from typing import NamedTuple

from esd_otel.model import Confidence, Step
from esd_otel.traces import names
from esd_otel.traces.confidence import confidence_in, stated_confidence
from esd_otel.traces.requests import Request
from esd_otel.traces.roles import Cast
from esd_otel.traces.text import last_text, opened_output, recorded_input, visible
from esd_otel.traces.tree import Tree


class Answer(NamedTuple):
    text: str | None
    request: Request | None
    """The one that wrote it or, failing that, the coordinator's last."""
    verbatim: bool
    """The text is that request's reply, or part of it."""


def find_fronts(cast: Cast, tree: Tree) -> list[Step]:
    """Where a run's input and output may be written: its root, its graph, its coordinator's turns from the last."""
    turns = [role for role in reversed(cast.top_agents) if role.coordinates]
    graphs = [tree.steps.get(tree.parent.get(role.step.span.span_id, "")) for role in turns[:1] if role.is_node]
    root = cast.steps[0]
    inner = [] if turns and turns[0].step is root else [*graphs, *(role.step for role in turns)]
    return [root, *(step for step in inner if step and step is not root and step.kind != "other")]


def find_question(fronts: list[Step], requests: list[Request], cast: Cast) -> str | None:
    graphs = [step for step in fronts[1:2] if step.kind == "chain"]
    for step in (fronts[0], *graphs, *fronts[1:][-1:]):
        if step.kind != "llm" and (text := recorded_input(step.span)):
            return text
    own = next((request for request in requests if cast.consultant_of(request) is None), None)
    return last_text(own.messages("prompt"), "user") if own else None


def find_answer(fronts: list[Step], requests: list[Request], cast: Cast) -> Answer:
    speakers = (request for request in reversed(requests) if _may_answer(request, cast))
    last = next(speakers, None)
    said = last.said if last else None
    text = _delivered(fronts, said)
    words = (text or "").strip()
    if not words or words in (said or ""):
        return Answer(text, last, bool(words))
    # A supervisor or a critic may have the last word, and leave another's answer as it stands.
    author = next((request for request in speakers if (request.said or "").strip() == words), None)
    return Answer(text, author or last, author is not None)


def _may_answer(request: Request, cast: Cast) -> bool:
    """The coordinator may, and so may an agent that it passed the job to."""
    role = cast.consultant_of(request)
    return role is None or (role.is_agent and not role.explicit and (role.within is None or role.within.coordinates))


def _delivered(fronts: list[Step], said: str | None) -> str | None:
    state = None
    for step in fronts:
        text, is_state = opened_output(step.span) if step.kind != "llm" else (None, False)
        if is_state and said:
            return said
        if is_state and state is None:
            # The coordinator's own update says more than the whole state.
            state = text
        elif text is not None:
            return visible(text)
    return said or state


def barred_steps(answer: Answer, cast: Cast) -> set[str]:
    """The consultations that cannot vouch for the answer: the one that wrote it, and those that began after."""
    request = answer.request
    if request is None or answer.text is None:
        return set()
    author = cast.consultant_of(request) if answer.verbatim or request.said is None else None
    barred = {author.step.span.span_id} if author else set()
    if answer.verbatim:
        # Another service's clock says nothing about this one's.
        service = request.steps[0].span.service
        spans = (role.step.span for role in cast.roles)
        barred.update(span.span_id for span in spans if span.start_ns > request.end_ns and span.service == service)
    return barred


def own_confidence(fronts: list[Step], answer: Answer) -> Confidence | None:
    if answer.text is None:
        steps = (*fronts, *(answer.request.steps if answer.request else ()))
        stored = (stated_confidence(step.span.attributes.get(names.OUTPUT_CONFIDENCE)) for step in steps)
        return next(filter(None, stored), None)
    # An app often delivers one field of the model's reply, and the confidence is in another.
    whole = answer.request.said if answer.request and answer.verbatim else None
    return confidence_in(answer.text) or (confidence_in(whole) if whole and whole != answer.text else None)
