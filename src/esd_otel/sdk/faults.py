"""How trouble is reported inside an app: once in the log, each time in a counter, and never as an exception."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from types import TracebackType

logger = logging.getLogger("esd_otel")

_said: set[str] = set()


def say_once(message: str, *, topic: str | None = None, error: BaseException | None = None) -> None:
    """Give a `topic` where the message varies, so that what is remembered stays small."""
    if (topic or message) not in _said:
        _said.add(topic or message)
        with suppress(Exception):
            logger.warning("esd-otel: %s", message, exc_info=error)


class Guard:
    """A `with` block whose failure stays out of the app."""

    __slots__ = ("_count", "_where")

    def __init__(self, where: str, count: Callable[[str], None] | None = None) -> None:
        self._where = where
        self._count = count

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if not isinstance(error, Exception):
            return False
        self.report(error)
        return True

    def report(self, error: Exception) -> None:
        say_once(
            f"{type(error).__name__} in {self._where}; the app is unaffected. Repeats are only counted, in "
            f'esd_errors_total{{where="{self._where}"}}.',
            error=error,
        )
        if self._count:
            with suppress(Exception):
                self._count(self._where)
