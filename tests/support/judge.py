"""Replies and settings for a scripted endpoint that stands where the judge would."""

import json


def claims(*labelled, **other_keys):
    """The judge's JSON for (claim, status) pairs, each optionally followed by more of that claim's keys."""
    items = [
        {"claim": claim, "status": status, "reason": "Scripted.", **(more[0] if more else {})}
        for claim, status, *more in labelled
    ]
    return json.dumps({"claims": items, **other_keys})


def judged_by(endpoint, **settings):
    """The settings that make the endpoint the judge."""
    return {"judge_model": "gpt-4o", "judge_base_url": endpoint.base_url, "judge_api_key": "scripted"} | settings
