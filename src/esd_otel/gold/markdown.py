"""The gate's decision as a comment for a pull request."""

from __future__ import annotations

import re

from esd_otel.gold.gate import Decision
from esd_otel.gold.tables import Rows, decision_rows, summary_rows

# With cells cut short, this many rows fit GitHub's 65,536 characters for a comment.
_MAX_ROWS = 20
_MARKS = {True: "✅", False: "❌", None: "⚠️"}
_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&$]")
# GitHub turns these into mentions, references, links and emoji even when escaped, so a word joiner breaks them up.
_LINKED = re.compile(r"[@#]|:(?=\S)|(?<=www)(?=\.)", re.IGNORECASE)


def to_markdown(decision: Decision) -> str:
    blocks = [
        f"## Gold Set gate: {'approved' if decision.approved else 'refused'}",
        "\n".join(f"- {_MARKS[condition.met]} {_text(condition.reason)}" for condition in decision.conditions),
        _table(summary_rows([decision.config])),
    ]
    header, *rows = decision_rows(decision)
    if rows:
        blocks.append(_table([header, *rows[:_MAX_ROWS]]))
    if len(rows) > _MAX_ROWS:
        blocks.append(f"The report lists {len(rows) - _MAX_ROWS} more.")
    return "\n\n".join(blocks) + "\n"


def _table(rows: Rows) -> str:
    header, *body = (" | ".join(map(_text, row)) for row in rows)
    return "\n".join(f"| {line} |" for line in (header, " | ".join(["---"] * len(rows[0])), *body))


def _text(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return _LINKED.sub("\\g<0>\u2060", _SYNTAX.sub(r"\\\g<0>", printable))
