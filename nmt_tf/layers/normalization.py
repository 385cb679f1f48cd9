"""Layer normalisation (Ba et al. 2016). Its hand-written gradient passes over the data less often than autodiff."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from nmt_tf.layers.linear import Tensor

EPSILON = 1e-5
RMS_EPSILON = 1e-6  # T5's


class LayerNorm(keras.layers.Layer):
    """Normalises the last axis, in float32 whatever the policy."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gain = self.add_weight(name="gain", shape=(width,), initializer="ones", autocast=False)
        self.bias = self.add_weight(name="bias", shape=(width,), initializer="zeros", autocast=False)
        self.built = True

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        x = ops.cast(x, "float32")
        # A SavedModel cannot keep a custom gradient, and needs none.
        standard = _standardize_for_training(x) if training else _standardize(x)[0]
        return ops.cast(ops.add(standard * self.gain, self.bias), self.compute_dtype)


class RmsNorm(keras.layers.Layer):
    """Scales the last axis without centring it (Zhang and Sennrich 2019), in float32 whatever the policy."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gain = self.add_weight(name="gain", shape=(width,), initializer="ones", autocast=False)
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        x = ops.cast(x, "float32")
        return ops.cast(x * ops.rsqrt(_mean(ops.square(x)) + RMS_EPSILON) * self.gain, self.compute_dtype)


def _mean(x: Tensor) -> Tensor:
    return ops.mean(x, axis=-1, keepdims=True)


def _standardize(x: Tensor) -> tuple[Tensor, Tensor]:
    centred = x - _mean(x)
    inverse_deviation = ops.rsqrt(_mean(ops.square(centred)) + EPSILON)
    return centred * inverse_deviation, inverse_deviation


@ops.custom_gradient
def _standardize_for_training(x: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    standard, inverse_deviation = _standardize(x)

    def gradient(upstream: Tensor) -> Tensor:
        return (upstream - _mean(upstream) - standard * _mean(upstream * standard)) * inverse_deviation

    return standard, gradient
