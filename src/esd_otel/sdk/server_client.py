"""Reading from the API of `esd serve`."""

from __future__ import annotations

from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from opentelemetry.instrumentation.utils import suppress_instrumentation
from pydantic import SecretStr

from esd_otel.errors import InputError


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def fetch(url: str, token: SecretStr | None, *, called: str, token_name: str, seconds: float, max_bytes: int) -> bytes:
    """The reply's body, or an `InputError`. That says what the server is `called`, as its address may hold a secret."""
    try:
        request = Request(url)
        if token:
            request.add_unredirected_header("Authorization", f"Bearer {token.get_secret_value().strip()}")
        with suppress_instrumentation(), urlopen(request, timeout=seconds) as reply:
            body: bytes = reply.read(max_bytes + 1)
    except HTTPError as error:
        error.close()
        advice = (
            f"Set {token_name} to the server's." if error.code in (401, 403) else "Is that the address of `esd serve`?"
        )
        raise InputError(f"{called} answered {error.code}. {advice}") from None
    except OSError as error:
        cause = getattr(error, "reason", error)
        raise InputError(f"{called} cannot be reached: {cause}. Is `esd serve` running there?") from None
    except (HTTPException, ValueError) as error:
        # These messages can quote the address or the token.
        raise InputError(f"{called} could not be asked ({type(error).__name__}). Check its address.") from None
    if len(body) > max_bytes:
        raise InputError(f"{called} sent more than {max_bytes // 2**20} MiB.")
    return body
