"""The ESD health dashboard."""

from __future__ import annotations

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from mixin.panels import chart, frame
from mixin.queries import HEARTBEAT, RUNS, growth, once, select, stored

_WORKFLOW = 'workflow=~"$workflow"'


def _events(series: str, *by: str) -> str:
    """Each process counts its own, so they add up."""
    return f"sum by ({', '.join(by)}) ({growth(series, '$window')})"


def _or_none(expr: str) -> str:
    """Zero when nothing has gone wrong yet, but still no data when nothing is scraped."""
    return f"{expr} or on () 0 * sum({HEARTBEAT})"


def dashboard() -> Dashboard:
    board = frame("esd-health", "ESD health", "Whether esd-otel sees every run, and in time.", ["workflow"])
    ingest = (
        chart(
            "Spans received",
            "If this falls while your agents are busy, check the Collector's log and its queue.",
            "cps",
            {"all replicas": "sum(rate(esd_spans_received_total[$__rate_interval]))"},
        ),
        chart(
            "Ingest requests",
            "401 is a wrong token, 413 too large a batch, 429 a backlog and 503 the database. "
            "Senders retry only the last two, so fix the others first.",
            "reqps",
            {"{{status}}": "sum by (status) (rate(esd_ingest_requests_total[$__rate_interval]))"},
        ),
        chart(
            "Runs by source",
            "An app (`sdk`) and the server count the same runs. If the server has fewer, look for sampling or a "
            "broken export between them.",
            "short",
            {"{{source}}": _events(select(RUNS, _WORKFLOW), "source")},
        ),
        chart(
            "Assessment lag",
            "How long the oldest finished run has waited. If it keeps growing, add a replica.",
            "s",
            {"lag": stored("esd_assessment_lag_seconds")},
        ),
        chart(
            "Pending traces",
            "Received and not yet assessed. At `max_pending_traces` senders are told to wait; add a replica before.",
            "short",
            {"pending": stored("esd_pending_traces")},
        ),
        chart(
            "Processes scraped",
            "Compare with what you deployed. Find a missing one on Prometheus's Targets page.",
            "short",
            {"{{source}}": f"count by (source) (group by (source, job, instance) ({HEARTBEAT}))"},
        ),
    )
    losses = (
        chart(
            "Drops",
            "What a limit made us discard. Raise the limit that the reason names, or send less.",
            "short",
            {"{{source}} {{reason}}": _events("esd_dropped_total", "source", "reason")},
        ),
        chart(
            "Incomplete runs",
            "Their root span never came. Look for agents killed before they flush, or sampling ahead of the server.",
            "short",
            {"{{workflow}}": _or_none(once(growth(select("esd_incomplete_runs_total", _WORKFLOW), "$window")))},
        ),
        chart(
            "Lone LLM calls",
            "Calls outside any run are not assessed. If they are an agent's, wrap it in `recommendation()`.",
            "short",
            {"{{source}}": _or_none(_events("esd_lone_llm_calls_total", "source"))},
        ),
    )
    errors = (
        chart(
            "Our own errors",
            "They never reach your app. Search its log, or the server's, for `esd_otel`.",
            "short",
            {"{{source}} {{where}}": _events("esd_errors_total", "source", "where")},
        ),
        chart(
            "Second opinions and judge errors",
            "`not_checked` is an error. If it rises, check the judge's key, model and address.",
            "short",
            {"{{checker}} {{outcome}}": _or_none(_events("esd_second_opinions_total", "checker", "outcome"))},
        ),
        chart(
            "Judge spend in the last day",
            "Second opinions stop at `judge_usd_per_day`. Raise it, or lower `second_opinion_sample`.",
            "currencyUSD",
            {"spend": f"sum({growth('esd_judge_cost_usd_total', '1d')})"},
        ),
    )
    for title, panels in {"Ingest": ingest, "What we missed": losses, "Errors and the judge": errors}.items():
        board.with_row(Row(title))
        for panel in panels:
            board.with_panel(panel)
    return board
