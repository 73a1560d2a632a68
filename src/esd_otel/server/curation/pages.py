"""Curation in the browser."""

from __future__ import annotations

from typing import Annotated, Any, get_args

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from esd_otel.errors import InputError, field_problems
from esd_otel.gold.cases import is_text
from esd_otel.gold.documents import parse_yaml, to_yaml
from esd_otel.model import CONFIDENCE_LEVELS
from esd_otel.server.backend import Backend, BackendDep
from esd_otel.server.curation import api, store
from esd_otel.server.web.templating import render

router = APIRouter(include_in_schema=False)


async def _long_form(request: Request, backend: BackendDep) -> dict[str, str]:
    """A snapshot can be far longer than a field's usual limit."""
    form = await request.form(max_files=0, max_part_size=backend.settings.max_body_bytes)
    return {name: str(value).replace("\r\n", "\n") for name, value in form.items()}


@router.get("/nominations")
def nominations(
    request: Request, backend: BackendDep, status: store.Status = "open", cursor: api.Cursor = None
) -> Response:
    with backend.store.read() as connection:
        rows, following = store.list_nominations(connection, status, cursor)
        counts = dict.fromkeys(get_args(store.Status), 0) | store.count_nominations(connection)
    return render(
        request, "nominations.html", rows=rows, counts=counts, status=status, cursor=cursor, following=following
    )


@router.get("/nominations/{nomination_id}")
def nomination(request: Request, backend: BackendDep, nomination_id: api.NominationId) -> Response:
    return _nomination_page(request, backend, nomination_id)


@router.post("/nominations/{nomination_id}/dismiss")
def dismiss(backend: BackendDep, nomination_id: api.NominationId, form: Annotated[api.Dismissal, Form()]) -> Response:
    store.dismiss(backend.store, nomination_id, form.user, form.notes)
    return RedirectResponse("/nominations", 303)


@router.post("/nominations/{nomination_id}/promote")
def promote(
    request: Request,
    backend: BackendDep,
    nomination_id: api.NominationId,
    form: Annotated[dict[str, str], Depends(_long_form)],
) -> Response:
    try:
        case = api.promote(backend, nomination_id, _promotion(form))
    except InputError as error:
        return _nomination_page(request, backend, nomination_id, form, HTTPException(422, str(error)))
    except HTTPException as refusal:
        return _nomination_page(request, backend, nomination_id, form, refusal)
    return RedirectResponse(f"/cases/{case.case_id}", 303)


@router.get("/cases")
def cases(request: Request, backend: BackendDep, cursor: str = "") -> Response:
    with backend.store.read() as connection:
        found, following = store.list_cases(connection, cursor)
        total = store.count_cases(connection)
    return render(request, "cases.html", cases=found, total=total, cursor=cursor, following=following)


@router.get("/cases/{case_id}")
def case(request: Request, backend: BackendDep, case_id: str) -> Response:
    with backend.store.read() as connection:
        found, nomination_id = store.get_case(connection, case_id)
    return render(request, "case.html", case=found, nomination_id=nomination_id)


@router.post("/cases/{case_id}/withdraw")
def withdraw(backend: BackendDep, case_id: str) -> Response:
    return RedirectResponse(f"/nominations/{store.withdraw(backend.store, case_id)}", 303)


def _nomination_page(
    request: Request,
    backend: Backend,
    nomination_id: int,
    typed: dict[str, str] | None = None,
    refusal: HTTPException | None = None,
) -> Response:
    """After a refusal the form holds what was typed, so that no edit to the snapshot is lost."""
    row, draft = store.load_draft(backend, nomination_id)
    form = typed or {
        "case_id": store.suggested_id(row),
        "failure_type": row.flag_type,
        "recommendation": (draft.actual.recommendation or "") if row.flag_type == "good_catch" else "",
        "snapshot_data": to_yaml(draft.snapshot.model_dump()),
        "actual_outcome": to_yaml(draft.actual.model_dump(exclude_none=True)),
    }
    return render(
        request,
        "nomination.html",
        refusal.status_code if refusal else 200,
        nomination=row,
        gaps=draft.gaps,
        form=form,
        mistake=refusal and refusal.detail,
        levels=CONFIDENCE_LEVELS[:-1],
    )


def _promotion(form: dict[str, str]) -> api.Promotion:
    filled = {name: text for name, text in form.items() if text.strip()}
    expected: dict[str, Any] = {
        name: filled.get(name) for name in ("recommendation", "reasoning", "max_confidence", "grounded", "judge")
    }
    for name, field in (("contains", "present"), ("not_contains", "absent")):
        expected[name] = [line for line in form.get(field, "").splitlines() if line.strip()]
    fields = {name: filled[name] for name in ("user", "case_id", "failure_type", "root_cause") if name in filled}
    sections = {name: _section(name, form[name]) for name in ("snapshot_data", "actual_outcome") if name in form}
    try:
        return api.Promotion.model_validate(fields | sections | {"expected_outcome": expected})
    except ValidationError as error:
        raise InputError(field_problems(error)) from None


def _section(name: str, text: str) -> Any:
    """One that was emptied stays empty: left out, it would fill itself in again with what the curator removed."""
    try:
        return parse_yaml(text, lambda location, typed: is_text((name, *location), typed)) or {}
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
