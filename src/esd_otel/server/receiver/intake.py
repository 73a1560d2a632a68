"""What both transports do with a request."""

from __future__ import annotations

import json
import logging

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from sqlalchemy.exc import SQLAlchemyError

from esd_otel.errors import InputError
from esd_otel.model import Span
from esd_otel.server.metrics import ServerMetrics
from esd_otel.server.store import Store, spans
from esd_otel.server.store.columns import MAX_LABEL_CHARS
from esd_otel.server.store.database import cause
from esd_otel.settings import Settings
from esd_otel.sinks.attributes import without_quotes
from esd_otel.text import encodable
from esd_otel.traces import otlp, truncated, without_text

logger = logging.getLogger(__name__)

CONCURRENCY = 4
# The SDKs' exporters give up on a batch after 10 s, so this leaves them several tries.
RETRY_AFTER_SECONDS = 2
RETRYABLE = (429, 503)


class RefusedError(Exception):
    """Nothing of a request was stored. `status` says why, in HTTP's terms."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = encodable(message)


class Intake:
    def __init__(self, store: Store, settings: Settings, metrics: ServerMetrics) -> None:
        self._store, self._settings, self._metrics = store, settings, metrics

    def receive(self, body: bytes, *, as_json: bool = False) -> ExportTraceServiceResponse:
        """Store a request's spans, or raise `RefusedError`."""
        try:
            self._check_backlog()
            return self._store_spans(_decode(body, as_json))
        except InputError as error:
            raise RefusedError(400, str(error)) from None
        except SQLAlchemyError as error:
            self._metrics.error("store")
            logger.warning("Spans were refused, because the database is unavailable: %s", cause(error))
            raise RefusedError(503, "The database is down or full. Send this again later.") from None

    def _check_backlog(self) -> None:
        with self._store.read() as connection:
            if spans.backlog(connection, self._settings) >= self._settings.max_pending_traces:
                raise RefusedError(429, "Traces arrive faster than they are assessed. Send this again later.")

    def _store_spans(self, decoded: otlp.Decoded) -> ExportTraceServiceResponse:
        settings = self._settings
        storable = []
        for span in decoded.spans:
            try:
                storable.append(_as_stored(span, settings))
            except Exception:
                # A 500 would make the sender drop every other span of the request too.
                logger.exception("A span of trace %s could not be read", span.trace_id)
                decoded.rejected.append("a span could not be read; the server's log has the cause")
        batches = spans.to_batches(storable)
        with self._store.transaction() as connection:
            kept, dropped = spans.add(connection, batches, settings)
        self._metrics.spans_received.inc(kept)
        self._metrics.dropped("invalid_span", len(decoded.rejected))
        self._metrics.dropped("span_limit", dropped)

        reasons = list(dict.fromkeys(decoded.rejected))[:3]
        if dropped:
            megabytes = spans.MAX_TRACE_BYTES // 2**20
            reasons.append(f"a trace is past {settings.max_spans_per_run:,} spans or {megabytes} MiB")
        response = ExportTraceServiceResponse()
        if reasons:
            response.partial_success.rejected_spans = len(decoded.rejected) + dropped
            response.partial_success.error_message = encodable("; ".join(reasons))
        return response


def _decode(body: bytes, as_json: bool) -> otlp.Decoded:
    try:
        request = json.loads(body) if as_json else ExportTraceServiceRequest.FromString(body)
    except (ValueError, RecursionError, DecodeError) as error:
        raise InputError(f"The body is not OTLP {'JSON' if as_json else 'protobuf'}: {error}") from None
    return otlp.from_json(request) if as_json else otlp.from_protobuf(request)


def _as_stored(span: Span, settings: Settings) -> Span:
    if not settings.store_text:
        span = without_text(span)
        span = span._replace(attributes=without_quotes(span.attributes))
    # A request states these once, and each of its spans is stored with a copy.
    if len(span.scope) + len(span.service) > MAX_LABEL_CHARS:
        span = span._replace(scope=span.scope[:MAX_LABEL_CHARS], service=span.service[:MAX_LABEL_CHARS])
    return truncated(span, settings.max_text_chars)
