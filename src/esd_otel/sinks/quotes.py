"""An assessment without the words of the answer or its evidence."""

from __future__ import annotations

import re
from dataclasses import replace

from esd_otel.model import FINDING_TYPES, Assessment, Finding

# Our own checks put users' text between curly quotes and nowhere else.
_QUOTE = re.compile("“[^”]*”?")


def as_dict(assessment: Assessment, *, quote_text: bool) -> dict[str, object]:
    """Without quotes a claim keeps its status and its place in the answer, so a reviewer can still find it."""
    if not quote_text:
        assessment = replace(assessment, findings=tuple(_without_quotes(finding) for finding in assessment.findings))
    return assessment.to_dict()


def _without_quotes(finding: Finding) -> Finding:
    ours = finding.type in FINDING_TYPES
    reason = _QUOTE.sub("“…”", finding.reason) if ours else "This check's reason is withheld, as it may quote text."
    claims = tuple(replace(claim, claim="", reason="", evidence=None) for claim in finding.claims)
    return replace(finding, reason=reason, claims=claims)
