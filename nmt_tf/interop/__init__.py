"""Working with other programs."""
