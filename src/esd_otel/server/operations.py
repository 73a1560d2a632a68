"""Routes for programs: the load balancer, Prometheus, and apps that follow our baselines."""

from __future__ import annotations

from fastapi import APIRouter, Request, Response
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder
from sqlalchemy import select

from esd_otel.server.backend import BackendDep
from esd_otel.server.store import baselines
from esd_otel.server.store.database import UNAVAILABLE
from esd_otel.server.store.schema import traces


def router(registry: CollectorRegistry) -> APIRouter:
    routes = APIRouter(tags=["Operations"])

    @routes.head("/healthz", include_in_schema=False)
    @routes.get("/healthz", summary="Whether the database answers")
    def health(backend: BackendDep, response: Response) -> dict[str, str]:
        try:
            with backend.store.read() as connection:
                connection.execute(select(traces.c.trace_id).limit(1)).all()
        except UNAVAILABLE:
            response.status_code = 503
            return {"status": "database unavailable"}
        return {"status": "ok"}

    @routes.get("/metrics", summary="Prometheus metrics", response_class=Response)
    def metrics(request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(registry), media_type=content_type)

    @routes.get("/api/baselines", summary="Every baseline, as a baseline file")
    def baseline_file(backend: BackendDep) -> Response:
        with backend.store.read() as connection:
            return Response(baselines.load(connection).to_json(), media_type="application/json")

    return routes
