"""Dropout that draws one random byte for each value, where Keras's dropout draws four."""

from typing import Any

import keras
from keras import ops

from nmt_tf.layers.linear import Tensor


class Dropout(keras.layers.Layer):
    """The rate is rounded to a multiple of 1/256. The last axis must have a fixed size."""

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.threshold = round(rate * 256)
        self.seed_generator = keras.random.SeedGenerator()
        self.built = True

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        if not training or not self.threshold:
            return x
        width = x.shape[-1]
        shape = (*ops.shape(x)[:-1], -(-width // 4))
        bits = keras.random.randint(shape, -(2**31), 2**31 - 1, seed=self.seed_generator)
        # By way of float32, as a view of bytes reshapes, and TensorFlow reshapes int32 only in the host's memory.
        noise = ops.view(ops.view(bits, "float32"), "uint8")
        if width % 4:
            noise = noise[..., :width]
        return x * (ops.cast(noise >= self.threshold, x.dtype) * (256 / (256 - self.threshold)))
