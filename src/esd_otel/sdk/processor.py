"""The span processor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from prometheus_client import CollectorRegistry

from esd_otel.sdk import engine
from esd_otel.sdk.faults import Guard
from esd_otel.sdk.pipeline import Callback, Check
from esd_otel.sdk.provider import provider_of
from esd_otel.settings import Settings


class ESDSpanProcessor(SpanProcessor):
    """Assesses the runs of the TracerProvider that it is added to. The arguments are those of `instrument`."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        registry: CollectorRegistry | None = None,
        on_assessment: Callback | None = None,
        checks: Sequence[Check] | None = None,
        **overrides: Any,
    ) -> None:
        self._engine = engine.Engine(lambda: provider_of(self))
        with Guard("setup"):
            self._engine.configure(
                settings=settings, registry=registry, on_assessment=on_assessment, checks=checks, **overrides
            )

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if pipeline := self._engine.pipeline:
            with pipeline.guard("processor"):
                if self._engine is engine.current or not self._is_superseded(span):
                    self._engine.span_started(span)

    def _on_ending(self, span: Span) -> None:
        if pipeline := self._engine.pipeline:
            with pipeline.guard("processor"):
                self._engine.span_ending(span, pipeline)

    def on_end(self, span: ReadableSpan) -> None:
        if pipeline := self._engine.pipeline:
            with pipeline.guard("processor"):
                self._engine.span_ended(span, pipeline)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """A run is reported as it ends, so nothing is ever waiting."""
        return True

    def shutdown(self) -> None:
        with Guard("shutdown"):
            self._engine.stop()

    def _is_superseded(self, span: Span) -> bool:
        """An app under `esd run` may add a processor of its own, and each run must still be assessed once."""
        siblings = getattr(span._span_processor, "_span_processors", ())
        ours = [sibling for sibling in siblings if isinstance(sibling, ESDSpanProcessor)]
        return bool(ours) and ours[-1] is not self
