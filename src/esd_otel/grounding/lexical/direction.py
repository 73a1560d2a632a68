"""Whether a figure is given as a rise or a fall."""

from __future__ import annotations

import re

from esd_otel.grounding.lexical.figures import Figure

_CHANGE = re.compile(
    r"\b(?:(?P<rise>up|rose|risen|rises?|gain(?:ed|s)?|grew|grown|increased?|climbed|jumped)"
    r"|(?P<fall>down|fell|fallen|falls?|lost|drop(?:ped|s)?|decreased?|declined?|shrank))(?: by| of)? ?$",
    re.IGNORECASE,
)
_CHANGE_UNSPACED = re.compile("(?:(?P<rise>增长|增加|上升|上涨)|(?P<fall>下降|减少|下跌))了? ?$")


def direction(text: str, figure: Figure) -> str | None:
    """`rise` or `fall`, by the figure's sign or the word before it."""
    if figure.negative:
        return "fall"
    start = figure.start
    if text.endswith((" +", "(+"), 0, start) or text[:start] == "+":
        return "rise"
    found = _CHANGE.search(text, start - 16, start) or _CHANGE_UNSPACED.search(text, start - 4, start)
    return found.lastgroup if found else None
