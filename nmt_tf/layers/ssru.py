"""The Simpler Simple Recurrent Unit (Kim et al. 2019, section 3.1), which stands in for a decoder's self-attention.

    f = sigmoid(W_f x + b),    c = f * c_before + (1 - f) * W x,    output = relu(c)

Its state is one vector, so a step costs the same at any position.
"""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from nmt_tf.layers.linear import Linear, Tensor


class Ssru(keras.layers.Layer):
    """Inputs and outputs are flat, [tokens, width]. The cell is float32 whatever the policy."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._width = width
        self.gate_and_value = Linear(width, 2 * width, dtype=self.dtype_policy, name="gate_and_value")
        self.built = True

    def over_sequences(self, x: Tensor, groups: tuple[Tensor, Tensor], training: bool) -> Tensor:
        """`groups` is the (batch, time) shape that the tokens form."""
        kept, added = (ops.reshape(term, (*groups, self._width)) for term in self._terms(x))
        # A SavedModel cannot keep a custom gradient, and needs none.
        cells = _cells_for_training(kept, added) if training else _cells(kept, added)
        return self._output(ops.reshape(cells, (-1, self._width)))

    def after(self, x: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """The output and the cell, after one new position in each row."""
        kept, added = self._terms(x)
        cell = kept * cell + added
        return self._output(cell), cell

    def empty_past(self, rows: Tensor) -> Tensor:
        return ops.zeros((rows, self._width), "float32")

    def _terms(self, x: Tensor) -> tuple[Tensor, Tensor]:
        gate, value = ops.split(ops.cast(self.gate_and_value(x), "float32"), 2, axis=1)
        kept = ops.sigmoid(gate)
        return kept, (1 - kept) * value

    def _output(self, cell: Tensor) -> Tensor:
        return ops.cast(ops.relu(cell), self.compute_dtype)


def _delayed(x: Tensor, steps: Tensor) -> Tensor:
    """[batch, time, width] moved later in time, with zeros in front."""
    times = ops.arange(ops.shape(x)[1]) - steps
    return ops.take(x, ops.maximum(times, 0), axis=1) * ops.cast(times >= 0, x.dtype)[:, None]


def _cells(kept: Tensor, added: Tensor) -> Tensor:
    """c[t] = kept[t] * c[t - 1] + added[t]. Each round doubles the stretch that has been summed."""

    def double(reach: Tensor, kept: Tensor, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return 2 * reach, kept * _delayed(kept, reach), cells + kept * _delayed(cells, reach)

    start = ops.convert_to_tensor(1, "int32"), kept, added
    return ops.while_loop(lambda reach, *_: reach < ops.shape(kept)[1], double, start)[2]


@ops.custom_gradient
def _cells_for_training(kept: Tensor, added: Tensor) -> tuple[Tensor, Callable[[Tensor], tuple[Tensor, Tensor]]]:
    cells = _cells(ops.stop_gradient(kept), ops.stop_gradient(added))

    def gradient(upstream: Tensor) -> tuple[Tensor, Tensor]:
        """The same recurrence, backwards in time."""
        of_added = ops.flip(_cells(_delayed(ops.flip(kept, 1), 1), ops.flip(upstream, 1)), 1)
        return of_added * _delayed(cells, 1), of_added

    return cells, gradient
