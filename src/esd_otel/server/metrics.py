"""The server's metrics: the SDK's, what this replica did, and what the store holds."""

from __future__ import annotations

from collections import Counter as Tally
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, ProcessCollector
from prometheus_client.metrics_core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import Connection, func, select

from esd_otel.server.store import Store, overview, spans
from esd_otel.server.store.counts import ALL_TIME
from esd_otel.server.store.database import UNAVAILABLE, now
from esd_otel.server.store.schema import counts, nominations, recommendations
from esd_otel.settings import Settings
from esd_otel.sinks.prometheus import Metrics

_SOURCE = "server"


class ServerMetrics(Metrics):
    def __init__(self, store: Store, settings: Settings) -> None:
        self.registry = CollectorRegistry()
        super().__init__(self.registry, "server", settings.max_label_values)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"esd_{name}_total", meaning, ("source", *labels), registry=self.registry)

        self.spans_received = counter("spans_received", "Spans stored").labels(_SOURCE)
        self.judge_cost = counter("judge_cost_usd", "What second opinions cost, where known").labels(_SOURCE)
        self._ingest_requests = counter("ingest_requests", "OTLP requests, by the HTTP status of the reply", "status")
        self._opinions = counter("second_opinions", "Second opinions, by verdict", "checker", "outcome")
        # `increase()` cannot see the step with which a series is born.
        for status in (200, 400, 401, 413, 429, 503):
            self.request(status, 0)
        for where in ("store", "assess", "examiner"):
            self.error(where, 0)
        for reason in ("invalid_span", "span_limit"):
            self.dropped(reason, 0)
        self.registry.register(_StoreGauges(store, settings, self))
        ProcessCollector(registry=self.registry)

    def request(self, status: int, n: int = 1) -> None:
        self._ingest_requests.labels(_SOURCE, str(status)).inc(n)

    def second_opinion(self, checker: str, outcome: str, n: int = 1) -> None:
        self._opinions.labels(_SOURCE, checker, outcome).inc(n)


class _StoreGauges(Collector):
    """Read at each scrape, so every replica reports the same."""

    def __init__(self, store: Store, settings: Settings, metrics: Metrics) -> None:
        self._store, self._settings, self._metrics = store, settings, metrics

    def collect(self) -> list[GaugeMetricFamily]:
        try:
            with self._store.read() as connection:
                return [*self._backlog(connection), *self._review(connection)]
        except UNAVAILABLE:
            # The counters matter most just when the database is down.
            self._metrics.error("store")
            return []

    def _backlog(self, connection: Connection) -> Iterator[GaugeMetricFamily]:
        yield _gauge("pending_traces", "Traces waiting to be assessed", {(): spans.backlog(connection, self._settings)})
        yield _gauge("assessment_lag_seconds", "How far behind assessing is", {(): spans.lag_seconds(connection)})

    def _review(self, connection: Connection) -> Iterator[GaugeMetricFamily]:
        sizes: dict[tuple[str, ...], float] = defaultdict(int)
        ages: dict[tuple[str, ...], float] = defaultdict(float)
        verdicts: Tally[tuple[str, ...]] = Tally()
        groups = counts.c.workflow, counts.c.review, counts.c.risk
        totals = select(*groups, func.sum(counts.c.n)).where(counts.c.width == ALL_TIME).group_by(*groups)
        decided = set()
        for name, review, risk, n in connection.execute(totals).all():
            workflow = self._metrics.label("workflow", name)
            waiting = review == "pending"
            sizes[workflow,] += int(n) if waiting else 0
            ages[workflow,] = max(ages[workflow,], _oldest_age(connection, name) if waiting else 0)
            if risk == "high" and review in ("confirmed", "released"):
                verdicts[workflow, review] += int(n)
                decided.add(name)
        kinds = recommendations.c.workflow, nominations.c.flag_type
        nominated = select(*kinds, func.count()).where(recommendations.c.key == nominations.c.recommendation_key)
        for name, flag_type, n in connection.execute(nominated.group_by(*kinds)):
            verdicts[self._metrics.label("workflow", name), flag_type] += n

        yield _gauge("review_queue_size", "Recommendations awaiting review", sizes, "workflow")
        yield _gauge("review_queue_oldest_age_seconds", "How long the oldest has waited", ages, "workflow")
        yield _gauge("reviews", "Reviewers' verdicts on stored recommendations", verdicts, "workflow", "verdict")
        precision = self._precision(connection, decided)
        yield _gauge("flag_precision", "Share of reviewed flags that were confirmed", precision, "workflow")

    def _precision(self, connection: Connection, names: Iterable[str]) -> dict[tuple[str, ...], float]:
        confirmed: Tally[str] = Tally()
        decided: Tally[str] = Tally()
        for name in names:
            workflow = self._metrics.label("workflow", name)
            found = overview.precision(connection, self._settings, name)
            confirmed[workflow] += found.confirmed
            decided[workflow] += found.confirmed + found.released
        return {(workflow,): confirmed[workflow] / n for workflow, n in decided.items() if n}


def _oldest_age(connection: Connection, workflow: str) -> float:
    waiting = (recommendations.c.review == "pending") & (recommendations.c.workflow == workflow)
    oldest: float | None = connection.scalar(select(func.min(recommendations.c.received_at)).where(waiting))
    return 0.0 if oldest is None else now(connection) - oldest


def _gauge(name: str, meaning: str, values: Mapping[tuple[str, ...], float], *labels: str) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"esd_{name}", meaning, labels=("source", *labels))
    for key, value in values.items():
        family.add_metric((_SOURCE, *key), value)
    return family
