"""The seam through which a Gold Set replay takes over specialists and keeps runs out of production's numbers.

A replay holds the whole process, so no thread, pool or queue can lead a specialist back to live data.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, Protocol


class Replay(Protocol):
    def answer(self, name: str, function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
        """Return or raise what was recorded for this call; `arguments` are as the specialist's span records them."""


class _OutOfReach:
    def answer(self, name: str, function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
        raise RuntimeError(
            f"Specialist `{name}` was called in a process that the agent started. A replay cannot reach there, and "
            "never runs a specialist live. Use threads."
        )


# The processes that a replayed agent starts inherit this variable.
active: Replay | None = _OutOfReach() if "_ESD_REPLAYING" in os.environ else None


def take_over(replay: Replay) -> None:
    """From now on, specialists answer from `replay` and no run is reported or learnt from."""
    global active
    active = replay


def replaying() -> bool:
    """Whether this code is running in a Gold Set replay."""
    return active is not None
