"""The layers of ConvS2S. Numbers in brackets, such as (3.4), are sections of Gehring et al. 2017."""

from typing import Any

import keras
from keras import ops

from nmt_tf.config.models import ConvS2SConfig
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.linear import Tensor, flatten_tokens, unflatten_tokens
from nmt_tf.layers.scored_attention import Source

HALF_VARIANCE = 0.5**0.5  # scales a sum of two terms back to the variance of one term (3.4)


class NormalizedLinear(keras.layers.Layer):
    """A dense layer on the last axis, with weight normalisation (Salimans and Kingma 2016).

    The weights start with a variance of `gain / inputs` (3.5).
    """

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        normal = keras.initializers.RandomNormal(stddev=(gain / inputs) ** 0.5)
        self.direction = self.add_weight(name="direction", shape=(inputs, outputs), initializer=normal, autocast=False)
        length = keras.initializers.Constant(gain**0.5)
        self.length = self.add_weight(name="length", shape=(outputs,), initializer=length, autocast=False)
        self.bias = self.add_weight(name="bias", shape=(outputs,), initializer="zeros")
        self.built = True

    def call(self, x: Tensor) -> Tensor:
        scale = self.length * ops.rsqrt(ops.sum(ops.square(self.direction), axis=0))
        # Scale the output instead of the kernel, because a decoding step's output is far smaller.
        product = ops.matmul(flatten_tokens(x), ops.cast(ops.convert_to_tensor(self.direction), self.compute_dtype))
        return unflatten_tokens(ops.add(product * ops.cast(scale, self.compute_dtype), self.bias), x)

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*shape[:-1], self.bias.shape[0])


class _GatedConvolution(keras.layers.Layer):
    """A convolution, then a gated linear unit (3.2). The convolution is one product over concatenated neighbours."""

    def __init__(self, config: ConvS2SConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        policy, self.size = self.dtype_policy, config.kernel_size
        self.dropout = Dropout(config.dropout, dtype=policy, name="dropout")
        gain = 4 * (1 - config.dropout)  # the gate takes three quarters of the variance
        self.convolution = NormalizedLinear(
            self.size * config.width, 2 * config.width, gain, dtype=policy, name="convolution"
        )
        self.built = True

    def _convolve(self, x: Tensor, before: int, training: bool) -> Tensor:
        """Convolve `x`, [batch, time, width]. A window has `before` earlier positions, its own, and then later ones."""
        time = ops.shape(x)[1]
        padded = ops.pad(self.dropout(x, training=training), [[0, 0], [before, self.size - 1 - before], [0, 0]])
        return self._gate(ops.concatenate([padded[:, start : start + time] for start in range(self.size)], -1))

    def _gate(self, windows: Tensor) -> Tensor:
        value, gate = ops.split(self.convolution(windows), 2, axis=-1)
        return value * ops.sigmoid(gate)

    def compute_output_spec(self, x: keras.KerasTensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor(x.shape, self.compute_dtype)


class ConvEncoderLayer(_GatedConvolution):
    def call(self, x: Tensor, is_token: Tensor, training: bool = False) -> Tensor:
        """`x` is [batch, time, width], and `is_token` [batch, time]."""
        unpadded = x * ops.expand_dims(ops.cast(is_token, x.dtype), 2)
        return (x + self._convolve(unpadded, (self.size - 1) // 2, training)) * HALF_VARIANCE


class ConvDecoderLayer(_GatedConvolution):
    """A causal convolution, then this layer's own attention (3.3)."""

    def __init__(self, config: ConvS2SConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.query = NormalizedLinear(config.width, config.embedding_width, dtype=self.dtype_policy, name="query")
        self.merge = NormalizedLinear(config.embedding_width, config.width, dtype=self.dtype_policy, name="merge")

    def call(
        self, x: Tensor, embedded: Tensor, keys: Tensor, values: Tensor, is_token: Tensor, training: bool = False
    ) -> Tensor:
        """`x` is [batch, time, width], and `embedded` the target's embeddings."""
        hidden = self._convolve(x, self.size - 1, training)
        return self._read_source(x, hidden, embedded, Source.of(keys, values, is_token))[0]

    def step(self, x: Tensor, embedded: Tensor, past: Tensor, source: Source) -> tuple[Tensor, Tensor, Tensor]:
        """Decode one position, [batch, beams, width]. Gives the output, the next `past`, and the attention weights.

        `past` has a row for each beam, which holds this layer's last k-1 inputs side by side.
        """
        window = ops.concatenate([past, flatten_tokens(x)], -1)
        output, weights = self._read_source(x, unflatten_tokens(self._gate(window), x), embedded, source)
        return output, window[:, x.shape[-1] :], weights

    def empty_past(self, rows: Tensor) -> Tensor:
        return ops.zeros((rows, (self.size - 1) * self.merge.bias.shape[0]), self.compute_dtype)

    def _read_source(self, x: Tensor, hidden: Tensor, embedded: Tensor, source: Source) -> tuple[Tensor, Tensor]:
        context, weights = source.read(source.dot_scores((self.query(hidden) + embedded) * HALF_VARIANCE))
        # The mean of m values has 1/m of their variance, so the context is scaled up by the root of m (3.4).
        lengths = ops.sum(ops.cast(source.bias == 0, "float32"), axis=-1, keepdims=True)
        hidden = (hidden + self.merge(context * ops.cast(ops.sqrt(lengths), context.dtype))) * HALF_VARIANCE
        return (x + hidden) * HALF_VARIANCE, weights


class ScaleGradient(keras.layers.Layer):
    """Multiplies the gradient by `factor`, and leaves the forward values unchanged."""

    def __init__(self, factor: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = factor
        self.built = True

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        if not training:
            return x
        constant = ops.stop_gradient(x)
        return constant + self.factor * (x - constant)
