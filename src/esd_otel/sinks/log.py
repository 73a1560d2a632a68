"""One JSON log record per recommendation."""

from __future__ import annotations

import json
import logging

from esd_otel.model import Assessment
from esd_otel.sinks.quotes import as_dict

logger = logging.getLogger("esd_otel.assessments")


def log_assessment(assessment: Assessment, *, quote_text: bool = True) -> None:
    """A flagged recommendation is a warning; any other is information."""
    level = logging.WARNING if assessment.flagged else logging.INFO
    if logger.isEnabledFor(level):
        logger.log(level, json.dumps(as_dict(assessment, quote_text=quote_text)))
