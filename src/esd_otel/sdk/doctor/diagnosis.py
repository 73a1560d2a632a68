"""What the doctor says of one topic."""

from __future__ import annotations

from typing import Literal, NamedTuple

CONNECT_SECONDS = 3


class Diagnosis(NamedTuple):
    topic: str
    state: Literal["ok", "note", "problem"]
    seen: str
    fix: str | None = None
