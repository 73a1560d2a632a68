"""A run's verdict, and how it takes the place of what was stored for the same work."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Row

from esd_otel.model import Assessment, Run, Signature, Workings
from esd_otel.server.store import recommendations
from esd_otel.server.store.columns import label
from esd_otel.server.store.schema import history, nominations, second_opinions
from esd_otel.sinks.attributes import from_attributes

_UNREVIEWED = ("", "pending")
_FACTS = (
    "model",
    "config",
    "execution_time_seconds",
    "llm_requests",
    "successful_requests",
    "token_count",
    "tool_calls",
    "cost_usd",
    "specialists",
    "confidence",
)


@dataclass(frozen=True, slots=True)
class Verdict:
    run: Run
    assessment: Assessment
    """The app's own, if it made one: it has already acted on it."""
    ours: Assessment
    workings: Workings
    replaces: Sequence[Row[Any]] = ()
    """What was stored for this run, or for parts of it, before a late span came."""

    @property
    def teaches(self) -> bool:
        """A run teaches its workflow's baseline once."""
        workflow = label(self.run.workflow)
        taught = any(row.status == "complete" and row.workflow == workflow for row in self.replaces)
        return self.run.root_id != recommendations.UNREADABLE and not taught

    def values(self) -> dict[str, Any]:
        differs = self.ours.hallucination_risk != self.assessment.hallucination_risk
        values = recommendations.to_values(self.run, self.assessment, self.workings, self.ours if differs else None)
        return values | {"review": "pending" if self.assessment.flagged or self.ours.flagged else ""}


def of(run: Run, ours: Assessment, workings: Workings, replaces: Sequence[Row[Any]]) -> Verdict:
    recorded = from_attributes(run.recorded or {})
    if recorded is None:
        return Verdict(run, ours, ours, workings, replaces)
    # An app in another language may state its risk and nothing else.
    stated = {key.removeprefix("esd.") for key in run.recorded or ()}
    lacking = [] if "format_version" in stated else [key for key in _FACTS if key not in stated]
    filled = {key: getattr(ours, key) for key in ("recommendation_id", "trace_id", "workflow", *lacking)}
    return Verdict(run, replace(recorded, **filled), ours, workings, replaces)


def unreadable(trace_id: str, error: Exception) -> Verdict:
    """Stands for a trace that made us fail, so that it is seen and counted rather than lost."""
    run = Run(trace_id, trace_id, recommendations.UNREADABLE, "unknown", Signature(), status="incomplete")
    assessment = Assessment(trace_id, trace_id, run.workflow)
    why = f"Assessing this trace failed ({type(error).__name__}). The server's log has the cause."
    return Verdict(run, assessment, assessment, Workings(unknown_because=why))


def match(runs: Sequence[Run], stored: Sequence[Row[Any]]) -> dict[str, list[Row[Any]]]:
    """For each run's root, the stored rows that it stands for now: its own first, then those of its parts."""
    roots = {run.root_id for run in runs}
    rows = defaultdict(list, {row.root_id: [row] for row in stored if row.root_id in roots})
    parts = [row for row in stored if row.root_id not in roots]
    if parts and runs:
        largest_first = sorted(runs, key=lambda run: -len(run.steps))
        innermost = {step.span.span_id: run.root_id for run in largest_first for step in run.steps}
        for row in parts:
            rows[innermost.get(row.root_id, largest_first[0].root_id)].append(row)
    return rows


def is_unchanged(run: Run, rows: Sequence[Row[Any]]) -> bool:
    return [(row.root_id, row.fingerprint) for row in rows] == [(run.root_id, recommendations.fingerprint(run))]


def correct(connection: Connection, verdict: Verdict) -> None:
    """Put the verdict in the place of those it replaces, keeping all that reviewers said about any of them."""
    # Read again, since a reviewer may have acted while we were assessing.
    rows = recommendations.by_keys(connection, [row.key for row in verdict.replaces])
    kept, *merged = sorted(rows, key=lambda row: (row.review in _UNREVIEWED, row.key))
    if merged:
        _move_dependents(connection, [row.key for row in merged], kept.key)
        recommendations.remove(connection, merged)
    values = verdict.values()
    if kept.review not in _UNREVIEWED or (kept.review and not _was_flagged(kept)):
        # A reviewer, or a second opinion, set this; a late span does not undo it.
        values["review"] = kept.review
    recommendations.change(connection, kept, **values)
    risks = f"Risk went from {kept.risk} to {values['risk']}." if kept.risk != values["risk"] else "Risk is unchanged."
    recommendations.add_history(connection, kept.key, "corrected", f"More spans arrived. {risks}")


def _was_flagged(row: Row[Any]) -> bool:
    return "high" in (row.risk, (row.server_assessment or {}).get("hallucination_risk"))


def _move_dependents(connection: Connection, old_keys: Collection[int], key: int) -> None:
    for table in (history, nominations, second_opinions):
        connection.execute(table.update().where(table.c.recommendation_key.in_(old_keys)), {"recommendation_key": key})
