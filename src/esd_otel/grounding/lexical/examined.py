"""What an inquiry comes to: the claim's status and reason, and how much doubt it leaves."""

from __future__ import annotations

from typing import NamedTuple, get_args

from esd_otel.grounding.lexical.claims import Statement
from esd_otel.grounding.lexical.inquiry import Fault, FaultKind, Inquiry
from esd_otel.grounding.lexical.scoring import estimate, is_too_loose
from esd_otel.grounding.lexical.wording import measure_wording, new_words
from esd_otel.grounding.result import pressed
from esd_otel.model import Claim, ClaimStatus

_GRAVEST_FIRST = get_args(FaultKind)
_CONTRADICTIONS = _GRAVEST_FIRST[:2]


class Examined(NamedTuple):
    claim: Claim
    doubt: float
    """From 0 to 1, and under 0.5 if the claim is supported."""
    faults: tuple[Fault, ...]
    """Gravest first; none if the claim is supported."""


def conclude(statement: Statement, inquiry: Inquiry, *, graded: bool) -> Examined:
    faults = sorted(inquiry.faults, key=lambda fault: _GRAVEST_FIRST.index(fault.kind))
    doubt = 0.0
    if graded or faults or inquiry.new_terms:
        level = estimate(measure_wording(inquiry))
        if not faults and inquiry.new_terms and is_too_loose(inquiry, level):
            faults = [Fault("wording", statement.text, f"The source has nothing on {new_words(inquiry)}.")]
        doubt = pressed(level, is_sound=not faults)
    passage = inquiry.nearest[0] if inquiry.nearest else None
    status: ClaimStatus = "SUPPORTED"
    if faults:
        status = "CONTRADICTED" if faults[0].kind in _CONTRADICTIONS else "UNSUPPORTED"
        reason, passage = faults[0].reason, faults[0].passage or passage
    elif inquiry.workings:
        reason = f"It follows from the source: {'; '.join(inquiry.workings)}."
    else:
        passage = inquiry.found_in or passage
        reason = "It matches the source." if passage else "Nothing in it differs from the source."
    evidence, source = (passage.text, passage.source or None) if passage else (None, None)
    claim = Claim(statement.text, status, reason, evidence, source, statement.start, statement.end)
    return Examined(claim, doubt, tuple([fault._replace(passage=None) for fault in faults]))
