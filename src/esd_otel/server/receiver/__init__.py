"""OTLP in, over HTTP and gRPC. A request is acknowledged only once its spans are on disk."""
