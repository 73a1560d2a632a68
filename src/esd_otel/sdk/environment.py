"""Other libraries' variables, which we honour too."""

import os

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""Where prometheus-client adds up the metrics of several processes."""


def is_true(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() == "true"
