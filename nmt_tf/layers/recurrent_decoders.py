"""Three recurrent decoders: without attention, with Luong's attention, and with Bahdanau's.

Each gives features as wide as the embeddings, because the output layer is the embedding table. `call` takes the
embedded target as [batch, time, embedding], and `step` takes one position of it as [batch * beams, embedding].
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
from keras import ops

from nmt_tf.config.models import RnnConfig
from nmt_tf.layers.cells import CellState, StackedCells, widened
from nmt_tf.layers.dropout import Dropout
from nmt_tf.layers.linear import Linear, Tensor, flatten_tokens, unflatten_tokens
from nmt_tf.layers.normalization import LayerNorm
from nmt_tf.layers.recurrent import RecurrentStack, states_over_time, swap_batch_and_time
from nmt_tf.layers.scored_attention import ScoredAttention

_Loop = tuple[tuple[CellState, ...], Tensor, Tensor]  # the cells, their output, and the context


class Encoded(NamedTuple):
    summary: Tensor  # [batch, width]
    source: Any  # a `Source`, or () without attention


class State(NamedTuple):
    cells: tuple[CellState, ...]
    fed: tuple[Tensor, ...]  # what the next step reads beside its token: one tensor of [rows, width], or none


_Feed = Callable[[Tensor], Tensor]  # gives what a fed vector contributes to the first layer's gates


class Decoded(NamedTuple):
    features: Tensor
    state: State
    attention: Tensor | None


class RecurrentDecoder(keras.layers.Layer):
    def __init__(self, config: RnnConfig, inputs: int, readout_inputs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        policy, layers = self.dtype_policy, config.decoder_layers
        self.width, self.feeds = config.width, config.input_feeding
        self.stack = RecurrentStack(
            config.cell, layers, inputs, config.width, config.dropout, config.residual, dtype=policy, name="stack"
        )
        self.first = self.stack.cells[0]
        self.bridge = Linear(config.width, layers * self.first.state_parts * config.width, dtype=policy, name="bridge")
        self.readout = Linear(readout_inputs, config.embedding_width, dtype=policy, name="readout")
        self.norm = LayerNorm(config.embedding_width, dtype=policy, name="norm")  # learns faster than the papers' tanh
        self.dropout = Dropout(config.dropout, dtype=policy, name="dropout")
        self.attends = config.attends
        if self.attends:
            self.attention = ScoredAttention(config.attention, config.width, dtype=policy, name="attention")
        self.built = True

    def project_source(self, encoder_output: Tensor, summary: Tensor, is_token: Tensor) -> Encoded:
        return Encoded(summary, self.attention.project_source(encoder_output, is_token) if self.attends else ())

    def initial_state(self, summary: Tensor) -> State:
        """Every layer starts from a projection of the summary (Bahdanau et al. 2015, appendix A.2.2)."""
        each = self.first.state_parts
        parts = ops.split(ops.tanh(self.bridge(summary)), len(self.stack.cells) * each, axis=-1)
        return State(tuple(tuple(parts[n : n + each]) for n in range(0, len(parts), each)), self._first_fed(summary))

    def step(self, x: Tensor, state: State, encoded: Encoded) -> Decoded:
        raise NotImplementedError

    def _first_fed(self, summary: Tensor) -> tuple[Tensor, ...]:
        return ()

    def _feed_into(self, stack: StackedCells) -> _Feed:
        kernel, bias = (widened(weight, stack.first.spare, self.compute_dtype) for weight in self.feed.weights)
        return lambda x: ops.add(ops.matmul(x, kernel), bias)

    def _features(self, *parts: Tensor) -> Tensor:
        return self.norm(self.readout(ops.concatenate([flatten_tokens(part) for part in parts], -1)))

    def _masks(self, x: Tensor, widths: list[int], training: bool) -> tuple[Tensor, ...]:
        """Dropout masks as [time, batch, width], drawn ahead because a loop cannot advance a seed."""
        batch, time = ops.shape(x)[:2]
        return tuple(self.dropout(ops.ones((time, batch, width), x.dtype), training=training) for width in widths)

    def compute_output_spec(self, x: keras.KerasTensor, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor(x.shape, self.compute_dtype)


class SummaryDecoder(RecurrentDecoder):
    """A decoder without attention, which knows only the encoder's summary vector.

    The summary gives its first state (Sutskever et al. 2014). With input feeding, it also reads the summary at every
    step (Cho et al. 2014).
    """

    def __init__(self, config: RnnConfig, **kwargs: Any) -> None:
        fed_width = config.width * config.input_feeding
        super().__init__(config, config.embedding_width + fed_width, config.width + fed_width, **kwargs)

    def call(
        self, x: Tensor, encoder_output: Tensor, summary: Tensor, is_token: Tensor, training: bool = False
    ) -> Tensor:
        state = self.initial_state(summary)
        fed = [ops.zeros_like(x[..., :1]) + vector[:, None] for vector in state.fed]
        output = self.stack.over_sequences(ops.concatenate([x, *fed], -1), state.cells, training)
        return unflatten_tokens(self.dropout(self._features(output, *fed), training=training), x)

    def step(self, x: Tensor, state: State, encoded: Encoded) -> Decoded:
        stack = self.stack.stacked_cells()
        output, cells = stack.advance(state.cells, stack.first.project(ops.concatenate([x, *state.fed], -1)))
        return Decoded(self._features(output, *state.fed), State(cells, state.fed), None)

    def _first_fed(self, summary: Tensor) -> tuple[Tensor, ...]:
        return (summary,) if self.feeds else ()


class LuongDecoder(RecurrentDecoder):
    """Reads the token, then attends with the new state (Luong et al. 2015, 3.1). Input feeding is in section 3.3."""

    def __init__(self, config: RnnConfig, **kwargs: Any) -> None:
        super().__init__(config, config.embedding_width, 2 * config.width, **kwargs)
        self.embedding_width = config.embedding_width
        if self.feeds:
            self.feed = Linear(config.embedding_width, self.first.gates_width, dtype=self.dtype_policy, name="feed")

    def call(
        self, x: Tensor, encoder_output: Tensor, summary: Tensor, is_token: Tensor, training: bool = False
    ) -> Tensor:
        encoded, first_state = self.project_source(encoder_output, summary, is_token), self.initial_state(summary)
        if not self.feeds:  # no step waits for attention, so all attend at once
            features, _ = self._attend(
                flatten_tokens(self.stack.over_sequences(x, first_state.cells, training)), encoded
            )
            return unflatten_tokens(self.dropout(features, training=training), x)

        stack = self.stack.stacked_cells(for_loop=True)
        feed = self._feed_into(stack)

        def advance(state: State, projected: Tensor, feature_mask: Tensor, *masks: Tensor) -> State:
            output, cells = stack.advance(state.cells, projected + feed(state.fed[0]), masks)
            return State(cells, (self._attend(output, encoded)[0] * feature_mask,))

        widths = [self.embedding_width] + [self.width] * (len(self.stack.cells) - 1)
        inputs = (stack.first.project(swap_batch_and_time(x)), *self._masks(x, widths, training))
        return swap_batch_and_time(states_over_time(advance, first_state, *inputs).fed[0])

    def step(self, x: Tensor, state: State, encoded: Encoded) -> Decoded:
        stack = self.stack.stacked_cells()
        projected = stack.first.project(x)
        if self.feeds:
            projected = projected + self.feed(state.fed[0])
        output, cells = stack.advance(state.cells, projected)
        features, weights = self._attend(output, encoded)
        return Decoded(features, State(cells, (features,) if self.feeds else ()), weights)

    def _attend(self, output: Tensor, encoded: Encoded) -> tuple[Tensor, Tensor]:
        context, weights = self.attention.attend(output, encoded.source)
        return self._features(context, output), weights

    def _first_fed(self, summary: Tensor) -> tuple[Tensor, ...]:
        return (ops.zeros((ops.shape(summary)[0], self.embedding_width), summary.dtype),) if self.feeds else ()


class BahdanauDecoder(RecurrentDecoder):
    """Attends with the previous state, then reads the token and the context together (Bahdanau et al. 2015, 3.1)."""

    def __init__(self, config: RnnConfig, **kwargs: Any) -> None:
        super().__init__(config, config.embedding_width, 2 * config.width + config.embedding_width, **kwargs)
        self.feed = Linear(config.width, self.first.gates_width, dtype=self.dtype_policy, name="feed")

    def call(
        self, x: Tensor, encoder_output: Tensor, summary: Tensor, is_token: Tensor, training: bool = False
    ) -> Tensor:
        encoded, stack = self.project_source(encoder_output, summary, is_token), self.stack.stacked_cells(for_loop=True)
        feed = self._feed_into(stack)

        def advance(loop: _Loop, projected: Tensor, *masks: Tensor) -> _Loop:
            context, _ = self.attention.attend(loop[0][-1][0], encoded.source)
            output, cells = stack.advance(loop[0], projected + feed(context), masks)
            return cells, output, context

        masks = self._masks(x, [self.width] * (len(self.stack.cells) - 1), training)
        start = (self.initial_state(summary).cells, ops.zeros_like(summary), ops.zeros_like(summary))
        _, output, context = states_over_time(advance, start, stack.first.project(swap_batch_and_time(x)), *masks)
        features = self._features(swap_batch_and_time(output), swap_batch_and_time(context), x)
        return unflatten_tokens(self.dropout(features, training=training), x)

    def step(self, x: Tensor, state: State, encoded: Encoded) -> Decoded:
        stack = self.stack.stacked_cells()
        context, weights = self.attention.attend(state.cells[-1][0], encoded.source)
        output, cells = stack.advance(state.cells, stack.first.project(x) + self.feed(context))
        return Decoded(self._features(output, context, x), State(cells, ()), weights)
