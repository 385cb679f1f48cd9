"""The attention of every layer and head, as a model reads a given text."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from nmt_tf.analysis.inspected_run import InspectedRun, Tokens, batched_by_length
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.common import while_true
from nmt_tf.vocabulary.tokenizer import after_start


class _Loop(NamedTuple):
    position: tf.Tensor
    state: Any
    rows: tf.Tensor  # flattened, as the numbers of layers and heads are known only inside the loop


def _layer_weights(model: TranslationModel, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    encoded, inputs = model.encode(source), after_start(target, model.ids)
    (batch, keys), steps, sizes = tf.unstack(tf.shape(source)), tf.shape(target)[1], {}

    def advance(loop: _Loop) -> _Loop:
        step = model.step(inputs[:, loop.position, None], loop.position, loop.state, encoded)
        layers = step.layer_attention or [tf.expand_dims(step.attention, 1)]
        sizes["layers"], weights = len(layers), tf.cast(tf.stack(layers, 1)[:, :, :, 0], tf.float32)
        # A language model gives no weights for later tokens.
        weights = tf.pad(weights, [[0, 0], [0, 0], [0, 0], [0, keys - tf.shape(weights)[3]]])
        return _Loop(loop.position + 1, step.state, tf.concat([loop.rows, tf.reshape(weights, [-1])], 0))

    start = _Loop(tf.constant(0), model.initial_state(encoded, 1), tf.zeros([0]))
    rows = while_true(lambda loop: loop.position < steps, advance, start).rows
    return tf.transpose(tf.reshape(rows, [steps, batch, sizes["layers"], -1, keys]), [1, 2, 3, 0, 4])


def layer_attention(
    inspected: InspectedRun, sources: Sequence[Tokens], targets: Sequence[Tokens]
) -> Iterator[np.ndarray]:
    """Each pair's attention, as [layers, heads, target + 1, source + 1]. The last row and column are the end tokens.

    Row i is the step that predicts target token i. For a language model, give its text as both sides. Its columns are
    then the start token, followed by the text's tokens.
    """
    ids = tf.TensorSpec([None, None], tf.int32)
    model = inspected.model
    run = tf.function(lambda *sides: _layer_weights(model, *sides), input_signature=[ids, ids], autograph=False)

    def of_batch(numbers: list[int]) -> Iterator[np.ndarray]:
        weights = run(*(inspected.padded([side[number] for number in numbers]) for side in (sources, targets))).numpy()
        for number, own in zip(numbers, weights, strict=True):
            yield own[:, :, : len(targets[number].ids) + 1, : len(sources[number].ids) + 1]

    lengths = [max(len(source.ids), len(target.ids)) for source, target in zip(sources, targets, strict=True)]
    return batched_by_length(of_batch, lengths)
