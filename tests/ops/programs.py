"""Running the stack's programs natively, on the files that Compose mounts."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.programs import ROOT, eventually, free_port, program
from tests.support.server import answers

ALERTMANAGER_CONFIG = ROOT / "prometheus" / "alertmanager.sh"


def replaced(text, changes):
    for old, new in changes.items():
        assert old in text, f"{old!r} is no longer in the file"
        text = text.replace(old, new)
    return text


@contextmanager
def started(command, ready_url, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            eventually(lambda: answers(process, ready_url), 120)
            yield process
        finally:
            process.terminate()


@contextmanager
def webhook():
    """Yields its address, and a list that fills with the path and JSON of each notification."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


@contextmanager
def alertmanager(folder, **addresses):
    """Yields its host and port. It notifies without the usual wait."""
    command = program("prometheus-alertmanager")
    config = subprocess.check_output(["sh", ALERTMANAGER_CONFIG], env={"PATH": os.defpath} | addresses, text=True)
    (folder / "alertmanager.yml").write_text(replaced(config, {"group_wait: 30s": "group_wait: 0s"}))
    address = f"127.0.0.1:{free_port()}"
    options = f"--config.file={folder}/alertmanager.yml", f"--storage.path={folder}", "--cluster.listen-address="
    with started([command, *options, f"--web.listen-address={address}"], f"http://{address}/-/ready"):
        yield address
