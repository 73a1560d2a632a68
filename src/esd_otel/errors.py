"""The errors we raise on purpose."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError
    from pydantic_core import ErrorDetails

_MODULES_OF_EXTRA = {
    "server": ("alembic", "fastapi", "jinja2", "python_multipart", "sqlalchemy", "uvicorn"),
    "postgres": ("psycopg",),
    "nli": ("torch", "transformers"),
}


class InputError(ValueError):
    """Something the user supplied is wrong. The message names the cause and the next step; `esd` exits with 2."""


def field_problems(error: ValidationError, remark: Callable[[ErrorDetails], str] = lambda _: "") -> str:
    """Name each wrong field without quoting its value, which may be a secret."""
    problems = []
    for problem in error.errors():
        field = ".".join(str(part) for part in problem["loc"])
        message = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
        message = message.removeprefix("Value error, ") + remark(problem)
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems)


def require_extra(extra: str) -> None:
    """Say how to install an extra before its first import fails."""
    if not all(find_spec(module) for module in _MODULES_OF_EXTRA[extra]):
        raise InputError(f"This needs the `{extra}` extra. In a clone of esd-otel, run: pip install '.[{extra}]'")
