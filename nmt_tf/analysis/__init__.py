"""Looking at trained models: comparisons and their pictures."""
