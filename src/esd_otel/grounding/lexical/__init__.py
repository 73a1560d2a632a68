"""The default checker: no model, no network, the same answer every time.

It finds mismatches between a response and its source. It cannot tell whether either is true.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from esd_otel.errors import InputError
from esd_otel.grounding.lexical.claims import Statement, split_claims
from esd_otel.grounding.lexical.date_match import check_dates
from esd_otel.grounding.lexical.examined import Examined, conclude
from esd_otel.grounding.lexical.fields import check_fields
from esd_otel.grounding.lexical.figure_match import check_figures
from esd_otel.grounding.lexical.index import Index, Passage
from esd_otel.grounding.lexical.inquiry import Earlier, Fault, FaultKind, Inquiry
from esd_otel.grounding.lexical.names import check_identifiers, check_names
from esd_otel.grounding.lexical.polarity import check_polarity
from esd_otel.grounding.lexical.reading import Reading, blanked
from esd_otel.grounding.lexical.remarks import doubt_of_remarks
from esd_otel.grounding.lexical.wording import check_wording
from esd_otel.grounding.result import GroundingResult, from_claims, not_checked

if TYPE_CHECKING:
    from esd_otel.settings import Settings

__all__ = ["Examined", "Fault", "FaultKind", "Index", "Passage", "Statement", "check", "examine", "split_claims"]

MAX_SOURCE_CHARS = 4_000_000
MAX_RESPONSE_CHARS = 100_000
_MAX_QUESTION_CHARS = 4000
_NEAREST = 4
_MAY_CITE = re.compile(r"\d(?:\]| words|(?<=[epnst] \d)|(?<=#\d))", re.IGNORECASE)
_CITATION = re.compile(
    r"(?i)\[\^?\d{1,3}(?:, ?\d{1,3})*\]|\b\d{1,5}(?= words\b)"
    r"|\b(?:passage|source|document|step|option|section)s? #?\d\d?\b(?![.,]\d|%)(?:(?:,? and |, | & )\d\b)*"
)


def check(
    sources: Mapping[str, str], response: str, question: str | None, settings: Settings | None
) -> GroundingResult:
    try:
        examined = examine(sources, response, question)
    except InputError as error:
        return not_checked(str(error), checker="lexical")
    claims, doubts = [item.claim for item in examined], [item.doubt for item in examined]
    unverified = doubt_of_remarks(response, claims, sources.values())
    return from_claims(claims, checker="lexical", doubts=doubts, unverified=unverified)


def examine(
    sources: Mapping[str, str], response: str, question: str | None = None, *, graded: bool = True
) -> list[Examined]:
    """Judge each claim. Unless `graded`, one that passes every test in the source's own words has no doubt."""
    return [conclude(statement, inquiry, graded=graded) for statement, inquiry in inquire(sources, response, question)]


def inquire(sources: Mapping[str, str], response: str, question: str | None) -> Iterator[tuple[Statement, Inquiry]]:
    """Put each claim to every test. Raises `InputError` past a limit of size."""
    for name, size, limit in (
        ("source", sum(map(len, sources.values())), MAX_SOURCE_CHARS),
        ("response", len(response), MAX_RESPONSE_CHARS),
    ):
        if size > limit:
            raise InputError(f"The {name} has {size:,} characters and the limit is {limit:,}. Check it in parts.")
    statements = split_claims(response)
    if not statements:
        return
    claims = [Reading(_without_citations(statement.text)) for statement in statements]
    index = Index(sources)
    asked, earlier = Reading((question or "")[:_MAX_QUESTION_CHARS]), Earlier()
    for statement, claim in zip(statements, claims, strict=True):
        inquiry = Inquiry(claim, index, asked, earlier, index.rank_terms(claim.terms, _NEAREST))
        check_identifiers(inquiry)
        check_dates(inquiry)
        check_figures(inquiry)
        check_fields(inquiry)
        check_polarity(inquiry)
        prose = blanked(claim.text, claim.specifics.items)
        check_wording(inquiry, prose, check_names(inquiry, prose))
        yield statement, inquiry


def _without_citations(text: str) -> str:
    """The numbers in `[1]` and `passage 2` point at the source, and say nothing."""
    return _CITATION.sub("", text) if _MAY_CITE.search(text) else text
