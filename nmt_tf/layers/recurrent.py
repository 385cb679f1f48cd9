"""Elman, GRU and LSTM layers that run over whole sequences or a step at a time."""

import itertools
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.linear import Tensor, flatten_tokens, unflatten_tokens

CellState = tuple[Tensor, ...]  # the output, then an LSTM's memory cell; each is [rows, width]
_KERAS_LAYERS = {"elman": keras.layers.SimpleRNN, "gru": keras.layers.GRU, "lstm": keras.layers.LSTM}


def swap_batch_and_time(x: Tensor) -> Tensor:
    return ops.transpose(x, (1, 0, 2))


def states_over_time(advance: Callable[..., Any], first_state: Any, *inputs: Tensor) -> Any:
    """The state after each `advance(state, *inputs)`. Inputs and results are [time, batch, width]."""
    # Keras 3.15's scan fails on more than one input of unknown length, so they travel joined.
    bounds = list(itertools.accumulate(x.shape[-1] for x in inputs[:-1]))

    def scanned(state: Any, joined: Tensor) -> tuple[Any, Any]:
        state = advance(state, *ops.split(joined, bounds, axis=-1)) if bounds else advance(state, joined)
        return state, state

    return ops.scan(scanned, first_state, ops.concatenate(inputs, -1))[1]


def _has_gpu() -> bool:
    return bool(keras.distribution.list_devices("gpu"))


class Recurrent(keras.layers.Layer):
    """A Keras layer holds the weights, and runs them through cuDNN when training on a GPU.

    Everywhere else the inputs are projected for all steps at once, and the loop keeps only what is sequential.
    No export can therefore hold a GPU op.
    """

    def __init__(self, cell: str, inputs: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kind, self.width, self.state_parts = cell, width, 2 if cell == "lstm" else 1
        policy = "float32" if self.compute_dtype == "bfloat16" else self.dtype_policy  # the cuDNN op has no bfloat16
        self.rnn = _KERAS_LAYERS[cell](width, return_sequences=True, dtype=policy, name=cell)
        self.rnn.build((None, None, inputs))
        self.gates_width = self.rnn.cell.kernel.shape[1]
        self.built = True

    def over_sequences(self, x: Tensor, state: CellState | None = None, training: bool = False) -> Tensor:
        """[batch, time, inputs] to [batch, time, width]."""
        state = state or (ops.zeros((ops.shape(x)[0], self.width), self.compute_dtype),) * self.state_parts
        if training and self.kind != "elman" and _has_gpu():  # Keras has no cuDNN kernel for Elman's cell
            state = tuple(ops.cast(part, self.rnn.compute_dtype) for part in state)
            return ops.cast(self.rnn(x, initial_state=list(state)), self.compute_dtype)
        states = states_over_time(self.advance, state, self.project(swap_batch_and_time(x)))
        return swap_batch_and_time(states[0])

    def project(self, x: Tensor) -> Tensor:
        """The input's share of the gates: [..., inputs] to [..., gates_width]."""
        kernel, bias = self._weight("kernel"), self._weight("bias")
        gates = ops.add(ops.matmul(flatten_tokens(x), kernel), bias[0] if self.kind == "gru" else bias)
        return unflatten_tokens(gates, x)

    def advance(self, state: CellState, projected: Tensor) -> CellState:
        recurrent = ops.matmul(state[0], self._weight("recurrent_kernel"))
        if self.kind == "elman":
            return (ops.tanh(projected + recurrent),)
        if self.kind == "lstm":  # Hochreiter and Schmidhuber 1997, with the forget gate of Gers et al. 2000
            write, keep, candidate, read = ops.split(projected + recurrent, 4, axis=-1)
            cell = ops.sigmoid(keep) * state[1] + ops.sigmoid(write) * ops.tanh(candidate)
            return ops.sigmoid(read) * ops.tanh(cell), cell
        # Cho et al. 2014, with the reset gate after the product, as cuDNN has it.
        keep, reset, candidate = ops.split(projected, 3, axis=-1)
        old_keep, old_reset, old = ops.split(ops.add(recurrent, self._weight("bias")[1]), 3, axis=-1)
        candidate = ops.tanh(candidate + ops.sigmoid(reset + old_reset) * old)
        return (candidate + ops.sigmoid(keep + old_keep) * (state[0] - candidate),)

    def _weight(self, name: str) -> Tensor:
        return ops.cast(ops.convert_to_tensor(getattr(self.rnn.cell, name)), self.compute_dtype)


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

    def advance(
        self, states: tuple[CellState, ...], projected: Tensor, masks: tuple[Tensor, ...] = ()
    ) -> tuple[Tensor, tuple[CellState, ...]]:
        """One step, from the first layer's projected input. `masks` are for dropout above each layer but the top."""
        advanced = [self.cells[0].advance(states[0], projected)]
        x = advanced[0][0]
        for n, cell in enumerate(self.cells[1:]):
            advanced.append(cell.advance(states[n + 1], cell.project(x * masks[n] if masks else x)))
            x = x + advanced[-1][0] if self.residual else advanced[-1][0]
        return x, tuple(advanced)
