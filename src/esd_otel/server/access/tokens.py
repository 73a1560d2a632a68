"""The two tokens, and the cookie that stands for the review token in a browser."""

from __future__ import annotations

import hmac
import time
from ipaddress import ip_address

from pydantic import SecretStr

from esd_otel.errors import InputError
from esd_otel.settings import Settings

COOKIE = "esd_session"
SESSION_SECONDS = 7 * 86_400


class Tokens:
    """A token that is not set is not asked for, which is allowed on loopback alone."""

    def __init__(self, settings: Settings) -> None:
        self._ingest, self._review = _secret(settings.ingest_token), _secret(settings.review_token)
        if not is_loopback(settings.host) and not (self._ingest and self._review):
            raise InputError(
                f"Other machines can reach {settings.host or 'every address'}, so set ESD_INGEST_TOKEN (to send "
                "traces) and ESD_REVIEW_TOKEN (to read and review). `openssl rand -hex 24` makes a good one."
            )
        if self._ingest and self._ingest == self._review:
            raise InputError(
                "ESD_INGEST_TOKEN and ESD_REVIEW_TOKEN must differ, or every sender could read all traces."
            )

    def may_send(self, authorization: str) -> bool:
        return _matches(self._ingest, _bearer(authorization))

    def may_review(self, authorization: str, cookie: str) -> bool:
        if _matches(self._review, _bearer(authorization)):
            return True
        expiry = cookie.partition(".")[0]
        return _matches(self._session(expiry).encode(), cookie) and int(expiry) > time.time()

    def sign_in(self, token: str) -> str | None:
        """A cookie that every replica accepts, until it expires or the review token changes."""
        return self._session(str(int(time.time()) + SESSION_SECONDS)) if _matches(self._review, token) else None

    def _session(self, expiry: str) -> str:
        return f"{expiry}.{hmac.new(self._review, f'session until {expiry}'.encode(), 'sha256').hexdigest()}"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _secret(token: SecretStr | None) -> bytes:
    return token.get_secret_value().strip().encode() if token else b""


def _bearer(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token if scheme.lower() == "bearer" else ""


def _matches(secret: bytes, offered: str) -> bool:
    return not secret or hmac.compare_digest(secret, offered.strip().encode(errors="replace"))
