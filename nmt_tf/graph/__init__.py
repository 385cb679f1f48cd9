"""The signatures of an export, as graph code: raw text in, raw text out."""
