import subprocess
import sys


def test_help_and_importing_the_package_load_no_machinery():
    script = "import sys, esd_otel.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"openai", "opentelemetry", "prometheus_client", "pydantic", "sqlalchemy"} & set(loaded) == set()
