"""`esd run` puts this folder on PYTHONPATH, so Python runs this file before the app."""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path


def _start() -> None:
    try:
        from esd_otel.sdk import launch, zero_code

        launch.clean_up_at_exit()
        zero_code.start()
    except Exception as error:
        print(
            f"esd-otel: {sys.executable} runs without it ({error!r}). Install esd-otel in the app's environment.",
            file=sys.stderr,
        )


def _run_the_hidden_sitecustomize() -> None:
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    sys.path[:] = [folder for folder in sys.path if Path(folder) != Path(__file__).parent]
    try:
        _run_the_hidden_sitecustomize()
    finally:
        _start()
