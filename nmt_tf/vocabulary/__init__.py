"""Subwords, and the tokeniser that cuts text into them."""
