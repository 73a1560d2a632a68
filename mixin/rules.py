"""The alerts in Prometheus's form and in Grafana's."""

from __future__ import annotations

from typing import Any

from mixin.alerts import ALERTS, METRICS_ABSENT, Alert

_GROUP = "esd-otel"


def prometheus_rules(url: str, runbook: str) -> dict[str, Any]:
    rules = [
        {
            "alert": alert.name,
            "expr": alert.expr,
            "for": alert.pending,
            "labels": {"severity": alert.severity},
            "annotations": _annotations(alert, url, runbook),
        }
        for alert in ALERTS
    ]
    return {"groups": [{"name": _GROUP, "interval": "1m", "rules": rules}]}


def grafana_rules(url: str, runbook: str, datasource: str) -> dict[str, Any]:
    rules = [_grafana_rule(alert, _annotations(alert, url, runbook), datasource) for alert in ALERTS]
    return {
        "apiVersion": 1,
        "groups": [{"orgId": 1, "name": _GROUP, "folder": "ESD", "interval": "1m", "rules": rules}],
    }


def grafana_rules_removed() -> dict[str, Any]:
    """Grafana keeps a provisioned rule after its file is gone, and would go on paging beside Prometheus."""
    return {"apiVersion": 1, "deleteRules": [{"orgId": 1, "uid": alert.name} for alert in ALERTS]}


def _annotations(alert: Alert, url: str, runbook: str) -> dict[str, str]:
    return {
        "summary": alert.summary,
        "description": alert.description,
        "recommendations_url": url + alert.page,
        "runbook_url": f"{runbook}#{alert.name.lower()}",
    }


def _grafana_rule(alert: Alert, annotations: dict[str, str], datasource: str) -> dict[str, Any]:
    # With a zero for each healthy workflow, Grafana lists it as Normal and resolves its alert at once.
    query = {"refId": "A", "expr": f"({alert.expr})\nor\n{alert.at_rest}", "instant": True, "range": False}
    above_zero = {
        "refId": "B",
        "type": "threshold",
        "expression": "A",
        "conditions": [{"evaluator": {"type": "gt", "params": [0]}}],
    }
    return {
        "uid": alert.name,
        "title": alert.name,
        "condition": "B",
        "data": [
            {"refId": "A", "datasourceUid": datasource, "relativeTimeRange": {"from": 600, "to": 0}, "model": query},
            {"refId": "B", "datasourceUid": "__expr__", "relativeTimeRange": {"from": 0, "to": 0}, "model": above_zero},
        ],
        "for": alert.pending,
        "noDataState": "OK",
        # An unreachable Prometheus should raise one warning, not every alert and a page.
        "execErrState": "Error" if alert is METRICS_ABSENT else "KeepLast",
        "labels": {"severity": alert.severity},
        "annotations": {name: text.replace("$value", "$values.A.Value") for name, text in annotations.items()},
    }
