"""The recurrent language model of Mikolov et al. 2010, also with a GRU or an LSTM (Sundermeyer et al. 2012)."""

from typing import Any

import keras
from keras import ops

from nmt_tf.config.data import TokenIds
from nmt_tf.config.language_models import RnnLmConfig
from nmt_tf.layers.cells import CellState
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.linear import Linear, Tensor, flatten_tokens, unflatten_tokens
from nmt_tf.layers.normalization import LayerNorm
from nmt_tf.layers.recurrent import RecurrentStack, swap_batch_and_time
from nmt_tf.models.base import Step
from nmt_tf.models.language_model import LanguageModel

_State = tuple[CellState, ...]


class _Reader(keras.layers.Layer):
    def __init__(self, config: RnnLmConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        policy, width = self.dtype_policy, config.embedding_width
        self.scale = width**0.5  # embeddings start small, as they also make the logits
        self.stack = RecurrentStack(
            config.cell, config.layers, width, config.width, config.dropout, True, dtype=policy, name="stack"
        )
        self.readout = Linear(config.width, width, dtype=policy, name="readout")
        self.norm = LayerNorm(width, dtype=policy, name="norm")
        self.dropout = Dropout(config.dropout, dtype=policy, name="dropout")
        self.built = True

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        inputs = self.dropout(x * self.scale, training=training)
        output = flatten_tokens(self.stack.over_sequences(inputs, self.zero_state(ops.shape(x)[0]), training))
        return unflatten_tokens(self.norm(self.readout(self.dropout(output, training=training)), training=training), x)

    def step(self, x: Tensor, state: _State) -> tuple[Tensor, _State]:
        stack = self.stack.stacked_cells()
        output, state = stack.advance(state, stack.first.project(ops.cast(x * self.scale, self.compute_dtype)))
        return self.norm(self.readout(output)), state

    def zero_state(self, rows: Tensor) -> _State:
        return tuple(layer.zero_state(rows) for layer in self.stack.cells)

    def compute_output_spec(self, x: keras.KerasTensor, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor(x.shape, self.compute_dtype)


@keras.saving.register_keras_serializable(package="nmt_tf")
class RnnLm(LanguageModel):
    CONFIG = RnnLmConfig

    def __init__(self, config: RnnLmConfig, ids: TokenIds, precision: str = "float32") -> None:
        self.reader = _Reader(config, dtype=precision, name="reader")
        super().__init__(config, ids, config.embedding_width, self.reader)

    def initial_state(self, encoded: Tensor, beams: int) -> _State:
        return self.reader.zero_state(ops.shape(encoded)[0] * beams)

    def step(self, tokens: Tensor, position: Tensor, state: _State, encoded: Tensor) -> Step:
        features, state = self.reader.step(self.embedding(ops.reshape(tokens, (-1,))), state)
        return Step(self._logits(features), state, None, features)

    def cell_activations(self, tokens: Tensor) -> dict[str, Tensor]:
        x = self.embedding(ops.pad(tokens, [(0, 0), (1, 0)], constant_values=self.ids.start)) * self.reader.scale
        found = {}
        for number, layer in enumerate(self.reader.stack.cells, 1):
            output, *lstm_cell = map(swap_batch_and_time, layer.states(x, layer.zero_state(ops.shape(x)[0])))
            found[f"layer_{number}"] = output[:, 1:]
            if lstm_cell:
                found[f"memory_{number}"] = lstm_cell[0][:, 1:]
            x = x + output if number > 1 else output
        return found
