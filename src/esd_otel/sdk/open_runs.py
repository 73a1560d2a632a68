"""The spans of unfinished runs, bounded in count, size and age."""

from __future__ import annotations

import threading
import time
from collections import OrderedDict
from collections.abc import Callable

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext

from esd_otel.model import Span
from esd_otel.sdk.spans import read_span, text_limit
from esd_otel.settings import Settings
from esd_otel.traces import names, truncated

MAX_HELD_CHARS = 256_000_000
"""Text in all open runs together."""
REMEMBERED_TRACES = 10_000
_MAX_ANCESTORS = 1_000

Key = tuple[int, int]


def key_of(ids: SpanContext) -> Key:
    return ids.trace_id, ids.span_id


def is_marked(span: Span | ReadableSpan) -> bool:
    """Whether the app has called this span a recommendation."""
    attributes = span.attributes or {}
    return names.WORKFLOW in attributes or names.RECOMMENDATION_ID in attributes


def is_block(span: ReadableSpan) -> bool:
    """Whether it is the span of a `recommendation` block."""
    scope = span.instrumentation_scope
    return scope is not None and scope.name == names.SCOPE and names.SPECIALIST not in (span.attributes or {})


class OpenRun:
    """The spans under one root. Whether they amount to a run is known only at the end."""

    def __init__(self, root: ReadableSpan, outer: OpenRun | None) -> None:
        self.root = root
        self.key = key_of(root.context)
        self.outer = outer
        self.inner: set[OpenRun] = set()
        self.live: dict[Key, ReadableSpan] = {}
        self.ended: dict[Key, Span] = {}
        self.chars = 0
        self.opened_at = time.monotonic()
        self.closed = False
        self.partial = False
        """Some of its spans are not here."""
        self.overflowed_ns = 0
        """When it last had to turn a span away."""
        self.is_work = False
        self.nested: set[Key] = set()
        """The spans passed on by recommendations that ended inside it."""
        self.leftover = False
        """Its root belongs to a run that is over or full, so its shape alone does not make it another."""

    @property
    def size(self) -> int:
        return len(self.live) + len(self.ended)


class OpenRuns:
    def __init__(self, settings: Settings, on_drop: Callable[[str, OpenRun], None]) -> None:
        self.settings = settings
        self._on_drop = on_drop
        # The garbage collector can end a span, by closing a generator, on a thread that is already in here.
        self._lock = threading.RLock()
        self._runs: OrderedDict[OpenRun, None] = OrderedDict()
        self._run_of: dict[Key, OpenRun] = {}
        self._finished_traces: OrderedDict[int, None] = OrderedDict()
        self._chars = 0

    def find(self, ids: SpanContext) -> OpenRun | None:
        return self._run_of.get(key_of(ids))

    def start(self, span: ReadableSpan) -> None:
        key, parent = key_of(span.context), span.parent
        with self._lock:
            run = self._run_of.get(key_of(parent)) if parent else None
            if run is None:
                run = self._open(span, None)
                run.leftover = parent is not None and not parent.is_remote and key[0] in self._finished_traces
            elif self._starts_a_run(span):
                run = self._open(span, run)
            elif run.size >= self.settings.max_spans_per_run:
                self._on_drop("max_spans_per_run", run)
                run.partial, run.overflowed_ns = True, span.start_time or 0
                run = self._open(span, None)
                run.leftover = True
            run.live[key] = span
            self._run_of[key] = run

    def end(self, span: ReadableSpan) -> OpenRun | None:
        """The run that the span is in, unless it is in none or has been ended before."""
        key = key_of(span.context)
        with self._lock:
            run = self._run_of.get(key)
            if run is None or key not in run.live:
                return None
            if key != run.key and self._starts_a_run(span):
                run = self._split(run, key)
            copy, chars = self._copy(span)
            run.ended[key] = copy
            del run.live[key]
            run.chars += chars
            self._chars += chars
            while self._chars > MAX_HELD_CHARS:
                self._drop(max(self._runs, key=lambda held: held.chars), "max_held_chars")
            return None if run.closed else run

    def spans(self, run: OpenRun) -> tuple[list[Span], bool]:
        """Its spans as they stand, with those of the recommendations open inside it, and whether that is all."""
        spans: list[Span] = []
        whole = not run.closed
        with self._lock:
            parts = [run]
            for part in parts:
                parts.extend(part.inner)
                spans.extend(part.ended.values())
                spans.extend(self._copy(span)[0] for span in list(part.live.values()))
                whole = whole and not part.partial
        return spans, whole

    def close(self, run: OpenRun, *, was_run: bool) -> bool:
        """Let its spans go, or pass them to the recommendation around it. True for the first caller only."""
        with self._lock:
            if run.closed:
                return False
            outer = run.outer
            if was_run:
                self._remember(run.key[0])
            if outer is not None and self._has_room(outer, run):
                keys = [*run.live, *run.ended]
                self._move(run, outer, keys)
                outer.nested.update(keys)
                outer.partial |= run.partial
                outer.chars += run.chars
                run.chars = 0
            elif outer is not None:
                outer.partial = True
                outer.overflowed_ns = time.time_ns() if self._enclosing(run.root) else outer.overflowed_ns
            self._release(run)
            return True

    def forget_after_fork(self) -> None:
        """The parent goes on with its runs. What the child adds to them is a fragment, not a run."""
        self._lock = threading.RLock()
        for run in self._runs:
            run.closed = True
            self._remember(run.key[0])
        self._runs, self._run_of, self._chars = OrderedDict(), {}, 0

    def _open(self, root: ReadableSpan, outer: OpenRun | None) -> OpenRun:
        expired = time.monotonic() - self.settings.max_run_age_seconds
        while self._runs:
            oldest = next(iter(self._runs))
            if oldest.opened_at < expired:
                self._drop(oldest, "max_run_age_seconds")
            elif len(self._runs) >= self.settings.max_open_runs:
                self._drop(oldest, "max_open_runs")
            else:
                break
        return self._add(root, None if outer is None or outer.closed else outer)

    def _add(self, root: ReadableSpan, outer: OpenRun | None) -> OpenRun:
        run = OpenRun(root, outer)
        self._runs[run] = None
        if outer is not None:
            outer.inner.add(run)
        return run

    def _split(self, outer: OpenRun, key: Key) -> OpenRun:
        """Give a span that was marked after it started a run of its own."""
        children: dict[int, list[Key]] = {}
        for child, span in [*outer.live.items(), *outer.ended.items()]:
            children.setdefault(_parent_id(span), []).append(child)
        keys = [key]
        for _, span_id in keys:
            keys.extend(children.pop(span_id, ()))
        run = self._add(outer.live[key], outer)
        self._move(outer, run, keys)
        run.chars = sum(_chars(copy) for copy in run.ended.values())
        outer.chars -= run.chars
        run.partial = outer.overflowed_ns >= (run.root.start_time or 0)
        return run

    def _move(self, source: OpenRun, target: OpenRun, keys: list[Key]) -> None:
        for key in keys:
            self._run_of[key] = target
            if key in source.live:
                target.live[key] = source.live.pop(key)
            else:
                target.ended[key] = source.ended.pop(key)
        for inner in list(source.inner):
            if inner is not target and inner.root.parent and self.find(inner.root.parent) is target:
                source.inner.remove(inner)
                target.inner.add(inner)
                inner.outer = target

    def _has_room(self, outer: OpenRun, run: OpenRun) -> bool:
        # A span that the app has not marked may stay open all day, with any number of recommendations under it.
        size, limit = outer.size + run.size, self.settings.max_spans_per_run
        return size <= limit // 10 or (size <= limit and self._enclosing(run.root) is not None)

    def _starts_a_run(self, span: ReadableSpan) -> bool:
        """Baggage processors copy a root's attributes onto every span below it."""
        if not is_marked(span):
            return False
        if is_block(span):
            return True
        outer = self._enclosing(span)
        mine, theirs = span.attributes or {}, (outer.attributes or {}) if outer else {}
        return any(mine.get(key) not in (None, theirs.get(key)) for key in (names.WORKFLOW, names.RECOMMENDATION_ID))

    def _enclosing(self, span: ReadableSpan) -> Span | ReadableSpan | None:
        """The nearest marked span above this one."""
        key = span.context.trace_id, span.parent.span_id if span.parent else 0
        # An app that reseeds `random` can give a span the id of its own ancestor.
        for _ in range(_MAX_ANCESTORS):
            if (holder := self._run_of.get(key)) is None:
                break
            above = holder.live.get(key) or holder.ended[key]
            if is_marked(above):
                return above
            key = key[0], _parent_id(above)
        return None

    def _drop(self, run: OpenRun, reason: str) -> None:
        self._on_drop(reason, run)
        self._remember(run.key[0])
        if run.outer is not None:
            run.outer.partial = True
        self._release(run)

    def _release(self, run: OpenRun) -> None:
        run.closed = True
        del self._runs[run]
        self._chars -= run.chars
        for key in (*run.live, *run.ended):
            self._run_of.pop(key, None)
        for inner in run.inner:
            inner.outer = None
        if run.outer is not None:
            run.outer.inner.discard(run)
        run.outer, run.inner, run.nested, run.live, run.ended = None, set(), set(), {}, {}

    def _remember(self, trace_id: int) -> None:
        self._finished_traces[trace_id] = None
        self._finished_traces.move_to_end(trace_id)
        if len(self._finished_traces) > REMEMBERED_TRACES:
            self._finished_traces.popitem(last=False)

    def _copy(self, span: ReadableSpan) -> tuple[Span, int]:
        copy = read_span(span)
        chars, limit = _chars(copy), text_limit(span, self.settings.max_text_chars)
        if chars > limit or copy.events:
            copy = truncated(copy, limit)
            chars = _chars(copy)
        return copy, chars


def _parent_id(span: Span | ReadableSpan) -> int:
    if isinstance(span, Span):
        return int(span.parent_id or "0", 16)
    return span.parent.span_id if span.parent else 0


def _chars(span: Span) -> int:
    return sum([len(value) for value in span.attributes.values() if type(value) is str])
