"""What a model sees of a text. Training, validation, serving and analysis all come in through `policy.py`."""
