"""What an inquiry comes to: the claim's status and reason, and how much doubt it leaves."""

from __future__ import annotations

from typing import get_args

from esd_otel.grounding.lexical.claims import Statement
from esd_otel.grounding.lexical.inquiry import Fault, FaultKind, Inquiry
from esd_otel.grounding.lexical.reading import lazy
from esd_otel.grounding.lexical.scoring import estimate, is_too_loose
from esd_otel.grounding.lexical.wording import measure_wording, new_words
from esd_otel.grounding.result import pressed
from esd_otel.model import Claim, ClaimStatus

_GRAVEST_FIRST = get_args(FaultKind)
_CONTRADICTIONS = _GRAVEST_FIRST[:2]


class Examined:
    """Doubt is graded only when asked for, as an assessment needs it of few claims."""

    def __init__(self, statement: Statement, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self.faults = sorted(inquiry.faults, key=lambda fault: _GRAVEST_FIRST.index(fault.kind))
        """Gravest first; none if the claim is supported."""
        if not self.faults and inquiry.new_terms and is_too_loose(inquiry, estimate(self.signs)):
            self.faults = [Fault("wording", statement.text, f"The source has nothing on {new_words(inquiry)}.")]
        self.claim = self._claim(statement)

    @lazy
    def signs(self) -> dict[str, float]:
        measure_wording(self._inquiry)
        return self._inquiry.signs

    @lazy
    def doubt(self) -> float:
        """From 0 to 1, and under 0.5 if the claim is supported."""
        return pressed(estimate(self.signs), is_sound=not self.faults)

    def _claim(self, statement: Statement) -> Claim:
        inquiry = self._inquiry
        passage = inquiry.nearest[0] if inquiry.nearest else None
        status: ClaimStatus = "SUPPORTED"
        if self.faults:
            gravest = self.faults[0]
            status = "CONTRADICTED" if gravest.kind in _CONTRADICTIONS else "UNSUPPORTED"
            reason, passage = gravest.reason, gravest.passage or passage
        elif inquiry.workings:
            reason = f"It follows from the source: {'; '.join(inquiry.workings)}."
        else:
            passage = inquiry.found_in or passage
            reason = "It matches the source." if passage else "Nothing in it differs from the source."
        evidence, source = (passage.text, passage.source or None) if passage else (None, None)
        return Claim(statement.text, status, reason, evidence, source, statement.start, statement.end)
