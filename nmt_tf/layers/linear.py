"""A dense layer whose product is always one plain matrix multiplication."""

from typing import Any

import keras
from keras import ops

Tensor = Any  # of whichever backend Keras runs on


def flatten_tokens(x: Tensor) -> Tensor:
    """[..., width] to [tokens, width]."""
    return ops.reshape(x, (-1, x.shape[-1]))


def unflatten_tokens(flat: Tensor, like: Tensor) -> Tensor:
    """[tokens, width] back to the leading axes of `like`."""
    return ops.reshape(flat, (*ops.shape(like)[:-1], flat.shape[-1]))


class Linear(keras.layers.Layer):
    """[tokens, inputs] to [tokens, outputs]. With 2D input, TensorFlow fuses the product, bias and activation."""

    def __init__(self, inputs: int, outputs: int, has_bias: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kernel = self.add_weight(name="kernel", shape=(inputs, outputs), initializer="glorot_uniform")
        self.bias = self.add_weight(name="bias", shape=(outputs,), initializer="zeros") if has_bias else None
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        product = ops.matmul(x, self.kernel)
        return product if self.bias is None else ops.add(product, self.bias)


class Bias(keras.layers.Layer):
    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.bias = self.add_weight(name="bias", shape=(width,), initializer="zeros")
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        return ops.add(x, self.bias)
