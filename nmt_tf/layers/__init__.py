"""Keras layers, written in `keras.ops`."""
