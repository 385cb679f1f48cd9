"""From sentence pairs to batches of token ids."""
