"""Attribute values come from other people's code, so each is read without trusting its type."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import from_json, to_json

_MAX_COUNT = 10**9
_MAX_NAME_CHARS = 200


def first(attributes: Mapping[str, Any], keys: Iterable[str]) -> Any:
    for key in keys:
        if (value := attributes.get(key)) is not None:
            return value
    return None


def as_count(value: Any) -> int | None:
    """A token count, or None for anything that cannot be one."""
    if type(value) is not int:
        if not isinstance(value, (str, float)):
            return None
        try:
            value = int(float(value))
        except (ValueError, OverflowError):
            return None
    return value if 0 <= value <= _MAX_COUNT else None


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    try:
        return to_json(value, inf_nan_mode="strings", fallback=str).decode()
    except ValueError:
        return None


def as_name(value: Any) -> str | None:
    if not isinstance(value, (str, int, float)):
        return None
    return str(value).strip()[:_MAX_NAME_CHARS] or None


def parsed(value: Any) -> Any:
    """The structure in a value that may be a JSON string; None if it is broken JSON or plain text."""
    if not isinstance(value, str):
        return value
    try:
        return from_json(value)
    except (ValueError, TypeError):
        return None


def as_object(value: Any) -> Mapping[str, Any]:
    value = parsed(value)
    return value if isinstance(value, Mapping) else {}


def objects(value: Any) -> list[Mapping[str, Any]]:
    """The objects in a list."""
    value = parsed(value)
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, (list, tuple)) else []
