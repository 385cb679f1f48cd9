"""Training a small, fast student on the translations of a teacher (Kim and Rush 2016)."""
