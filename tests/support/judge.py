"""Replies for a scripted endpoint that stands where the judge would."""

import json


def claims(*labelled, **other_keys):
    """The judge's JSON for (claim, status) pairs, each optionally followed by more of that claim's keys."""
    items = [
        {"claim": claim, "status": status, "reason": "Scripted.", **(more[0] if more else {})}
        for claim, status, *more in labelled
    ]
    return json.dumps({"claims": items, **other_keys})
