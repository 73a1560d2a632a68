"""The tools of the demo's specialists: data feeds about invented companies."""

from __future__ import annotations

from random import Random

COMPANIES = (
    "Quorrin",
    "Halvenor",
    "Brisquet",
    "Tessorah",
    "Ondrelle",
    "Kestravel",
    "Mirrowen",
    "Dunmarrow",
    "Pellucor",
    "Veltane",
    "Yarrowick",
)
UNAVAILABLE = "Data status: UNAVAILABLE"
_WITHOUT_CREDIT_DATA = "Veltane"

FEEDS = {
    "credit": {
        "spread": "The five-year spread on {company} debt is {spread} bp.",
        "rating": "{company} is rated {rating} with a {outlook} outlook.",
        "maturities": "{company} has ${debt} million of bonds due next year.",
    },
    "news": {
        "headlines": "{company} {headline} this week.",
        "filings": "The latest quarterly filing shows revenue of ${revenue} million.",
        "transcripts": "On the earnings call, management kept its guidance for the year.",
    },
    "market": {
        "price": "The shares closed at ${price:.2f}.",
        "position": "Our position in {company} is worth ${position} million.",
        "volume": "About {volume:,} shares trade on an average day.",
    },
}
_HEADLINES = ("named a new finance chief", "renewed its largest contract", "opened a second plant", "settled a lawsuit")


def read_feed(specialist: str, feed: str, company: str) -> str:
    """The same facts every time for one company."""
    if specialist == "credit" and company == _WITHOUT_CREDIT_DATA:
        return UNAVAILABLE
    facts = Random(company)
    return FEEDS[specialist][feed].format(
        company=company,
        spread=facts.randint(110, 290),
        rating=facts.choice(("A", "BBB", "BB")),
        outlook=facts.choice(("stable", "stable", "negative")),
        debt=facts.randint(300, 900),
        headline=facts.choice(_HEADLINES),
        revenue=facts.randint(300, 990),
        price=facts.uniform(20, 90),
        position=facts.randint(5, 19),
        volume=facts.randint(200, 900) * 1000,
    )
