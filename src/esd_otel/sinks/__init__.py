"""Where an assessment goes: span attributes, Prometheus and the log."""
