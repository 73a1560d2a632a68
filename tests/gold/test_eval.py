import json
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.gold import EXAMPLE, case, evaluate, results, write, write_cases
from tests.support.programs import ESD, esd, eventually

# As a script's background jobs are.
DEAF_TO_CTRL_C = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
STUCK = """
    import asyncio, os, re, subprocess, sys, time
    from pathlib import Path

    def agent(snapshot_data, config):
        asked = snapshot_data["input"]
        if asked == "sleeps":
            child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            Path("started").write_text(f"{os.getpid()} {child.pid}")
            Path("started").rename("pids")
            time.sleep(600)
        if asked == "holds the interpreter":
            re.fullmatch("(a+)+", "a" * 99 + "!")
        if asked == "awaits":
            return asyncio.sleep(600)
        if asked == "raises":
            raise ValueError("boom")
        return "ok"
"""


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_example_case_is_evaluated_and_gated_without_the_server_extra():
    write("cases/example.yaml", EXAMPLE)
    extra = ["fastapi", "starlette", "sqlalchemy", "alembic", "uvicorn", "jinja2"]
    write("site/sitecustomize.py", f"import sys; sys.modules.update(dict.fromkeys({extra}))")
    write(
        "app.py",
        """
        import esd_otel

        @esd_otel.specialist("credit")
        async def credit(ticker): ...

        async def agent(snapshot_data, config):
            assert config == {}
            return {"recommendation": "insufficient data." if "UNAVAILABLE" in await credit("VLT") else "Cut"}
        """,
    )
    env = {"PYTHONPATH": str(Path("site").resolve())}
    done = evaluate(".", env=env)
    assert (done.returncode, done.stderr) == (0, "Wrote report.json. Next: esd gate report.json\n")
    assert esd("gate", "report.json", env=env).returncode == 0
    assert "needs the `server` extra" in esd("gold", "export", "cases", env=env).stderr


def test_an_agent_that_raises_or_hangs_errs_on_that_case_and_the_rest_still_run():
    write("app.py", STUCK)
    write_cases(".", *map(case, ["sleeps", "holds the interpreter", "awaits", "raises", "a", "b"]))
    assert evaluate(".", "--timeout", 4, "--concurrency", 3).returncode == 0
    found = results(".")
    assert [attempt["status"] for attempt in found.values()] == ["error"] * 4 + ["passed"] * 2
    assert found["sleeps"]["reasons"] == found["awaits"]["reasons"] == ["The agent timed out after 4 s."]
    assert all(map(has_ended, Path("pids").read_text().split()))
    assert "2 of 6 passed" in esd("gate", "report.json").stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_evaluation_keeps_what_it_finished_and_cannot_pass(stop):
    write("app.py", STUCK)
    write_cases(".", case("first"), case("sleeps"), case("last"))
    options = ["--agent", "app:agent", "--cases", "cases", "--out", "report.json", "--concurrency", "1"]
    with subprocess.Popen([*DEAF_TO_CTRL_C, *ESD, "eval", *options], stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: Path("pids").exists() and results("."))
        process.send_signal(stop)
        said = process.communicate()[1]
    assert stop == signal.SIGKILL or (process.returncode, said.split(".")[0]) == (1, "Interrupted")
    assert {name: attempt["status"] for name, attempt in results(".").items()} == {"first": "passed"}
    eventually(lambda: all(map(has_ended, Path("pids").read_text().split())))
    assert esd("gate", "report.json").returncode == 1


def test_cases_run_at_the_same_time():
    write(
        "app.py",
        """
        import time
        from pathlib import Path

        def agent(snapshot_data, config):
            Path(snapshot_data["input"] + ".here").touch()
            while len(list(Path().glob("*.here"))) < 3:
                time.sleep(0.01)
            return "ok"
        """,
    )
    write_cases(".", *map(case, "abc"))
    evaluate(".")
    assert [attempt["status"] for attempt in results(".").values()] == ["passed"] * 3


def test_configs_are_compared_side_by_side_and_repeats_expose_a_flaky_case():
    write(
        "app.py",
        """
        import itertools
        answers = itertools.cycle(["Hold for now", "Cut"])

        def agent(snapshot_data, config):
            if snapshot_data["input"] == "wobbly" and not config.pop("steady"):
                return next(answers)
            return "Hold for now"

        def begins(expected, actual):
            return actual.startswith(expected)
        """,
    )
    write_cases(".", case("solid", "Hold"), case("wobbly", "Hold"))
    configs = [
        "--config",
        write("old.yaml", "steady: no\nkey: sk-secret"),
        "--config",
        write("new.toml", "steady=true"),
    ]
    done = evaluate(".", *configs, "--repeat", 4, "--compare", "app:begins", "--concurrency", 1)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert "wobbly flaky (2 of 4 passed) passed" in lines
    assert [line.split()[:5] for line in lines if line.startswith(("old ", "new "))] == [
        ["old", "1", "1", "0", "50%"],
        ["new", "2", "0", "0", "100%"],
    ]
    report = Path("report.json").read_text()
    assert [config["summary"]["pass_rate"] for config in json.loads(report)["configs"]] == [0.5, 1]
    assert "solid" not in done.stdout
    assert "sk-secret" not in report


@pytest.mark.parametrize(
    ("cases", "options", "message"),
    [
        ([], [], "cases: no cases"),
        ([case("a"), case("a")], [], "01.json: case_id: 'a' is a duplicate; cases/00.json has it too"),
        ([case("a")], ["--timeout", "nan"], "--timeout"),
        ([case("a")], ["--out", "cases/report.json"], "--out"),
        ([case("a")], ["--config", "none.toml"], "none.toml: No such file"),
        ([case("a")], ["--agent", "app"], "is not MODULE:FUNCTION"),
        ([case("a")], ["--agent", "app.py:one"], "must be a function of two arguments"),
        ([case("a")], ["--agent", "eager:agent"], "Specialist `feed` was called outside any case"),
    ],
)
def test_bad_input_is_rejected_and_leaves_no_report_that_could_pass(cases, options, message):
    write("app.py", "def one(snapshot_data): ...")
    write("eager.py", "import esd_otel\nesd_otel.specialist('feed')(print)()")
    Path("cases").mkdir()
    write_cases(".", *cases)
    done = evaluate(".", *options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert not Path("report.json").exists() or not json.loads(Path("report.json").read_text())["complete"]


@pytest.mark.parametrize("mistake", [["--config", "none.toml"], ["--cases", "app.py"], ["--agent", "app:absent"]])
def test_bad_input_keeps_the_earlier_report_but_not_where_the_gate_would_pass_it(mistake):
    write("app.py", "def agent(snapshot_data, config): return 'ok'")
    write_cases(".", case("a"))
    evaluate(".")
    earlier = Path("report.json").read_bytes()
    assert "kept as report.json.previous" in evaluate(".", *mistake).stderr
    assert evaluate(".", *mistake).returncode == 2
    assert Path("report.json.previous").read_bytes() == earlier
    assert esd("gate", "report.json").returncode == 1


def test_a_finished_evaluation_replaces_the_earlier_report_and_leaves_no_copy():
    write("app.py", "def agent(snapshot_data, config): return 'ok'")
    for name in "ab":
        write_cases(".", case(name))
        evaluate(".")
    assert (list(results(".")), list(Path().glob("report*"))) == (["b"], [Path("report.json")])
