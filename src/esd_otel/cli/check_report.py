"""What `esd check` shows a person."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from esd_otel.cli.terminal import console, plain, say
from esd_otel.grounding.batch import disagree
from esd_otel.grounding.batch.rows import Row
from esd_otel.grounding.lexical import split_claims
from esd_otel.grounding.result import GroundingResult
from esd_otel.model import Claim
from esd_otel.text import shortened

_STATUS_STYLES = {"SUPPORTED": "green", "UNSUPPORTED": "yellow", "CONTRADICTED": "bold red"}
_VERDICT_STYLES = {"GROUNDED": "green", "MIXED": "yellow", "HIGH_RISK": "bold red", "NOT_CHECKED": "magenta"}
_STATUS_WIDTH = len("CONTRADICTED  ")
_VERDICT_WIDTH = len("HIGH_RISK 1.00")
_MAX_ID_WIDTH = 32
_MAX_SHOWN_CHARS = 500
_DISAGREE = Text("disagree", style="bold")


class Report:
    """Prints results as they come, and keeps the totals by checker."""

    def __init__(self, rows: Sequence[Row], labels: Sequence[str]) -> None:
        self._console = console()
        self._labels = labels
        self._id_width = min(max(2, *(len(row.id or "") for row in rows)), _MAX_ID_WIDTH)
        self._verdicts: dict[str, Counter[str]] = {label: Counter() for label in labels}
        self._spent: dict[str, list[tuple[int | None, float | None]]] = {label: [] for label in labels}
        self._rows = self._disagreements = 0

    @property
    def all_checked(self) -> bool:
        return not any(verdicts["NOT_CHECKED"] for verdicts in self._verdicts.values())

    def count(self, results: Sequence[GroundingResult]) -> None:
        self._rows += 1
        self._disagreements += disagree(results)
        for result in results:
            self._verdicts[result.checker][result.verdict] += 1
            if result.token_count is not None or not result.error:
                self._spent[result.checker].append((result.token_count, result.cost_usd))

    def print_claims(self, response: str, results: Sequence[GroundingResult]) -> None:
        """One response in full."""
        if len(results) == 1:
            for claim in results[0].claims:
                self._print_claim(claim)
        else:
            self._print_side_by_side(response, [result for result in results if not result.error])
        if any(result.claims for result in results):
            self._console.print()
        for result in results:
            statuses = Counter(claim.status.lower() for claim in result.claims)
            counts = ", ".join(f"{count} {status}" for status, count in statuses.items()) or "no claims"
            details = "" if result.error else f"  {counts}{self._spending(result.checker)}"
            self._line(plain(f"{result.checker}: ") + _verdict(result) + details)
        self._print_errors(results)

    def print_row(self, results: Sequence[GroundingResult]) -> None:
        """One row of a batch: its verdicts and, from a single checker, the claims at fault."""
        if self._rows == 1:
            self._columns("id", [plain(label, "bold") for label in self._labels])
        cells = [_verdict(result) for result in results]
        self._columns(results[0].id or "", [*cells, _DISAGREE] if disagree(results) else cells)
        if len(results) == 1 or disagree(results):
            for result in results:
                for claim in result.claims:
                    if claim.status != "SUPPORTED":
                        self._print_claim(claim, indent=2, by=result.checker if len(results) > 1 else None)
        self._print_errors(results)

    def print_totals(self) -> None:
        for label, verdicts in self._verdicts.items():
            counts = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in _VERDICT_STYLES if verdicts[verdict])
            say(f"{label}: {counts}{self._spending(label)}")
        if len(self._labels) > 1:
            say(f"The checkers disagree on {self._disagreements:,} of {self._rows:,} rows.")

    def _print_side_by_side(self, response: str, results: Sequence[GroundingResult]) -> None:
        table = Table(box=None, pad_edge=False)
        table.add_column("claim", overflow="fold")
        for result in results:
            table.add_column(plain(result.checker), overflow="fold", min_width=len("CONTRADICTED"))
        table.add_column(min_width=len(_DISAGREE))
        doubted = []
        for text, claims in _aligned(response, results):
            statuses = {claim.status for claim in claims if claim}
            table.add_row(
                _short(text),
                *(_status(claim) if claim else "-" for claim in claims),
                _DISAGREE if len(statuses) > 1 else "",
            )
            if statuses - {"SUPPORTED"}:
                doubted += [(result.checker, claim) for result, claim in zip(results, claims, strict=True) if claim]
        if table.row_count:
            self._console.print(table)
        if doubted:
            self._console.print()
        for label, claim in doubted:
            self._print_claim(claim, by=label)

    def _print_claim(self, claim: Claim, indent: int = 0, by: str | None = None) -> None:
        lines = [
            _short(claim.claim, _STATUS_STYLES[claim.status]),
            _short(f"{by}: {claim.reason}" if by else claim.reason),
        ]
        if claim.evidence:
            lines.append(_short(f"{claim.source or 'source'}: {claim.evidence}", "dim"))
        margin = Text(" " * indent) + _status(claim)
        margin.pad_right(indent + _STATUS_WIDTH - len(margin))
        for line in Text("\n").join(lines).wrap(self._console, max(self._console.width - len(margin), _STATUS_WIDTH)):
            line.rstrip()
            self._line(margin + line)
            margin = Text(" " * len(margin))

    def _print_errors(self, results: Sequence[GroundingResult]) -> None:
        # An unreadable row gives every checker the same error.
        for error in dict.fromkeys(result.error for result in results if result.error):
            say(error)

    def _columns(self, row_id: str, cells: Sequence[Text]) -> None:
        padded = [_short(row_id), *(cell.copy() for cell in cells)]
        widths = [self._id_width, *(max(len(label), _VERDICT_WIDTH) for label in self._labels)]
        for cell, width in zip(padded[:-1], widths, strict=False):
            cell.pad_right(max(0, width - cell.cell_len))
        self._line(Text("  ").join(padded))

    def _line(self, text: Text) -> None:
        self._console.print(text, soft_wrap=True)

    def _spending(self, label: str) -> str:
        tokens = [count for count, _ in self._spent[label] if count is not None]
        costs = [cost for _, cost in self._spent[label] if cost is not None]
        if not any(tokens):
            return ""
        at_least = "at least " if len(tokens) < len(self._spent[label]) else ""
        cost = f"${sum(costs):.4f}" if len(costs) >= len(tokens) else "cost unknown"
        return f" ({at_least}{sum(tokens):,} tokens, {cost})"


def _aligned(response: str, results: Sequence[GroundingResult]) -> list[tuple[str, list[Claim | None]]]:
    """Checkers cut a response differently, so each of its statements shows each checker's gravest claim about it."""
    statements = split_claims(response) if results else []
    starts, ends = [item.start for item in statements], [item.end for item in statements]
    table: list[tuple[str, list[Claim | None]]] = [(item.text, [None] * len(results)) for item in statements]
    for column, result in enumerate(results):
        for claim in sorted(result.claims, key=lambda claim: list(_STATUS_STYLES).index(claim.status)):
            overlapping = range(bisect_right(ends, claim.start or 0), bisect_left(starts, claim.end or 0))
            if not overlapping:
                table.append((claim.claim, [None] * len(results)))
            for at in overlapping or [-1]:
                table[at][1][column] = claim
    return table


def _short(text: str, style: str = "") -> Text:
    return plain(shortened(text, _MAX_SHOWN_CHARS), style)


def _status(claim: Claim) -> Text:
    return Text(claim.status, style=_STATUS_STYLES[claim.status])


def _verdict(result: GroundingResult) -> Text:
    score = "" if result.score is None else f" {result.score:.2f}"
    return Text.assemble((result.verdict + score, _VERDICT_STYLES[result.verdict]))
