"""The Gold Set: caught failures kept as cases, replayed against an agent, and gated on."""
