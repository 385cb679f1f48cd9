"""From files to sentence pairs."""
