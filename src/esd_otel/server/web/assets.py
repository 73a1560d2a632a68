"""The stylesheets, script and icon."""

from __future__ import annotations

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_files = StaticFiles(directory=Path(__file__).parent / "static")


@router.get("/static/{name}")
async def asset(request: Request, name: str) -> Response:
    response = await _files.get_response(name, request.scope)
    # Checked by ETag on each use, so an upgrade never pairs new pages with an old stylesheet.
    response.headers["Cache-Control"] = "no-cache"
    return response
