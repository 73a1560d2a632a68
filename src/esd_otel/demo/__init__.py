"""A small multi-agent system to watch esd-otel work on, and the scripted endpoint that stands in for its model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from esd_otel.errors import InputError


def agent(snapshot_data: Mapping[str, Any], config: Mapping[str, Any]) -> dict[str, Any]:
    """The demo's desk as `esd eval --agent esd_otel.demo:agent` calls it. A config names a `prompt`."""
    from esd_otel.demo.desk import PROMPTS
    from esd_otel.demo.script import scripted_desk

    prompt = str(config.get("prompt", "careful"))
    if prompt not in PROMPTS:
        raise InputError(f"The demo has no prompt {prompt!r}. Choose {' or '.join(PROMPTS)}.")
    with scripted_desk() as desk:
        advice = desk.advise(str(snapshot_data["input"]), prompt)
    return {"recommendation": advice.verdict, "confidence": advice.assessment.confidence}
