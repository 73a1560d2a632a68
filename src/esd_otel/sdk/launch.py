"""Starts an unmodified program with esd-otel inside it."""

from __future__ import annotations

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from esd_otel.errors import InputError
from esd_otel.sdk.environment import SHARED_FOLDER


def launch(command: Sequence[str]) -> NoReturn:
    """Become the program, so that its signals, streams and exit status are its own."""
    search = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    program = shutil.which(command[0], path=search)
    if program is None:
        hint = f"esd run -- python {command[0]}" if command[0].endswith(".py") else "esd run -- python app.py"
        raise InputError(f"{command[0]}: no such program. Give the whole command, as in: {hint}")
    paths = [str(Path(__file__).with_name("boot")), os.environ.get("PYTHONPATH")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    if _has_workers(command) and SHARED_FOLDER not in environment and _serves_metrics():
        environment[SHARED_FOLDER] = tempfile.mkdtemp(prefix=_folder_prefix())
    try:
        if os.name == "nt":
            sys.exit(subprocess.call([program, *command[1:]], env=environment))
        os.execve(program, [program, *command[1:]], environment)
    except OSError as error:
        raise InputError(f"{command[0]}: {error.strerror}. For a script, use: esd run -- python {command[0]}") from None


def clean_up_at_exit() -> None:
    """Remove the folder that `launch` made for this process. Forked workers inherit the handler and must not."""
    folder = Path(os.environ.get(SHARED_FOLDER, ""))

    def clean_up() -> None:
        if folder.name.startswith(_folder_prefix()):
            shutil.rmtree(folder, ignore_errors=True)

    atexit.register(clean_up)


def _folder_prefix() -> str:
    return f"esd-metrics-{os.getpid()}-"


def _has_workers(command: Sequence[str]) -> bool:
    return any(Path(word).name == "gunicorn" or word.startswith(("--workers", "--reload")) for word in command)


def _serves_metrics() -> bool:
    from esd_otel.settings import load_settings

    try:
        settings = load_settings()
    except InputError:
        return False
    return settings.enabled and settings.metrics_port is not None
