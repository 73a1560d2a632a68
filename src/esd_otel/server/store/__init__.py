"""What `esd serve` keeps, on SQLite or PostgreSQL."""

from esd_otel.server.store.database import Store

__all__ = ["Store"]
