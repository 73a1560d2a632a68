"""Carries a run into threads and thread pools, where its requests would otherwise be lost and it would look cheap."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from opentelemetry import context

from esd_otel.sdk.open_runs import OpenRun

_submitting = ContextVar("esd_otel.submitting", default=False)


class _Borrowed(context.Context):
    """A context that empties when its run ends, since a thread may go on to serve other runs."""

    def __init__(self, run: OpenRun) -> None:
        super().__init__(context.get_current())
        self._run = run

    def get(self, key: str, default: Any = None) -> Any:
        return default if self._run.closed else super().get(key, default)

    def copy(self) -> dict[str, object]:
        return {} if self._run.closed else dict(self)


def carry_runs_into_threads(current_run: Callable[[], OpenRun | None]) -> None:
    """Wrap `Thread.start` and `ThreadPoolExecutor.submit`. Outside a run they behave as before."""
    start = threading.Thread.start
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @functools.wraps(start)
    def start_in_run(self: threading.Thread) -> None:
        # A pool's worker is born during one run's `submit` and then serves them all.
        if self.ident is None and not _submitting.get() and (run := current_run()) is not None:
            _run_once_in(_Borrowed(run), self)
        start(self)

    @functools.wraps(submit)
    def submit_in_run(self: ThreadPoolExecutor, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        # A pool of interpreters is a thread pool too, but must pickle its work.
        if (run := current_run()) is None or type(self).__name__ == "InterpreterPoolExecutor":
            return submit(self, function, *args, **kwargs)
        token = _submitting.set(True)
        try:
            return submit(self, _call_in, _Borrowed(run), function, *args, **kwargs)
        finally:
            _submitting.reset(token)

    threading.Thread.start = start_in_run  # type: ignore[method-assign]
    ThreadPoolExecutor.submit = submit_in_run  # type: ignore[method-assign,assignment]


def _run_once_in(borrowed: _Borrowed, thread: threading.Thread) -> None:
    run = thread.run

    def run_in_context() -> None:
        # Left in place, this would tie the thread to itself and keep it from being freed.
        vars(thread).pop("run", None)
        _call_in(borrowed, run)

    vars(thread)["run"] = run_in_context


def _call_in(borrowed: _Borrowed, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    token = context.attach(borrowed)
    try:
        return function(*args, **kwargs)
    finally:
        context.detach(token)
