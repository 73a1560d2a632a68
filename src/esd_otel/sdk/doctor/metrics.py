"""Could Prometheus read the app's metrics?"""

from __future__ import annotations

import errno
import os
import socket
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from esd_otel.sdk.doctor.diagnosis import CONNECT_SECONDS, Diagnosis
from esd_otel.sdk.environment import SHARED_FOLDER
from esd_otel.settings import Settings

_MAX_PAGE_BYTES = 16 * 2**20


def examine_metrics(settings: Settings) -> Diagnosis:
    folder = os.environ.get(SHARED_FOLDER)
    if folder is not None and not Path(folder).is_dir():
        return Diagnosis("metrics", "problem", f"{SHARED_FOLDER} is not a folder, so nothing is counted.", "Create it.")
    host, port = settings.metrics_host, settings.metrics_port
    if port is None:
        fix = "Set ESD_METRICS_PORT, unless the app serves prometheus-client's registry itself."
        return Diagnosis("metrics", "note", "Metrics are kept, but not served on a port.", fix)
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) != errno.EADDRINUSE:
            fix = "Correct ESD_METRICS_HOST or ESD_METRICS_PORT."
            return Diagnosis("metrics", "problem", f"An app cannot listen on {host}:{port}: {error}.", fix)
        if not _is_held_by_an_app(host, port):
            return Diagnosis("metrics", "problem", f"Another program holds {host}:{port}.", "Change ESD_METRICS_PORT.")
        fix = "If that is another app, give this one its own ESD_METRICS_PORT."
        return Diagnosis("metrics", "ok", f"An instrumented app is serving them on {host}:{port}.", fix)
    seen = f"{host}:{port} is free for an app to serve them on."
    if host in ("127.0.0.1", "localhost", "::1"):
        fix = "If Prometheus is on another host or in another container, set ESD_METRICS_HOST=0.0.0.0"
        return Diagnosis("metrics", "ok", seen, fix)
    return Diagnosis("metrics", "ok", seen)


def _is_held_by_an_app(host: str, port: int) -> bool:
    """The doctor is often run beside the app that it examines."""
    try:
        with closing(HTTPConnection(host, port, timeout=CONNECT_SECONDS)) as connection:
            connection.request("GET", "/metrics")
            reply = connection.getresponse()
            page = reply.read(_MAX_PAGE_BYTES)
    except (OSError, HTTPException):
        return False
    if not page:
        # Workers that share a folder expose nothing until they have counted something.
        return "version=" in reply.getheader("Content-Type", "")
    return b"# TYPE esd_" in page and b'source="server"' not in page
