"""The arithmetic of one Elman, GRU or LSTM step, on weights that were read before the loop."""

from typing import NamedTuple

from keras import ops

from nmt_tf.layers.linear import Tensor, flatten_tokens, unflatten_tokens

CellState = tuple[Tensor, ...]  # the output, then an LSTM's memory cell; each is [rows, width]


def widened(weight: Tensor, spare: int, dtype: str) -> Tensor:
    """`weight` as `dtype`, with `spare` columns of zeros appended. `Recurrent.cell` says when that is faster."""
    weight = ops.cast(ops.convert_to_tensor(weight), dtype)
    return ops.pad(weight, [(0, 0)] * (weight.ndim - 1) + [(0, spare)]) if spare else weight


class Cell(NamedTuple):
    kind: str
    width: int
    spare: int  # columns of zeros after the gates' columns, in each weight and projection
    kernel: Tensor
    recurrent_kernel: Tensor
    bias: Tensor

    def project(self, x: Tensor) -> Tensor:
        """What the input `x` contributes to the gates: [..., inputs] to [..., gates]."""
        bias = self.bias[0] if self.kind == "gru" else self.bias
        return unflatten_tokens(ops.add(ops.matmul(flatten_tokens(x), self.kernel), bias), x)

    def advance(self, state: CellState, projected: Tensor) -> CellState:
        recurrent = ops.matmul(state[0], self.recurrent_kernel)
        if self.kind == "elman":
            return (ops.tanh(self._split(projected + recurrent, 1)[0]),)
        if self.kind == "lstm":  # Hochreiter and Schmidhuber 1997, with the forget gate of Gers et al. 2000
            write, keep, candidate, read = self._split(projected + recurrent, 4)
            cell = ops.sigmoid(keep) * state[1] + ops.sigmoid(write) * ops.tanh(candidate)
            return ops.sigmoid(read) * ops.tanh(cell), cell
        # Cho et al. 2014, with the reset gate after the product, as cuDNN has it.
        keep, reset, candidate = self._split(projected, 3)
        old_keep, old_reset, old = self._split(ops.add(recurrent, self.bias[1]), 3)
        candidate = ops.tanh(candidate + ops.sigmoid(reset + old_reset) * old)
        return (candidate + ops.sigmoid(keep + old_keep) * (state[0] - candidate),)

    def _split(self, gates: Tensor, count: int) -> list[Tensor]:
        sections = [self.width * (n + 1) for n in range(count)] if self.spare else count
        return ops.split(gates, sections, axis=-1)[:count]


class StackedCells(NamedTuple):
    cells: list[Cell]
    residual: bool

    @property
    def first(self) -> Cell:
        return self.cells[0]

    def advance(
        self, states: tuple[CellState, ...], projected: Tensor, masks: tuple[Tensor, ...] = ()
    ) -> tuple[Tensor, tuple[CellState, ...]]:
        """One step of every layer, given the first layer's projected input. `masks` apply dropout between layers."""
        advanced = [self.first.advance(states[0], projected)]
        x = advanced[0][0]
        for n, cell in enumerate(self.cells[1:]):
            advanced.append(cell.advance(states[n + 1], cell.project(x * masks[n] if masks else x)))
            x = x + advanced[-1][0] if self.residual else advanced[-1][0]
        return x, tuple(advanced)
