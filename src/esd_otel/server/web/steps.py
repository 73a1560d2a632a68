"""A run's steps in the order of a waterfall: each under its parent."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from esd_otel.model import Run, Step, StepKind
from esd_otel.traces import input_of, output_of


@dataclass(frozen=True, slots=True)
class StepDetail:
    """One span. `start_seconds` counts from the start of the run's first."""

    step_id: str
    depth: int
    kind: StepKind
    name: str
    service: str
    model: str | None
    token_count: int | None
    start_seconds: float
    seconds: float | None
    error: str | None
    input: str | None
    output: str | None


def steps_of(run: Run) -> list[StepDetail]:
    origin = min((step.span.start_ns for step in run.steps), default=0)
    return [describe(step, depth, origin) for step, depth in _nested(run.steps)]


def describe(step: Step, depth: int, origin_ns: int) -> StepDetail:
    span = step.span
    return StepDetail(
        step_id=span.span_id,
        depth=depth,
        kind=step.kind,
        name=step.name,
        service=span.service,
        model=step.model,
        token_count=step.usage.total if step.usage else None,
        start_seconds=(span.start_ns - origin_ns) / 1e9,
        seconds=None if span.end_ns is None else max(span.end_ns - span.start_ns, 0) / 1e9,
        error=span.error,
        input=input_of(span),
        output=output_of(span),
    )


def _nested(steps: Sequence[Step]) -> Iterator[tuple[Step, int]]:
    children = defaultdict(list)
    for step in steps:
        children[step.span.parent_id].append(step)
    unseen = {step.span.span_id for step in steps}
    tops = [step for step in steps if step.span.parent_id not in unseen]
    # Spans that are each other's parents are under no top, so every step is then tried as one.
    stack = [(step, 0) for step in reversed([*tops, *steps])]
    while stack:
        step, depth = stack.pop()
        if step.span.span_id in unseen:
            unseen.remove(step.span.span_id)
            yield step, depth
            stack += [(child, depth + 1) for child in reversed(children[step.span.span_id])]
