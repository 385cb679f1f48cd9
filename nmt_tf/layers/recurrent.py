"""Elman, GRU and LSTM layers that run over whole sequences or a step at a time."""

import itertools
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from nmt_tf.layers.cells import Cell, CellState, StackedCells, widened
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.linear import Tensor
from nmt_tf.layers.litert_scope import is_for_litert

# Rows whose length is a multiple of this fall on the same sets of a CPU's cache, which can halve a product's speed.
_CACHE_STRIDE, _SPARE_COLUMNS = 256, 16
_KERAS_LAYERS = {"elman": keras.layers.SimpleRNN, "gru": keras.layers.GRU, "lstm": keras.layers.LSTM}


def swap_batch_and_time(x: Tensor) -> Tensor:
    return ops.transpose(x, (1, 0, 2))


def states_over_time(advance: Callable[..., Any], first_state: Any, *inputs: Tensor) -> Any:
    """The state after each `advance(state, *inputs)`. Inputs and results are [time, batch, width]."""
    if is_for_litert():
        return _states_in_place(advance, first_state, inputs)
    # Keras 3.15's scan fails on more than one input of unknown length, so the inputs are joined and split again.
    bounds = list(itertools.accumulate(x.shape[-1] for x in inputs[:-1]))

    def scanned(state: Any, joined: Tensor) -> tuple[Any, Any]:
        state = advance(state, *ops.split(joined, bounds, axis=-1)) if bounds else advance(state, joined)
        return state, state

    return ops.scan(scanned, first_state, ops.concatenate(inputs, -1))[1]


def _states_in_place(advance: Callable[..., Any], first_state: Any, inputs: tuple[Tensor, ...]) -> Any:
    """LiteRT converts a scan only for a batch of known size."""
    length = ops.shape(inputs[0])[0]

    def add_state(time: Tensor, state: Any, states: Any) -> tuple[Tensor, Any, Any]:
        def with_new(earlier: Tensor, new: Tensor) -> Tensor:
            return ops.slice_update(earlier, ops.stack([time, 0, 0]), ops.expand_dims(new, 0))

        state = advance(state, *(ops.take(x, time, axis=0) for x in inputs))
        return time + 1, state, keras.tree.map_structure(with_new, states, state)

    empty = keras.tree.map_structure(lambda part: ops.zeros((length, *ops.shape(part))), first_state)
    return ops.while_loop(lambda time, *_: time < length, add_state, (0, first_state, empty))[2]


def _has_gpu() -> bool:
    return bool(keras.distribution.list_devices("gpu"))


class Recurrent(keras.layers.Layer):
    """One recurrent layer. A Keras layer holds the weights, and runs them through cuDNN when training on a GPU.

    Everywhere else, including every export, our own loop runs instead, so no export holds a GPU op. It projects the
    inputs of all steps at once, and leaves only the sequential work inside the loop.
    """

    def __init__(self, cell: str, inputs: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kind, self.width, self.state_parts = cell, width, 2 if cell == "lstm" else 1
        self.rnn = _KERAS_LAYERS[cell](width, return_sequences=True, dtype=self.dtype_policy, name=cell)
        self.rnn.build((None, None, inputs))
        self.gates_width = self.rnn.cell.kernel.shape[1]
        self.built = True

    def over_sequences(self, x: Tensor, state: CellState | None = None, training: bool = False) -> Tensor:
        """[batch, time, inputs] to [batch, time, width]."""
        state = state or self.zero_state(ops.shape(x)[0])
        if training and self.kind != "elman" and _has_gpu():  # Keras has no cuDNN kernel for Elman's cell
            state = tuple(ops.cast(part, self.rnn.compute_dtype) for part in state)
            return ops.cast(self.rnn(x, initial_state=list(state)), self.compute_dtype)
        return swap_batch_and_time(self.states(x, state)[0])

    def states(self, x: Tensor, first: CellState) -> CellState:
        """From [batch, time, inputs], each part of the state as [time, batch, width]."""
        cell = self.cell(for_loop=True)
        return states_over_time(cell.advance, first, cell.project(swap_batch_and_time(x)))

    def zero_state(self, rows: Tensor) -> CellState:
        return (ops.zeros((rows, self.width), self.compute_dtype),) * self.state_parts

    def cell(self, for_loop: bool = False) -> Cell:
        """The weights as a `Cell`. `for_loop` allows padding them to avoid `_CACHE_STRIDE`.

        Padding copies the weights, so it pays only if many steps use the copy.
        """
        spare = _SPARE_COLUMNS if for_loop and self.gates_width % _CACHE_STRIDE == 0 else 0
        own = self.rnn.cell
        weights = (
            widened(weight, spare, self.compute_dtype) for weight in (own.kernel, own.recurrent_kernel, own.bias)
        )
        return Cell(self.kind, self.width, spare, *weights)


class RecurrentStack(keras.layers.Layer):
    """One-way layers, with dropout between them and optional residual connections above the first."""

    def __init__(
        self, cell: str, layers: int, inputs: int, width: int, dropout: float, residual: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.residual = residual
        self.cells = [
            Recurrent(cell, width if n else inputs, width, dtype=self.dtype_policy, name=f"layer_{n + 1}")
            for n in range(layers)
        ]
        self.dropout = Dropout(dropout, dtype=self.dtype_policy, name="dropout")
        self.built = True

    def over_sequences(self, x: Tensor, states: tuple[CellState, ...], training: bool = False) -> Tensor:
        x = self.cells[0].over_sequences(x, states[0], training)
        for cell, state in zip(self.cells[1:], states[1:], strict=True):
            output = cell.over_sequences(self.dropout(x, training=training), state, training)
            x = x + output if self.residual else output
        return x

    def stacked_cells(self, for_loop: bool = False) -> StackedCells:
        return StackedCells([layer.cell(for_loop) for layer in self.cells], self.residual)
