"""From nominations to the Gold Set: the curator's pages and API."""

from fastapi import APIRouter

from esd_otel.server.curation import api, pages

router = APIRouter()
router.include_router(api.router)
router.include_router(pages.router)
