"""Raw text in, raw text out: the signatures, their export, and ways to call them here or on a server."""
