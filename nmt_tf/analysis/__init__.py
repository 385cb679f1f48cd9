"""Looking at trained models and at texts. The `compare` and `analyze` commands call this."""
