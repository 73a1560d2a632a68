"""Senders that write down what was acknowledged, to be compared with the store afterwards."""

import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
from sqlalchemy import select

from esd_otel.server.store import Store, recommendations, spans
from esd_otel.server.store.schema import traces
from tests.support.programs import eventually
from tests.support.server import assert_counts_agree
from tests.support.traces import Trace, as_protobuf

RETRIED = (429, 502, 503, 504, "no answer")
"""As by the Collector, which drops a batch on any other reply."""


def mixed_run(chance):
    trace = Trace()
    return trace.shortcut() if chance.random() < 0.1 else trace.honest()


class Ledger:
    """Sends until its block ends. Runs are split across requests, shuffled, and now and then sent twice."""

    def __init__(self, urls, seed, senders=2, runs_at_once=3, pause_seconds=0.02, make_run=mixed_run):
        self._urls, self._seeds = urls, [f"{seed}/{n}" for n in range(senders)]
        self._runs_at_once, self._pause_seconds, self._make_run = runs_at_once, pause_seconds, make_run
        self._stopping, self._lock = threading.Event(), threading.Lock()
        self._abandoned = False
        self.replies = Counter()
        self.acknowledged = defaultdict(set)

    def __enter__(self):
        self._threads = ThreadPoolExecutor(len(self._seeds))
        self._senders = [self._threads.submit(self._send_runs, random.Random(seed)) for seed in self._seeds]
        return self

    def __exit__(self, failure, *_):
        self._abandoned = failure is not None
        self._stopping.set()
        self._threads.shutdown()
        for sender in self._senders:
            sender.result()

    def wait_for(self, reply, n=5):
        """Until `n` more requests have had this reply."""
        target = self.replies[reply] + n
        eventually(lambda: self.replies[reply] >= target or [s.result() for s in self._senders if s.done()], 120)

    def check(self, database):
        """Every acknowledged span is stored, and every run is assessed once, on all of its spans."""
        with closing(Store(database)) as store:
            waiting = select(traces.c.trace_id).where(traces.c.due_at.is_not(None))
            with store.read() as connection:
                eventually(lambda: self.acknowledged.keys().isdisjoint(connection.scalars(waiting).all()), 300)
                for trace_id, span_ids in self.acknowledged.items():
                    stored = spans.load_traces(connection, [trace_id]).get(trace_id, [])
                    assert sorted(span.span_id for span in stored) == sorted(span_ids), f"{trace_id}: spans differ"
                    rows = recommendations.of_traces(connection, [trace_id])
                    found, llm_requests = [(row.status, row.llm_requests) for row in rows], len(span_ids) - 2
                    assert found == [("complete", llm_requests)], f"{trace_id}: stored as {found}"
            assert_counts_agree(store)

    def _send_runs(self, chance):
        with httpx.Client(timeout=30, trust_env=False) as client:
            while not self._stopping.wait(self._pause_seconds):
                mixed = [span for _ in range(self._runs_at_once) for span in self._make_run(chance)]
                chance.shuffle(mixed)
                parts = [mixed[n::3] for n in range(3)]
                for part in parts + chance.sample(parts, chance.random() < 0.2):
                    self._deliver(client, chance.choice(self._urls), part)

    def _deliver(self, client, url, part):
        body, headers = as_protobuf(part), {"Content-Type": "application/x-protobuf"}
        while not self._abandoned:
            try:
                reply = client.post(f"{url}/v1/traces", content=body, headers=headers)
                status = reply.status_code
            except httpx.TransportError:
                status = "no answer"
            with self._lock:
                self.replies[status] += 1
                if status == 200:
                    for span in part:
                        self.acknowledged[span.trace_id.hex()].add(span.span_id.hex())
                    return
            assert status in RETRIED, f"HTTP {status} loses the batch: {reply.content}"
            assert status not in (429, 503) or "retry-after" in reply.headers
            time.sleep(0.1)
