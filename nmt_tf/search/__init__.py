"""Decoding as graph code. It knows a model only by `encode`, `initial_state` and `step`."""
