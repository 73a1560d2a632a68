"""Signing a browser in with the review token."""

from __future__ import annotations

import re
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from esd_otel.server.access.tokens import COOKIE, SESSION_SECONDS, Tokens
from esd_otel.server.backend import BackendDep
from esd_otel.server.web.templating import render

router = APIRouter(include_in_schema=False)

# Browsers read "//host" and "/\host" as another site, and skip tabs and line ends to get there.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/sign-in")
def sign_in_page(request: Request, backend: BackendDep, target: Annotated[str, Query(alias="next")] = "/") -> Response:
    if backend.settings.review_token is None:
        return RedirectResponse(_own(target), 303)
    return render(request, "sign_in.html", next=_own(target), failed=False)


@router.post("/sign-in")
def sign_in(
    request: Request,
    backend: BackendDep,
    token: Annotated[str, Form()] = "",
    target: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    session = Tokens(backend.settings).sign_in(token)
    if session is None:
        return render(request, "sign_in.html", 401, next=_own(target), failed=True)
    response = RedirectResponse(_own(target), 303)
    # The browser's own view of the scheme is right behind a proxy that ends TLS, where ours is not.
    secure = request.headers.get("origin", "").startswith("https:")
    # Lax rather than strict, so that the link in an alert opens signed in.
    response.set_cookie(COOKIE, session, SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(COOKIE)
    return response


def _own(target: str) -> str:
    return target if _OWN_PATH.fullmatch(target) else "/"
