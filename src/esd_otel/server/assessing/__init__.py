"""From stored spans to stored recommendations."""
