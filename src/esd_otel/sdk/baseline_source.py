"""Where an app's baselines come from: a file read at start, or a server asked in the background."""

from __future__ import annotations

import threading
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from opentelemetry.instrumentation.utils import suppress_instrumentation

from esd_otel.checks import Baselines
from esd_otel.errors import InputError
from esd_otel.sdk.faults import Guard, say_once
from esd_otel.settings import Settings

TIMEOUT_SECONDS = 10
MAX_REPLY_BYTES = 64 * 2**20
_ROUTE = "/api/baselines"


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def read_baselines(source: str, settings: Settings) -> Baselines:
    """From a file or a server, or an `InputError`."""
    if not is_url(source):
        return Baselines.load(Path(source).expanduser())
    try:
        parts = urlsplit(source)
        request = Request(parts._replace(path=parts.path.rstrip("/").removesuffix(_ROUTE) + _ROUTE).geturl())
        if token := settings.ingest_token or settings.review_token:
            request.add_unredirected_header("Authorization", f"Bearer {token.get_secret_value().strip()}")
        with suppress_instrumentation(), urlopen(request, timeout=TIMEOUT_SECONDS) as reply:
            body = reply.read(MAX_REPLY_BYTES + 1)
    except HTTPError as error:
        error.close()
        advice = "Check ESD_INGEST_TOKEN." if error.code in (401, 403) else "Is that the address of `esd serve`?"
        raise InputError(f"The server at ESD_BASELINE answered {error.code}. {advice}") from None
    except OSError as error:
        raise InputError(f"The server at ESD_BASELINE cannot be reached: {getattr(error, 'reason', error)}.") from None
    except (HTTPException, ValueError) as error:
        # These messages can quote the address or the token.
        raise InputError(f"Asking the server at ESD_BASELINE failed ({type(error).__name__}).") from None
    if len(body) > MAX_REPLY_BYTES:
        raise InputError(f"The server at ESD_BASELINE sent more than {MAX_REPLY_BYTES // 2**20} MiB.")
    return Baselines.from_json(body.decode(errors="replace"))


class BaselineSource:
    def __init__(self, source: str, settings: Settings, into: Baselines, count_error: Callable[[str], None]) -> None:
        self._source = source
        self._settings = settings
        self._into = into
        self._count_error = count_error
        self._stopped = threading.Event()

    def load(self) -> None:
        """Workflows that the source does not know keep what this process has learnt."""
        with Guard("baseline", self._count_error):
            try:
                self._into.update(read_baselines(self._source, self._settings))
            except InputError as error:
                say_once(f"{error} Carrying on with the baselines this process learns.", topic=self._source)
                self._count_error("baseline")

    def start(self) -> None:
        threading.Thread(target=self._refresh, name="esd-otel baselines", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def forget_after_fork(self) -> None:
        self._stopped = threading.Event()

    def _refresh(self) -> None:
        self.load()
        while not self._stopped.wait(min(self._settings.baseline_refresh_seconds, threading.TIMEOUT_MAX)):
            self.load()
