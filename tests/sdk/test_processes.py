"""Set-up that changes a whole process, so each test runs a script."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from esd_otel.traces import names
from tests.sdk.apps import fetch, records, run_script, scrape, write_script
from tests.sdk.receiver import Receiver
from tests.support.programs import ESD, esd, eventually, free_port

BIN = Path(sys.executable).parent
ESD_RUN = [*ESD, "run", "--"]
ONE_RUN = """
    import esd_otel
    esd_otel.instrument()
    with esd_otel.recommendation("triage") as rec:
        request()
        rec.conclude("Cut.", confidence="high")
    print(rec.assessment.hallucination_risk, rec.assessment.token_count)
"""
OWN_PROVIDER = """
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    provider, exporter = TracerProvider(resource=Resource({"service.name": "desk"})), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
"""
UNMODIFIED = """
    import sys, openai
    with trace.get_tracer("app").start_as_current_span("triage"):
        openai.OpenAI().chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Cut?"}])
    print("done", flush=True)
    sys.stdin.read()
"""


@contextmanager
def started(command, env):
    with Path("stderr.txt").open("w") as errors:
        process = subprocess.Popen(
            command, env=os.environ | env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True
        )
        with process:
            try:
                yield process
            finally:
                process.terminate()


def test_importing_the_package_and_decorating_does_nothing():
    run_script("""
        import sys, threading
        start = threading.Thread.start
        import esd_otel
        assert [name for name in sys.modules if name.startswith("esd_otel")] == ["esd_otel"]
        esd_otel.specialist("credit")(print), esd_otel.instrument, esd_otel.recommendation
        from prometheus_client import generate_latest
        assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider) and b"esd_" not in generate_latest()
        assert threading.active_count() == 1 and threading.Thread.start is start
    """)


def test_instrument_starts_no_thread_imports_no_framework_and_leaves_random_alone():
    result = run_script(
        "\n    import random; random.seed(1); state = random.getstate()"
        + ONE_RUN
        + """
    import sys, threading
    assert threading.active_count() == 1 and random.getstate() == state
    assert not {"openai", "agents", "langchain_core", "smolagents"} & set(sys.modules)
    """
    )
    assert result.stdout == "high 100\n"


def test_switched_off_instrument_sets_nothing_up():
    check = "    assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)"
    result = run_script(ONE_RUN + check, env={"ESD_ENABLED": "false"})
    assert (result.stdout, result.stderr) == ("unknown None\n", "")


def test_instrument_twice_joins_the_apps_provider_once_and_leaves_its_exporter_alone(endpoint):
    code = """
    import esd_otel, openai, prometheus_client
    from openinference.instrumentation.openai import OpenAIInstrumentor
    trace.set_tracer_provider(provider)
    OpenAIInstrumentor().instrument()
    seen = []
    esd_otel.instrument(config="v7")
    esd_otel.instrument(on_assessment=seen.append)
    with esd_otel.recommendation("triage"):
        openai.OpenAI().chat.completions.create(model="gpt-4o", messages=[])
    print([(found.llm_requests, found.config) for found in seen], [span.name for span in exporter.get_finished_spans()])
    print([type(found).__name__ for found in provider._active_span_processor._span_processors])
    """
    result = run_script(OWN_PROVIDER + code, env=endpoint.env)
    assert result.stdout == "[(1, 'v7')] ['ChatCompletion', 'triage']\n['SimpleSpanProcessor', 'ESDSpanProcessor']\n"
    assert result.stderr == ""


def test_provider_and_instrumentor_that_the_app_sets_up_later_still_work(endpoint):
    code = """
    import esd_otel
    early = trace.get_tracer("early")
    esd_otel.instrument()
    early.start_span("warm-up").end()
    trace.set_tracer_provider(provider)
    from openinference.instrumentation.openai import OpenAIInstrumentor
    OpenAIInstrumentor().instrument()
    import openai
    with esd_otel.recommendation("triage") as rec, early.start_as_current_span("step"):
        openai.OpenAI().chat.completions.create(model="gpt-4o", messages=[])
    print(rec.assessment.llm_requests, trace.get_tracer_provider() is provider)
    print([(span.name, span.resource.attributes["service.name"]) for span in exporter.get_finished_spans()])
    """
    result = run_script(OWN_PROVIDER + code, env=endpoint.env)
    assert result.stdout == "1 True\n[('ChatCompletion', 'desk'), ('step', 'desk'), ('triage', 'desk')]\n"
    assert result.stderr == ""


@pytest.mark.frameworks
def test_phoenix_keeps_its_exporter_when_it_registered_first():
    pytest.importorskip("phoenix.otel")
    with Receiver() as phoenix:
        code = f"\n    from phoenix.otel import register; register(endpoint='{phoenix.url}/v1/traces', verbose=False)"
        assert run_script(code + ONE_RUN).stdout == "high 100\n"
    assert [span.name for span in phoenix.spans] == ["chat", "triage"]


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_spans_and_result_are_exported_where_the_otel_variables_say(protocol):
    with Receiver(grpc=protocol == "grpc") as collector:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_SERVICE_NAME": "desk"}
        run_script(ONE_RUN, env=env | ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"} if protocol == "grpc" else {}))
    _, root = collector.spans
    assert (root.service, root.attributes[names.RISK]) == ("desk", "high")


def test_on_our_own_provider_an_unsampled_run_is_assessed_but_not_exported():
    with Receiver() as collector:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_TRACES_SAMPLER": "always_off"}
        assert run_script(ONE_RUN, env=env).stdout == "high 100\n"
    assert collector.spans == []


def test_bad_exporter_and_metrics_folder_do_not_stop_assessment():
    result = run_script(ONE_RUN, env={"OTEL_TRACES_EXPORTER": "zipkin", "PROMETHEUS_MULTIPROC_DIR": "missing"})
    assert result.stdout == "high 100\n"
    assert "zipkin" in result.stderr
    assert "PROMETHEUS_MULTIPROC_DIR" in result.stderr


@pytest.mark.parametrize("launcher", ["esd run", "opentelemetry-instrument"])
def test_unmodified_script_is_assessed_logged_and_scraped(endpoint, launcher):
    endpoint.script = "Cut. Confidence: High"
    env = endpoint.env | {"ESD_METRICS_PORT": str(port := free_port())}
    if launcher == "opentelemetry-instrument":
        env |= {f"OTEL_{signal}_EXPORTER": "none" for signal in ("TRACES", "METRICS", "LOGS")}
        env["OTEL_PYTHON_DISABLED_INSTRUMENTATIONS"] = "langchain,openai_agents,smolagents"
    under = ESD_RUN if launcher == "esd run" else [BIN / launcher]
    with started([*under, sys.executable, write_script(UNMODIFIED)], env) as process:
        assert process.stdout.readline() == "done\n"
        assert scrape(port, "esd_recommendations_total", workflow="triage", risk="high", source="sdk") == 1
    (line,) = Path("stderr.txt").read_text().splitlines()
    assert json.loads(line)["llm_requests"] == 1


def test_esd_run_keeps_arguments_exit_status_and_the_apps_sitecustomize_and_finds_its_checks():
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("MINE = True")
    Path("rules.py").write_text("from esd_otel import Finding\ndef check(run): return Finding('mine', 'Why.', 0.4)")
    script = write_script("""
        import sys, sitecustomize
        with trace.get_tracer("app").start_as_current_span("triage"):
            request()
        print(sys.argv[1:], sitecustomize.MINE)
        sys.exit(7)
    """)
    env = {"PYTHONPATH": "site", "ESD_CHECKS": "rules:check"}
    result = esd("run", sys.executable, script, "--help", "a b", env=env)
    assert (result.returncode, result.stdout) == (7, "['--help', 'a b'] True\n")
    assert [record["findings"][0]["type"] for record in records(result.stderr)] == ["mine"]


def test_esd_run_names_a_program_that_it_cannot_find():
    result = esd("run", "--", "app.py")
    assert result.returncode == 2
    assert "esd run -- python app.py" in result.stderr


WEB_APP = """
    import os, pathlib, time, esd_otel
    esd_otel.instrument()

    def application(environ, start_response):
        _, runs, name = environ["PATH_INFO"].split("/")
        for _ in range(int(runs)):
            with esd_otel.recommendation("triage"):
                request()
        # Holding this worker sends the next request to the other.
        pathlib.Path(name).touch()
        while not pathlib.Path("second").exists():
            time.sleep(0.01)
        start_response("200 OK", [])
        return [str(os.getpid()).encode()]
"""


@pytest.mark.parametrize("launcher", ["workers", "preload", "esd run"])
def test_every_scrape_adds_up_both_gunicorn_workers_even_after_they_are_replaced(launcher):
    write_script(WEB_APP)
    web, port = free_port(), free_port()
    Path("shared").mkdir()
    env = {"ESD_METRICS_PORT": str(port), "HOME": str(Path.cwd()), "TMPDIR": str(Path.cwd())}
    command = [BIN / "gunicorn", "-w2", "-t200", f"-b127.0.0.1:{web}", "app", *["--preload"] * (launcher == "preload")]
    if launcher == "esd run":
        command = [*ESD_RUN, *command]
    else:
        env["PROMETHEUS_MULTIPROC_DIR"] = "shared"
    with started(command, env), ThreadPoolExecutor() as pool:
        first = pool.submit(eventually, lambda: fetch(web, "/3/first"))
        eventually(Path("first").exists)
        workers = {fetch(web, "/2/second"), first.result()}
        assert len(workers) == 2
        assert [scrape(port, "esd_recommendations_total") for _ in range(5)] == [5] * 5
        for worker in workers:
            os.kill(int(worker), signal.SIGTERM)
        eventually(lambda: fetch(web, "/0/later") not in (None, *workers))
        assert eventually(lambda: scrape(port, "esd_recommendations_total")) == 5
    assert "esd-otel:" not in Path("stderr.txt").read_text()
    assert list(Path().glob("esd-metrics-*")) == []
