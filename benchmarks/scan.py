"""`esd scan` on a file of JSON lines, and on one ten times larger: python -m benchmarks.scan DATA_FOLDER"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

GROWTH = 10


def write_copies(lines: list[str], copies: int, path: Path) -> None:
    """The same traces again under fresh ids."""
    with path.open("w") as file:
        for index, line in enumerate(lines):
            trace_id = json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["traceId"]
            file.writelines(line.replace(trace_id, f"{copy + 1:016x}{index:016x}") for copy in range(copies))


def measure(path: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    process = subprocess.Popen([sys.executable, "-m", "esd_otel", "scan", "--json", path], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("esd scan failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    convert = [sys.executable, data / "tools" / "runs_to_otlp.py", data / "runs" / "tau2.jsonl.gz"]
    lines = subprocess.run(convert, capture_output=True, text=True, check=True).stdout.splitlines(keepends=True)
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for copies in (2, 2 * GROWTH):
            path = Path(folder, f"{copies}.jsonl")
            write_copies(lines, copies, path)
            seconds, megabytes = measure(path)
            results.append((seconds, megabytes))
            size = path.stat().st_size / 1e6
            print(f"{len(lines) * copies:>6,} runs, {size:4.0f} MB: {seconds:5.1f} s of CPU, peak {megabytes:.0f} MB")
    (small_seconds, small_memory), (large_seconds, large_memory) = results
    print(f"{GROWTH} times the file: {large_seconds / small_seconds:.1f} times the time (target: at most 11)")
    print(f"{GROWTH} times the file: {large_memory / small_memory:.2f} times the memory (target: at most 1.5)")


if __name__ == "__main__":
    main()
