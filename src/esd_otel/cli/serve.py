"""`esd serve`"""

from __future__ import annotations

from typing import Annotated

import typer

from esd_otel.cli.terminal import say
from esd_otel.errors import require_extra

app = typer.Typer()


@app.command("serve")
def serve(
    host: Annotated[str | None, typer.Option(help="The address to bind. Any but loopback needs tokens.")] = None,
    port: Annotated[int | None, typer.Option(help="For OTLP/HTTP, pages, API and metrics; 4318 by default.")] = None,
    grpc_port: Annotated[int | None, typer.Option(help="Also take OTLP/gRPC, usually on 4317.")] = None,
    database: Annotated[str | None, typer.Option(help="A SQLAlchemy URL; sqlite:///esd.db by default.")] = None,
) -> None:
    """Receive traces, assess them, and serve the pages to review them."""
    require_extra("server")
    import gc
    import logging
    import signal
    import threading

    # Nothing made while starting is garbage, and searching it for some costs a tenth of the time.
    gc.disable()

    from esd_otel.server.running import running
    from esd_otel.settings import load_settings

    settings = load_settings(host=host, port=port, grpc_port=grpc_port, database=database)
    logging.basicConfig(format="%(message)s")
    stopping = threading.Event()
    with running(settings) as server:
        gc.freeze()
        # Spans are many small objects and no cycles, so they need searching far less often than by default.
        gc.set_threshold(50_000)
        gc.enable()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        say(f"Pages:  {server.url}", "bold")
        grpc = f" (gRPC is on port {server.grpc_port})" if server.grpc_port else ""
        say(f"Traces: in the app's environment, set OTEL_EXPORTER_OTLP_ENDPOINT={server.url}{grpc}")
        # Windows does not interrupt a wait that has no end.
        while not stopping.wait(1):
            pass
