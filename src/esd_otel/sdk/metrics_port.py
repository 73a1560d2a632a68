"""Serves the metrics on a port, from whichever of an app's processes can hold it."""

from __future__ import annotations

import errno
import os
import threading
from wsgiref.simple_server import WSGIServer

from prometheus_client import CollectorRegistry, multiprocess, start_http_server

from esd_otel.sdk.environment import SHARED_FOLDER
from esd_otel.sdk.faults import say_once

RETRY_SECONDS = 1


class MetricsPort:
    def __init__(self, host: str, port: int, registry: CollectorRegistry) -> None:
        self.wanted = host, port, registry
        self._server: WSGIServer | None = None
        self._stopped = threading.Event()

    def start(self) -> None:
        if not self._bind():
            threading.Thread(target=self._wait_for_port, name="esd-otel metrics port", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def forget_after_fork(self) -> None:
        """A child that kept the socket would hold the port, unanswered, after its parent had gone."""
        self._stopped = threading.Event()
        if self._server:
            self._server.socket.close()
            self._server = None

    def _wait_for_port(self) -> None:
        """The worker that holds the port may be recycled, and then another must take over."""
        while not self._stopped.wait(RETRY_SECONDS) and not self._bind():
            pass

    def _bind(self) -> bool:
        host, port, registry = self.wanted
        shared = bool(os.environ.get(SHARED_FOLDER))
        try:
            if shared:
                registry = CollectorRegistry()
                multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
            self._server, _ = start_http_server(port, host, registry)
        except (OSError, ValueError) as error:
            if not (shared and getattr(error, "errno", None) == errno.EADDRINUSE):
                say_once(
                    f"This process cannot serve its metrics on {host}:{port} ({error}) and will keep trying. Choose "
                    f"another ESD_METRICS_PORT or, if the app has several workers, set {SHARED_FOLDER} to an empty "
                    "folder."
                )
        return self._server is not None
