"""A small multi-agent system to watch esd-otel work on, and the scripted endpoint that stands in for its model."""
