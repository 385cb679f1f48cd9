"""Decoding as graph code; begin with `decoder.py`. It knows a model only by `encode`, `initial_state` and `step`."""
