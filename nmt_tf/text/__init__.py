"""What a model sees of a text, and how what it writes becomes text again. Begin with `policy.py` and `reader.py`."""
