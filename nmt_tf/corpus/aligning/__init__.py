"""Finding which blocks and sentences of a text and of its translation belong together. It needs no TensorFlow."""
