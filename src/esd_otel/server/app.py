"""The web application, put together."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec

from fastapi import FastAPI

from esd_otel.server.backend import Backend


def create_app(backend: Backend) -> FastAPI:
    app = FastAPI(title="esd-otel", docs_url=None, redoc_url=None, openapi_url="/api/openapi.json")
    app.state.backend = backend
    for name in ("curation", "web"):
        if find_spec(f"esd_otel.server.{name}"):
            app.include_router(import_module(f"esd_otel.server.{name}").router)
    if find_spec("esd_otel.server.web") and find_spec("esd_otel.server.web.errors"):
        import_module("esd_otel.server.web.errors").install(app)
    return app
