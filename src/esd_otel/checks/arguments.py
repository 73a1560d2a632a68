"""What a consultation was about."""

from __future__ import annotations

import json

from esd_otel.model import Consultation

_MAX_CHARS = 2_000


def argument_values(call: Consultation) -> list[str]:
    """The values of a call's arguments, without their names; or its whole input, if that is not JSON."""
    text = (call.input or "")[:_MAX_CHARS]
    try:
        pending = [json.loads(text)]
    except (ValueError, RecursionError):
        return [text] if text else []
    values = []
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            pending.extend(reversed(item.values() if isinstance(item, dict) else item))
        elif item is not None and item != "":
            values.append(str(item))
    return values
