"""Frozen dataclasses and presets. Each option is declared here once; flags, help and checks follow from it."""
