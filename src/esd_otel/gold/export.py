"""Cases as files in the user's repository."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode

from pydantic import BaseModel, SecretStr

from esd_otel.errors import InputError
from esd_otel.files import replace_file
from esd_otel.gold.cases import Case, case_files, parse_case, read_case
from esd_otel.gold.documents import to_json
from esd_otel.sdk.server_client import fetch, is_url

# Lower case only, because many file systems take `A.yaml` and `a.yaml` for one file.
FILE_SAFE_ID = re.compile(r"[a-z0-9][a-z0-9._-]{0,79}")
_TIMEOUT_SECONDS = 60
_MAX_PAGE_BYTES = 2**31

Result = Literal["written", "unchanged", "kept", "overwritten"]


class _Page(BaseModel):
    items: list[dict[str, object]]
    next: str | None


def export_cases(cases: Iterable[Case], folder: Path, *, force: bool) -> Iterator[tuple[Path, Result]]:
    """A case's file is found by its id, so one that was renamed or moved is not written a second time."""
    existing: dict[str, tuple[Path, Case]] = {}
    for path in case_files(folder):
        with suppress(InputError):  # halfway through an edit, perhaps; its name still protects it
            found = read_case(path)
            existing[found.case_id] = path, found
    taken = {path for path, _ in existing.values()}

    for case in cases:
        if not FILE_SAFE_ID.fullmatch(case.case_id):
            raise InputError(f"The case id {case.case_id!r} cannot be a file's name. Withdraw that case.")
        path, on_disk = existing.get(case.case_id, (folder / f"{case.case_id}.yaml", None))
        if on_disk == case:
            yield path, "unchanged"
        elif (replaces := path.exists()) and (not force or (on_disk is None and path in taken)):
            yield path, "kept"
        else:
            replace_file(path, to_json(case.to_dict()) if path.suffix.lower() == ".json" else case.to_yaml())
            yield path, "overwritten" if replaces else "written"


def fetch_cases(server: str, token: SecretStr | None) -> Iterator[Case]:
    if not is_url(server):
        raise InputError("--server: give the address of `esd serve`, such as http://localhost:4318.")
    cursor: str | None = ""
    while cursor is not None:
        body = fetch(
            f"{server.rstrip('/')}/api/cases?{urlencode({'cursor': cursor})}",
            token,
            called="--server",
            token_name="ESD_REVIEW_TOKEN",
            seconds=_TIMEOUT_SECONDS,
            max_bytes=_MAX_PAGE_BYTES,
        )
        try:
            page = _Page.model_validate_json(body)
        except ValueError:
            raise InputError("--server did not answer with cases. Is that `esd serve`?") from None
        yield from map(parse_case, page.items)
        cursor = page.next if page.next != cursor else None
