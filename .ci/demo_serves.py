"""Check that `esd demo --serve`, as installed beside this Python, serves a flagged recommendation and its page."""

import json
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

command = [Path(sys.executable).with_name("esd"), "demo", "--serve", "--traffic", "degraded"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
    try:
        url = demo.stdout.readline().split()[-1]
        deadline = time.monotonic() + 120
        while not (flagged := json.load(urlopen(f"{url}/api/recommendations?risk=high", timeout=60))["items"]):
            assert time.monotonic() < deadline, "nothing was flagged"
            time.sleep(0.5)
        assert b"Flagged" in urlopen(f"{url}/traces/{flagged[0]['trace_id']}", timeout=60).read()
    finally:
        demo.terminate()
