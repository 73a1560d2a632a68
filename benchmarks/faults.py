"""Break the server under load, and compare the store with a ledger of what it acknowledged.

    python -m benchmarks.faults [--kills 50] [--seed 1]

Throughout, an instrumented app exports to that server and fetches its baselines, and must go on working.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import psutil

from tests.support.endpoint import Endpoint
from tests.support.judge import judged_by
from tests.support.ledger import Ledger
from tests.support.metrics import metric
from tests.support.postgres import Postgres, new_database
from tests.support.programs import eventually
from tests.support.server import ServerProcess
from tests.support.traces import START_NS, Trace

APP = """
import sys, time
from opentelemetry import trace
import esd_otel

esd_otel.instrument()

@esd_otel.specialist("credit")
def credit():
    return "Rated BBB."

with open(sys.argv[1], "a", buffering=1) as finished:
    while True:
        began = time.monotonic()
        with esd_otel.recommendation("app") as rec:
            trace.get_tracer("app").start_span("chat", attributes={"openinference.span.kind": "LLM"}).end()
            assert rec.conclude(credit(), confidence="low").llm_requests == 1
        print(time.monotonic() - began, file=finished)
        time.sleep(0.05)
"""

A_DAY_AHEAD = """
import time
real, real_ns = time.time, time.time_ns
time.time, time.time_ns = lambda: real() + 86_400, lambda: real_ns() + 86_400 * 10**9
from esd_otel.cli import main
main()
"""


class App:
    def __init__(self, url, folder):
        self._log = Path(folder) / "app.log"
        self._log.write_text("")
        settings = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": url,
            "OTEL_BSP_SCHEDULE_DELAY": "100",
            "ESD_BASELINE": url,
            "ESD_BASELINE_REFRESH_SECONDS": "0.5",
        }
        command = [sys.executable, "-c", APP, self._log]
        self._process = subprocess.Popen(command, cwd=folder, env=os.environ | settings, stderr=subprocess.DEVNULL)

    @property
    def seconds(self):
        """What each finished run took."""
        assert self._process.poll() is None, "the app failed"
        return [float(line) for line in self._log.read_text().split("\n")[:-1]]

    def goes_on_working(self):
        target = len(self.seconds) + 15
        eventually(lambda: len(self.seconds) >= target)

    def close(self):
        self._process.kill()
        self._process.wait()


def server(database, **settings):
    return ServerProcess(database, log=subprocess.DEVNULL, quiet_seconds=0.2, **settings)


@contextmanager
def under_load(name, servers, database, folder, seed, **load):
    with closing(App(servers[0].url, folder)) as app:
        eventually(lambda: scrape(servers, "esd_recommendations_total", workflow="app"))
        with Ledger([each.url for each in servers], seed, **load) as ledger:
            ledger.wait_for(200)
            yield ledger, app
            ledger.wait_for(200)
        ledger.check(database)
        replies = ", ".join(f"{reply}: {n:,}" for reply, n in ledger.replies.items())
        print(f"{name}: {len(ledger.acknowledged):,} runs acknowledged, each stored whole and once ({replies}).")
        print(f"  The app finished {len(app.seconds):,} runs; its slowest took {max(app.seconds) * 1000:.0f} ms.")


def scrape(servers, name, **labels):
    return sum(metric(httpx.get(f"{s.url}/metrics", timeout=60, trust_env=False).text, name, **labels) for s in servers)


def kill_9(folder, seed, kills=3):
    database, chance = new_database("sqlite", folder), random.Random(seed)
    with server(database) as esd, under_load(f"{kills} kills", [esd], database, folder, seed) as (ledger, app):
        for turn in range(kills):
            time.sleep(chance.random())
            esd.kill()
            if not turn:
                app.goes_on_working()
            esd.start()
            ledger.wait_for(200)


def frozen_server(folder, seed):
    database = new_database("sqlite", folder)
    with server(database) as esd, under_load("Frozen server", [esd], database, folder, seed) as (_, app):
        esd.process.send_signal(signal.SIGSTOP)
        try:
            app.goes_on_working()
        finally:
            esd.process.send_signal(signal.SIGCONT)


def postgresql_restart(folder, seed):
    with closing(Postgres()) as postgres:
        database = postgres.new_database()
        with server(database) as esd, under_load("PostgreSQL restart", [esd], database, folder, seed) as (ledger, app):
            postgres.crash()
            try:
                ledger.wait_for(503)
                app.goes_on_working()
                for path in ("/healthz", "/api/recommendations"):
                    assert httpx.get(esd.url + path, timeout=60, trust_env=False).status_code == 503
                assert scrape([esd], "esd_errors_total", where="store")
            finally:
                postgres.start()


def full_disk(folder, seed):
    """A limit on the size of the server's files stands for the disk: each write past it fails."""
    database = new_database("sqlite", folder)
    with server(database) as esd, under_load("Full disk", [esd], database, folder, seed) as (ledger, app):
        process = psutil.Process(esd.process.pid)
        unlimited = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (100_000, unlimited[1]))
        ledger.wait_for(503)
        app.goes_on_working()
        assert httpx.get(f"{esd.url}/api/recommendations", timeout=60, trust_env=False).status_code == 200
        process.rlimit(psutil.RLIMIT_FSIZE, unlimited)


def faster_sender(folder, seed):
    database = new_database("sqlite", folder)
    load = {"senders": 4, "runs_at_once": 25, "pause_seconds": 0}
    with (
        server(database, max_pending_traces=20) as esd,
        under_load("Faster sender", [esd], database, folder, seed, **load) as (ledger, app),
    ):
        ledger.wait_for(429, 20)
        app.goes_on_working()


def hanging_judge(folder, seed):
    database, asked, released = new_database("sqlite", folder), threading.Event(), threading.Event()

    def hang(request):
        asked.set()
        released.wait()
        return "Too late."

    with Endpoint(hang) as judge:
        settings = judged_by(judge, second_opinion_sample=1, judge_timeout_seconds=3_600)
        try:
            with (
                server(database, **settings) as esd,
                under_load("Hanging judge", [esd], database, folder, seed) as (_, app),
            ):
                eventually(asked.is_set)
                app.goes_on_working()
        finally:
            released.set()


def disagreeing_clocks(folder, seed):
    """Senders are years out, and one replica is so far ahead that by its clock everything is past retention."""

    def run_out_of_time(chance):
        spans = Trace(START_NS + chance.randint(-50, 50) * 365 * 86_400 * 10**9).honest()
        spans[1].start_time_unix_nano -= 3_600 * 10**9
        spans[1].end_time_unix_nano -= 3_600 * 10**9
        return spans

    with closing(Postgres()) as postgres:
        database = postgres.new_database()
        with (
            server(database, retention_days=0.5) as right,
            server(database, retention_days=0.5, command=[sys.executable, "-c", A_DAY_AHEAD]) as ahead,
            under_load("Clocks", [right, ahead], database, folder, seed, make_run=run_out_of_time) as (ledger, _),
        ):
            ledger.wait_for(200, 30)
            # Retention sweeps as a replica starts.
            ahead.kill()
            ahead.start().wait_until_up()
            assert scrape([right, ahead], "esd_incomplete_runs_total") == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        kill_9(folder, arguments.seed, arguments.kills)
        for fault in (frozen_server, postgresql_restart, full_disk, faster_sender, hanging_judge, disagreeing_clocks):
            fault(folder, arguments.seed)


if __name__ == "__main__":
    main()
