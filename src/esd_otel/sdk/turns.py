"""Changes to metrics and baselines, made one at a time without any thread waiting for another.

The garbage collector can close a generator, and so end a run, in the middle of such a change. Waiting for a lock there
would hang the app, so a change that finds another under way leaves itself to be made next.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable

_lock = threading.Lock()
_waiting: deque[Callable[[], None]] = deque()


def in_turn(change: Callable[[], None]) -> None:
    """`change` must not raise: it may be made on behalf of another caller."""
    _waiting.append(change)
    while _waiting and _lock.acquire(blocking=False):
        try:
            while _waiting:
                _waiting.popleft()()
        finally:
            _lock.release()


def finish_before_forks() -> None:
    """A child must not inherit a half-made change, with the locks that it holds."""

    def in_child() -> None:
        _waiting.clear()
        _lock.release()

    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=in_child)
