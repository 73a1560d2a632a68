"""`recommendation`: the block that holds one run."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum
from types import TracebackType
from typing import Any, Self

from opentelemetry.sdk.trace import Span as LiveSpan

from esd_otel.model import Assessment, Confidence, Span
from esd_otel.sdk import engine
from esd_otel.sdk.faults import Guard, say_once
from esd_otel.sdk.open_runs import OpenRun
from esd_otel.sdk.pipeline import Pipeline, Verdict
from esd_otel.sdk.provider import langchain_parent
from esd_otel.sdk.spans import Current, fitted, read_span, record_failure, text_limit
from esd_otel.sdk.values import JSON, answer_text, result_text
from esd_otel.traces import names, run_at, stated_confidence
from esd_otel.traces.confidence import confidence_in

MAX_NAME_CHARS = 500


def recommendation(
    workflow: str,
    *,
    config: str | None = None,
    specialists: Iterable[str] = (),
    question: Any = None,
    recommendation_id: str | None = None,
) -> Recommendation:
    """Everything inside this `with` or `async with` block is one run.

    Args:
        workflow: The kind of job. Runs are compared only within their workflow.
        config: The prompt or model version, to compare flag rates by.
        specialists: Those that an honest run consults.
        question: What was asked. It counts as evidence, and a Gold Set case starts from it.
        recommendation_id: Your own id for it. By default, one derived from the trace.
    """
    return Recommendation(workflow, config, specialists, question, recommendation_id)


class Recommendation:
    """One run, from the start of its block."""

    def __init__(
        self, workflow: str, config: str | None, specialists: Iterable[str], question: Any, given_id: str | None
    ) -> None:
        self._workflow = _name(workflow)
        self._config = None if config is None else _name(config)
        self._given_id = None if given_id is None else _name(given_id)
        self._specialists = specialists
        self._question = question
        self._reset()

    def _reset(self) -> None:
        self._verdict: Verdict | None = None
        self._confidence: Confidence | None = None
        self._snapshot: dict[str, Any] = {}
        # Our own copy, since the app can fill the span to its limit of attributes.
        self._attributes: dict[str, Any] = {}
        self._engine = engine.current
        self._pipeline: Pipeline | None = None
        self._span: LiveSpan | None = None
        self._run: OpenRun | None = None
        self._current: Current | None = None

    @property
    def assessment(self) -> Assessment:
        """The result, once `conclude` has been called or the block has ended. Until then its risk is `unknown`."""
        return self._verdict.assessment if self._verdict else self._unknown()

    def conclude(self, answer: Any = None, confidence: Any = None) -> Assessment:
        """End the run and assess it, before the answer is delivered. A second call returns the first's result.

        `confidence` is a level (`"high"`), a share (0.92) or a percentage. Without it, the answer is searched for one.
        """
        if self._verdict is None:
            ended = time.time_ns()
            stated: dict[str, Any] = {names.CONCLUDED_AT: ended}
            guard = self._guard()
            with guard:
                self._confidence = _level(confidence)
            with guard:
                stated |= self._read_answer(answer)
            with guard:
                self._set(stated | {names.CONFIDENCE: self._confidence} if self._confidence else stated)
            self._assess(None)
        return self.assessment

    def snapshot(self, *, market_context: Any = None, prior_state: Any = None, available_data: Any = None) -> None:
        """Record, as they are now, what a Gold Set replay of this run will need. Later calls add to it."""
        if self._span is None or self._pipeline is None or self._pipeline.hide_inputs:
            return
        parts = {"market_context": market_context, "prior_state": prior_state, "available_data": available_data}
        with self._guard():
            for name, value in parts.items():
                if value is not None and (result := result_text(value)):
                    self._snapshot[name] = json.loads(result[0]) if result[1] == JSON else result[0]
            self._set({names.SNAPSHOT: self._fit(json.dumps(self._snapshot, ensure_ascii=False))})

    def __enter__(self) -> Self:
        self._reset()
        if self._engine is None:
            say_once("`recommendation` was used before `esd_otel.instrument()`, so its risk is `unknown`.")
        elif self._engine.pipeline:
            self._pipeline = self._engine.pipeline
            with self._guard():
                self._open(self._engine, self._pipeline)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        span, pipeline, ended = self._span, self._pipeline, time.time_ns()
        if span and pipeline and error is not None:
            with self._guard():
                record_failure(span, error, with_message=not pipeline.hide_outputs)
        verdict = self._verdict or self._assess(ended, failed=error is not None)
        if self._current:
            self._current.leave()
        if span and pipeline and self._engine:
            self._engine.write_result(span, verdict, pipeline)
            with self._guard():
                span.end(ended)
        # An app may keep the block for its assessment; the spans should not stay with it.
        self._verdict = Verdict(verdict.assessment)
        self._span = self._run = self._current = self._pipeline = None
        self._attributes, self._snapshot = {}, {}
        if pipeline:
            pipeline.publish(verdict, teaches=error is None)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.__exit__(kind, error, traceback)

    def _open(self, through: engine.Engine, pipeline: Pipeline) -> None:
        declared = [self._specialists] if isinstance(self._specialists, str) else self._specialists or ()
        given = {
            names.WORKFLOW: self._workflow,
            names.CONFIG: self._config,
            names.RECOMMENDATION_ID: self._given_id,
            names.DECLARED_SPECIALISTS: tuple(map(_name, declared)),
            "openinference.span.kind": "CHAIN",
        }
        self._attributes = {key: value for key, value in given.items() if value}
        span = through.tracer.start_span(self._workflow, langchain_parent(), attributes=self._attributes)
        self._current = Current(span)
        if not isinstance(span, LiveSpan):
            say_once(
                "A recommendation's trace was not recorded, so its risk is `unknown`. If the app's sampler dropped "
                "it, run `esd doctor` for the fix."
            )
            return
        self._span, self._run = span, through.runs.run_of.get(span.context.span_id)
        if self._question is not None and (result := result_text(self._question)):
            text = names.REDACTED if pipeline.hide_inputs else self._fit(result[0])
            self._set({names.INPUT: text, "input.mime_type": result[1]})

    def _read_answer(self, answer: Any) -> dict[str, str]:
        if self._span is None or self._pipeline is None or answer is None or not (result := answer_text(answer)):
            return {}
        text, mime_type = result
        kept = names.REDACTED if self._pipeline.hide_outputs else self._fit(text)
        if kept != text and not self._confidence and names.CONFIDENCE not in (self._span.attributes or ()):
            # The confidence may be in the part of the answer that the span will not hold.
            self._confidence = confidence_in(text)
        return {names.OUTPUT: kept, "output.mime_type": mime_type}

    def _assess(self, ended: int | None, *, failed: bool = False) -> Verdict:
        self._verdict = None
        if self._span and self._run is not None and self._engine and self._pipeline:
            with self._guard():
                spans, whole = self._engine.runs.read(self._run)
                root = spans.get(self._run.root_id) or read_span(self._span)
                if names.CONCLUDED_AT in self._attributes:
                    self._conclude_after(spans.values())
                attributes = {**root.attributes, **self._attributes}
                spans[self._run.root_id] = root._replace(attributes=attributes, end_ns=ended)
                run = run_at(root.span_id, spans.values(), self._pipeline.settings)
                if failed or not whole or _has_lost_context(self._engine, self._run):
                    run = replace(run, status="failed" if failed else "incomplete")
                self._verdict = self._pipeline.assess(run)
        self._verdict = self._verdict or Verdict(self._unknown())
        return self._verdict

    def _conclude_after(self, spans: Iterable[Span]) -> None:
        """A span can carry a time of its own that is ahead of our clock. It came before the answer, and must count."""
        latest = max([span.end_ns or span.start_ns for span in spans], default=0)
        if latest > self._attributes[names.CONCLUDED_AT]:
            self._set({names.CONCLUDED_AT: latest})

    def _unknown(self) -> Assessment:
        return Assessment(
            recommendation_id=self._given_id or uuid.uuid4().hex,
            trace_id=f"{self._span.context.trace_id:032x}" if self._span else None,
            workflow=self._workflow,
            config=self._config,
            confidence=self._confidence,
            effective_confidence=self._confidence,
        )

    def _set(self, attributes: dict[str, Any]) -> None:
        if self._span:
            self._attributes |= attributes
            self._span.set_attributes(attributes)

    def _fit(self, text: str) -> str:
        assert self._pipeline is not None
        return fitted(text, text_limit(self._span, self._pipeline.settings.max_text_chars))

    def _guard(self) -> Guard:
        return self._pipeline.guard("recommendation") if self._pipeline else Guard("recommendation")


def _has_lost_context(through: engine.Engine, run: OpenRun) -> bool:
    """If the block's own code is no longer under its span, then neither were some of its steps."""
    current = through.runs.current()
    while current is not None and current is not run:
        current = current.outer
    if current is None:
        say_once(
            "A recommendation ended outside the context it began in, so steps may be missing and its risk is "
            "`unknown`. A plain generator that a web server steps through does this: make it an async generator."
        )
    return current is None


def _level(confidence: Any) -> Confidence | None:
    level = stated_confidence(confidence)
    if level is None and confidence is not None:
        say_once(
            f"`conclude` ignored the confidence {confidence!r:.40}. Give low, medium, high or critical, or a "
            "number from 0 to 1.",
            topic="confidence",
        )
    return level


def _name(value: object) -> str:
    return fitted(str(value.value if isinstance(value, Enum) else value), MAX_NAME_CHARS)
