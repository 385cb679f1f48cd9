"""Multi-head attention (Vaswani et al. 2017, section 3.2)."""

import warnings
from typing import Any, NamedTuple

import keras
from keras import ops

from nmt_tf.layers.linear import Linear, Tensor
from nmt_tf.layers.litert_scope import is_for_litert

_MASKED = -1e9  # only ever added in float32

# A search's first step has one token to attend to. Run op by op, Keras takes that for a mistake.
warnings.filterwarnings("ignore", "You are using a softmax over axis", UserWarning)


class KeysValues(NamedTuple):
    keys: Tensor  # [batch, heads, time, depth]
    values: Tensor


class FixedPast(NamedTuple):
    """Keys and values whose shape stays the same at every step, as XLA needs. Only XLA can run `with_next`."""

    keys: Tensor  # [batch, heads, time, depth], of which only the first positions are filled
    values: Tensor
    filled: Tensor  # [batch], all equal

    def with_next(self, keys: Tensor, values: Tensor) -> tuple["FixedPast", Tensor]:
        """With one more position; and the [time] term that hides the positions which are still empty."""
        place = [0, 0, self.filled[0], 0]
        keys, values = ops.slice_update(self.keys, place, keys), ops.slice_update(self.values, place, values)
        is_filled = ops.arange(ops.shape(keys)[2]) <= self.filled[0]
        return FixedPast(keys, values, self.filled + 1), ops.where(is_filled, 0.0, _MASKED)


class SharedPast(NamedTuple):
    """The keys and values of all a sentence's beams, in any order. Whoever holds them never has to reorder them."""

    keys: Tensor  # [batch, heads, places, depth]
    values: Tensor
    # These two have one more place, at the end, for the position that is being read.
    visible: Tensor  # [batch, 1, beams, places + 1]: 1 if the beam descends from the one that wrote there, or 0
    positions: Tensor  # [batch, places + 1]


Past = KeysValues | FixedPast | SharedPast


def with_room(state: Any, steps: Tensor) -> Any:
    """A model's state in which nothing grows during so many further steps."""

    def fixed(part: object) -> FixedPast | None:
        if not isinstance(part, KeysValues):
            return None
        rows, _, time, _ = ops.shape(part.keys)
        keys, values = (ops.pad(each, [(0, 0), (0, 0), (0, steps), (0, 0)]) for each in part)
        return FixedPast(keys, values, ops.full((rows,), time, "int32"))

    return keras.tree.traverse(fixed, state)


def positions_seen(past: Past) -> Tensor:
    """[1 or batch, places]: the position of each key that the next step attends over."""
    if isinstance(past, SharedPast):
        return past.positions
    time = ops.shape(past.keys)[2]
    return ops.arange(time + 1 if isinstance(past, KeysValues) else time)[None]


def attention_weights(scores: Tensor) -> Tensor:
    """The softmax of the last axis.

    LiteRT's own adds up its terms in an order that depends on their number. In int8, rounding turns that last bit into
    other words, so a sentence's translation would depend on how far its neighbours pad it.
    """
    if not is_for_litert():
        return ops.softmax(scores)
    terms = ops.exp(scores - ops.max(scores, axis=-1, keepdims=True))
    ones = ops.ones((1,) * (scores.ndim - 2) + (ops.shape(scores)[-1], 1))
    return terms / ops.matmul(terms, ones)  # a product adds its terms one after another


def padding_bias(is_token: Tensor) -> Tensor:
    """[batch, time] booleans to the [batch, 1, 1, time] term that hides padding from attention."""
    return ops.expand_dims(ops.where(is_token, 0.0, _MASKED), (1, 2))


def causal_bias(length: Tensor) -> Tensor:
    """The [time, time] term that hides later positions."""
    positions = ops.arange(length)
    return ops.where(positions[:, None] >= positions[None, :], 0.0, _MASKED)


def _products(queries: Tensor, keys: Tensor) -> Tensor:
    return ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2)))


class _Attention(keras.layers.Layer):
    """Inputs and outputs are flat, [tokens, width]. `groups` is the (batch, time) shape that the tokens form."""

    def __init__(self, width: int, heads: int, depth: int = 0, has_bias: bool = True, **kwargs: Any) -> None:
        """`depth` is the width of a head. By default, the heads share `width` among them."""
        super().__init__(autocast=False, **kwargs)  # the bias must stay float32
        self.heads, self.depth = heads, depth or width // heads
        self._width, self._has_bias = width, has_bias
        self.merge = Linear(heads * self.depth, width, has_bias, dtype=self.dtype_policy, name="merge")
        self.built = True

    def _projection(self, count: int, name: str) -> Linear:
        return Linear(self._width, count * self.heads * self.depth, self._has_bias, dtype=self.dtype_policy, name=name)

    def _split(self, x: Tensor, groups: tuple[Tensor, Tensor]) -> list[Tensor]:
        """[tokens, n * width] to n tensors of [batch, heads, time, depth]."""
        count = x.shape[-1] // (self.heads * self.depth)
        if count == 1:
            return [ops.transpose(ops.reshape(x, (*groups, self.heads, self.depth)), (0, 2, 1, 3))]
        x = ops.reshape(x, (*groups, count, self.heads, self.depth))
        return ops.unstack(ops.transpose(x, (2, 0, 3, 1, 4)), count)

    def _attend(self, queries: Tensor, seen: Past, bias: Tensor | None) -> tuple[Tensor, Tensor]:
        scores = ops.cast(_products(queries, seen.keys), "float32") * self.depth**-0.5
        weights = attention_weights(scores if bias is None else scores + bias)
        return self._merged(ops.matmul(ops.cast(weights, self.compute_dtype), seen.values)), weights

    def _merged(self, context: Tensor) -> Tensor:
        return self.merge(ops.reshape(ops.transpose(context, (0, 2, 1, 3)), (-1, self.heads * self.depth)))


class SelfAttention(_Attention):
    def __init__(self, width: int, heads: int, depth: int = 0, **kwargs: Any) -> None:
        super().__init__(width, heads, depth, **kwargs)
        self.query_key_value = self._projection(3, "query_key_value")

    def over_sequences(self, x: Tensor, groups: tuple[Tensor, Tensor], bias: Tensor) -> Tensor:
        queries, keys, values = self._split(self.query_key_value(x), groups)
        return self._attend(queries, KeysValues(keys, values), bias)[0]

    def after(self, x: Tensor, past: Past, bias: Tensor | None = None) -> tuple[Tensor, Past, Tensor]:
        """Attend from one new position in each row to the keys and values of the earlier positions, `past`.

        Gives the output, `past` with the new position appended, and the attention weights. Of a `SharedPast`, it gives
        only the new keys and values, as [batch, heads, beams, depth].
        """
        if isinstance(past, SharedPast):
            return self._after_shared(x, past, bias)
        queries, keys, values = self._split(self.query_key_value(x), (ops.shape(x)[0], 1))
        if isinstance(past, FixedPast):
            past, hidden = past.with_next(keys, values)
            bias = hidden if bias is None else bias + hidden
        else:
            past = KeysValues(ops.concatenate([past.keys, keys], 2), ops.concatenate([past.values, values], 2))
        output, weights = self._attend(queries, past, bias)
        return output, past, weights

    def _after_shared(self, x: Tensor, past: SharedPast, bias: Tensor | None) -> tuple[Tensor, KeysValues, Tensor]:
        """The new position is attended to separately, as appending it would copy the whole past."""
        batch, _, beams, _ = ops.shape(past.visible)
        queries, keys, values = self._split(self.query_key_value(x), (batch, beams))
        own_scores = ops.sum(queries * keys, axis=-1, keepdims=True)
        scores = ops.concatenate([_products(queries, past.keys), own_scores], -1) * self.depth**-0.5
        hidden = (1 - past.visible) * _MASKED
        weights = attention_weights(scores + (hidden if bias is None else hidden + bias))
        context = ops.matmul(weights[..., :-1], past.values) + weights[..., -1:] * values
        return self._merged(context), KeysValues(keys, values), weights

    def empty_past(self, rows: Tensor, time: Tensor = 0) -> KeysValues:
        empty = ops.zeros((rows, self.heads, time, self.depth), self.compute_dtype)
        return KeysValues(empty, empty)


class CrossAttention(_Attention):
    def __init__(self, width: int, heads: int, depth: int = 0, **kwargs: Any) -> None:
        super().__init__(width, heads, depth, **kwargs)
        self.query = self._projection(1, "query")
        self.key_value = self._projection(2, "key_value")

    def project_source(self, encoder_output: Tensor, groups: tuple[Tensor, Tensor]) -> KeysValues:
        return KeysValues(*self._split(self.key_value(encoder_output), groups))

    def over_source(
        self, x: Tensor, groups: tuple[Tensor, Tensor], encoded: KeysValues, bias: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The output, and the weights as [batch, heads, queries, source]."""
        return self._attend(self._split(self.query(x), groups)[0], encoded, bias)
