"""The one path from a text, a file or a folder to its translation. Begin with `translator.py`."""
