"""Raw text in, raw text out: the signatures, their export, and the Python API over both."""
