"""Whether a figure is given as a rise or a fall."""

from __future__ import annotations

import re

from esd_otel.grounding.lexical.figures import Figure

_CHANGE = re.compile(
    r"""(?:(?P<rise>\b(?:up|rose|risen|rises?|gain(?:ed|s)?|grew|grown|increased?|climbed|jumped)
        |(?:^|[ (])\+(?=$)|增长|增加|上升|上涨)
    |(?P<fall>\b(?:down|fell|fallen|falls?|lost|drop(?:ped|s)?|decreased?|declined?|shrank)|下降|减少|下跌))
    (?:[ ]by|[ ]of|了)?[ ]?$""",
    re.VERBOSE | re.IGNORECASE,
)


def direction(text: str, figure: Figure) -> str | None:
    """`rise` or `fall`, by the figure's sign or the word before it."""
    if figure.negative:
        return "fall"
    found = _CHANGE.search(text, max(figure.start - 16, 0), figure.start)
    return found.lastgroup if found else None
