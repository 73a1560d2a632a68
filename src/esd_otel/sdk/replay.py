"""The seam through which a Gold Set replay takes over specialists and keeps runs out of production's numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any, Protocol


class Replay(Protocol):
    def answer(self, name: str, function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
        """Return or raise what was recorded for this call; `arguments` are as the specialist's span records them."""


active_replay: ContextVar[Replay | None] = ContextVar("esd_otel.replay", default=None)


def replaying() -> bool:
    """Whether this code is running in a Gold Set replay."""
    return active_replay.get() is not None
