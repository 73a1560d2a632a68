"""Starting and stopping the whole server."""

from __future__ import annotations

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import uvicorn

from esd_otel.server.app import create_app
from esd_otel.server.backend import Backend
from esd_otel.server.store import Store
from esd_otel.settings import Settings


@dataclass(frozen=True)
class Server:
    url: str
    store: Store


@contextmanager
def running(settings: Settings) -> Iterator[Server]:
    """Serve on background threads for the length of the block. Port 0 takes any free one."""
    store = Store(settings.database)
    listener = socket.create_server((settings.host, settings.port))
    http = uvicorn.Server(uvicorn.Config(create_app(Backend(settings, store)), log_config=None))
    thread = threading.Thread(target=http.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield Server(f"http://{settings.host}:{listener.getsockname()[1]}", store)
    finally:
        http.should_exit = True
        thread.join()
        store.close()
