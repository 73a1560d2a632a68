"""The pages and the JSON API."""

from __future__ import annotations

from fastapi import APIRouter

from esd_otel.server.web import assets

router = APIRouter()
router.include_router(assets.router)
