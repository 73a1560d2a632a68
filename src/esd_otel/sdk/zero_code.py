"""Starting with no change to the app: under `esd run` and under `opentelemetry-instrument`."""

from __future__ import annotations

import logging
from collections.abc import Collection
from importlib.metadata import entry_points
from typing import Any

from opentelemetry.instrumentation.instrumentor import BaseInstrumentor

from esd_otel.sdk import engine
from esd_otel.sdk.setup import set_up
from esd_otel.sinks.log import logger


class Instrumentor(BaseInstrumentor):
    def instrumentation_dependencies(self) -> Collection[str]:
        return ()

    def _instrument(self, **kwargs: Any) -> None:
        loaded_anyway = {entry.value for entry in entry_points(group="opentelemetry_instrumentor")}
        start(kwargs.get("tracer_provider"), skip=loaded_anyway)

    def _uninstrument(self, **kwargs: Any) -> None:
        if engine.current:
            engine.current.stop()


def start(provider: Any = None, skip: Collection[str] = ()) -> None:
    if set_up(provider, {}, skip) and not logger.handlers:
        handler = logging.StreamHandler()
        # An app that sets up logging gets the records its own way.
        handler.addFilter(lambda _: len(logger.handlers) == 1 and not (logger.parent and logger.parent.hasHandlers()))
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
