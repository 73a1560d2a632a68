"""Jobs that repeat, each on a thread, and outlive any failure."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from esd_otel.server.store.database import UNAVAILABLE, cause
from esd_otel.sinks.prometheus import Metrics

logger = logging.getLogger(__name__)

_PAUSE_AFTER_FAILURE_SECONDS = 2
_GRACE_SECONDS = 3


class Job(NamedTuple):
    """`step` runs again at once while it returns True, and otherwise after `idle_seconds`."""

    name: str
    step: Callable[[], bool]
    idle_seconds: float


@contextmanager
def repeating(jobs: Sequence[Job], metrics: Metrics) -> Iterator[None]:
    stopping = threading.Event()
    threads = [
        threading.Thread(target=_repeat, args=(job, stopping, metrics), name=f"esd-{job.name}", daemon=True)
        for job in jobs
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        # A step cut short loses nothing, since what it writes is one transaction.
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))


def _repeat(job: Job, stopping: threading.Event, metrics: Metrics) -> None:
    pause = 0.0
    while not stopping.wait(pause):
        pause = _PAUSE_AFTER_FAILURE_SECONDS
        try:
            pause = 0 if job.step() else job.idle_seconds
        except UNAVAILABLE as error:
            metrics.error("store")
            logger.warning("The %s job waits for the database: %s", job.name, cause(error))
        except Exception:
            metrics.error(job.name)
            logger.exception("The %s job failed, and will be tried again", job.name)
