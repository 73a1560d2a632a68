"""What `esd scan` prints: the riskiest runs, and the flag rate by workflow, model and config."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from esd_otel.cli.terminal import RISK_STYLES, console, plain, say
from esd_otel.model import Assessment, Workings
from esd_otel.text import counted

_DIMENSIONS = ("workflow", "model", "config")
_ROWS_PER_DIMENSION = 15


class Report:
    def __init__(self, top: int) -> None:
        self.lone_calls = 0
        self._top = top
        self._risks: Counter[str] = Counter()
        self._riskiest: list[tuple[float, int, Assessment]] = []
        self._groups: dict[str, defaultdict[str, Counter[str]]] = {name: defaultdict(Counter) for name in _DIMENSIONS}
        self._unknown_because: Counter[str] = Counter()

    @property
    def runs(self) -> int:
        return self._risks.total()

    def add(self, assessment: Assessment, workings: Workings) -> None:
        risk = assessment.hallucination_risk
        self._risks[risk] += 1
        for dimension, groups in self._groups.items():
            groups[getattr(assessment, dimension) or "(none)"][risk] += 1
        if workings.unknown_because:
            self._unknown_because[workings.unknown_because] += 1
        if risk in ("high", "medium"):
            heapq.heappush(self._riskiest, (assessment.risk_score or 0, -self.runs, assessment))
            if len(self._riskiest) > self._top:
                heapq.heappop(self._riskiest)

    def show(self) -> None:
        if not self.runs:
            return
        out = console()
        risks = self._risks
        out.print(
            Text.assemble(
                (f"{counted(self.runs, 'run')}: ", "bold"),
                (f"{risks['high']:,} flagged", RISK_STYLES["high" if risks["high"] else "low"]),
                f", {risks['medium']:,} medium risk, {risks['low']:,} low, {risks['unknown']:,} unknown",
            )
        )
        if self._riskiest:
            out.print("\nRiskiest runs", style="bold")
        for _, _, assessment in sorted(self._riskiest, reverse=True):
            _print_trimmed(out, Padding(Group(*_describe(assessment)), (1, 0, 0, 1)))
        _print_trimmed(out, self._rates())

    def show_notes(self, *, all_read: bool) -> None:
        for because, count in self._unknown_because.most_common(3):
            say(f"Risk unknown for {count:,}: {because}", "dim")
        if self.lone_calls:
            say(
                f"Lone LLM calls, which are not runs: {self.lone_calls:,}. To group a recommendation's calls, "
                "make them inside `esd_otel.recommendation(...)` or under one parent span.",
                "dim",
            )
        if all_read and not self.runs:
            say("No runs found. A run is a span with LLM, agent or tool spans below it.")

    def _rates(self) -> Table:
        table = Table(box=box.SIMPLE_HEAD, collapse_padding=True)
        table.add_column("By", style="dim")
        table.add_column("", overflow="fold")
        for heading in ("Runs", "Flagged", "Flag rate", "Medium", "Unknown"):
            table.add_column(heading, justify="right", no_wrap=True)
        for dimension, groups in self._groups.items():
            ranked = sorted(groups.items(), key=lambda group: (-group[1]["high"], -group[1].total(), group[0]))
            if rest := ranked[_ROWS_PER_DIMENSION:]:
                ranked[_ROWS_PER_DIMENSION:] = [(f"({len(rest):,} more)", sum((risks for _, risks in rest), Counter()))]
            for index, (name, risks) in enumerate(ranked):
                table.add_row(
                    "" if index else dimension,
                    plain(name),
                    f"{risks.total():,}",
                    f"{risks['high']:,}",
                    f"{risks['high'] / risks.total():.1%}",
                    f"{risks['medium']:,}",
                    f"{risks['unknown']:,}",
                )
            table.add_section()
        return table


def _print_trimmed(out: Console, block: RenderableType) -> None:
    """Rich fills a block's lines with spaces, which wrap in a narrower window and clutter a saved report."""
    for segments in out.render_lines(block, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        out.print(line, soft_wrap=True)


def _describe(assessment: Assessment) -> Iterator[RenderableType]:
    risk = assessment.hallucination_risk
    yield Text.assemble(
        (f"{risk.upper()} {assessment.risk_score:.2f}  ", RISK_STYLES[risk]),
        plain(assessment.workflow, "bold"),
        plain(f"  {assessment.recommendation_id}"),
    )
    effort = (
        (assessment.execution_time_seconds, "{:,.1f} s"),
        (assessment.llm_requests, "LLM requests {:,}"),
        (assessment.token_count, "tokens {:,}"),
        (assessment.confidence, "confidence {}"),
        (assessment.model, "{}"),
        (assessment.config, "config {}"),
    )
    yield Padding.indent(plain(" · ".join(form.format(value) for value, form in effort if value is not None), "dim"), 2)
    for finding in assessment.findings:
        yield Padding.indent(plain(finding.reason), 2)
