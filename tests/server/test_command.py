import re
import signal
import socket
import subprocess

import httpx
import pytest

from esd_otel.errors import InputError
from tests.support.programs import ESD, esd
from tests.support.server import serve


def test_serve_prints_its_address_makes_a_sqlite_file_and_stops_cleanly(tmp_path):
    with subprocess.Popen([*ESD, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            assert process.stderr.readline().endswith(f"OTEL_EXPORTER_OTLP_ENDPOINT={url}\n")
            assert httpx.get(f"{url}/healthz", trust_env=False, timeout=60).json() == {"status": "ok"}
        finally:
            process.send_signal(signal.SIGTERM)

        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["esd.db"]


def test_serve_refuses_an_open_address_without_tokens(tmp_path):
    result = esd("serve", "--host", "0.0.0.0", "--port", 0, env={"ESD_INGEST_TOKEN": "only-one"}, timeout=120)

    assert (result.returncode, "ESD_REVIEW_TOKEN" in result.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"ingest_token": "same", "review_token": "same"}, "must differ"),
        ({"host": "0.0.0.0", "ingest_token": "one", "review_token": " "}, "ESD_REVIEW_TOKEN"),
        ({"database": "esd.db"}, "must be a URL"),
        ({"database": "sqlite://"}, "must be a URL"),
        ({"database": "mysql://kim:hunter2@db/esd"}, "must be a URL"),
        ({"database": "sqlite:///no/such/folder.db"}, "unable to open"),
        ({"database": "sqlite:///notes.txt"}, "not a database"),
        ({"baseline": "notes.txt"}, "not a baseline file"),
    ],
)
def test_a_mistake_in_the_settings_is_named(sqlite, tmp_path, settings, cause):
    (tmp_path / "notes.txt").write_text("Not what it should be. " * 100)

    with pytest.raises(InputError, match=cause) as raised, serve(**{"database": sqlite} | settings):
        pass

    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("setting", ["port", "grpc_port"])
def test_a_port_in_use_is_named(sqlite, setting):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"Cannot listen on 127.0.0.1:{port}"), serve(sqlite, **{setting: port}):
            pass
