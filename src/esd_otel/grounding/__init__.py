"""Check a response against its source, claim by claim."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from esd_otel.errors import InputError
from esd_otel.grounding.result import GroundingResult

if TYPE_CHECKING:
    from esd_otel.settings import Settings

CHECKERS = ("lexical", "nli", "judge")


def check_grounding(
    source: str | Mapping[str, str],
    response: str,
    *,
    checker: str = "lexical",
    question: str | None = None,
    settings: Settings | None = None,
) -> GroundingResult:
    """Say which claims of `response` the source supports, lacks or contradicts.

    `source` is a text, or several texts by name. `question` is what the response answers, if known. `lexical` needs no
    model or network; `nli` and `judge` read `settings`, by default from the environment. A check that could not be
    made has the verdict `NOT_CHECKED` and an `error`; wrong arguments raise `ValueError`.
    """
    if checker not in CHECKERS:
        raise InputError(f"There is no checker named {checker!r}. Choose one of: {', '.join(CHECKERS)}.")
    sources = source if isinstance(source, Mapping) else {"": source}
    if not all(isinstance(name, str) and isinstance(text, str) for name, text in sources.items()):
        raise InputError("The source must be a text, or a mapping of names to texts. Pass data as json.dumps(data).")
    if not isinstance(response, str) or not isinstance(question, str | None):
        raise InputError("The response and the question must be texts. Pass data as json.dumps(data).")
    if settings is None and checker != "lexical":
        from esd_otel.settings import Settings

        settings = Settings()
    result: GroundingResult = import_module(f"{__name__}.{checker}").check(sources, response, question, settings)
    return result
