"""How a route reaches the store and the settings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from esd_otel.server.store import Store
from esd_otel.settings import Settings


@dataclass(frozen=True)
class Backend:
    settings: Settings
    store: Store


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


BackendDep = Annotated[Backend, Depends(_backend)]
