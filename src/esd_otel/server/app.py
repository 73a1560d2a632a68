"""The web application, put together."""

from __future__ import annotations

from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec

from fastapi import FastAPI

from esd_otel.server import operations, web
from esd_otel.server.access import sign_in
from esd_otel.server.access.guard import Guard
from esd_otel.server.backend import Backend
from esd_otel.server.metrics import ServerMetrics
from esd_otel.server.receiver import http as otlp
from esd_otel.server.receiver.intake import Intake
from esd_otel.server.web import errors


def create_app(backend: Backend, intake: Intake, metrics: ServerMetrics) -> Guard:
    app = FastAPI(
        title="esd-otel", version=version("esd-otel"), docs_url=None, redoc_url=None, openapi_url="/api/openapi.json"
    )
    app.state.backend = backend
    app.include_router(otlp.router(intake, metrics, backend.settings.max_body_bytes))
    app.include_router(operations.router(metrics.registry))
    app.include_router(sign_in.router)
    if find_spec("esd_otel.server.curation"):
        app.include_router(import_module("esd_otel.server.curation").router)
    app.include_router(web.router)
    errors.install(app)
    return Guard(app, backend.settings, metrics)
