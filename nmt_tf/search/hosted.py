"""A stand-in for a model whose network runs outside TensorFlow. Every search takes it, as it would the model.

Its graph calls the host's functions by name, through `PyFunc` ops. The host keeps what the encoder gave and each
hypothesis's state. The graph holds only row numbers, so a search that reorders its state tells the host how it did.
"""

import copy
from collections.abc import Sequence

import tensorflow as tf

from nmt_tf.models.base import Step, TranslationModel


class HostedNetwork:
    """See `TranslationModel` for the methods, and `translation/litert_network.py` for the host."""

    weights: Sequence[tf.Variable] = ()

    def __init__(self, model: TranslationModel) -> None:
        self.config, self.ids = model.config, model.ids
        token = tf.constant([[model.ids.end]])
        encoded = model.encode(token)
        step = model.step(token, tf.constant(0), model.initial_state(encoded, 1), encoded)
        self._step_function, self._logit_count = "step_to_logits", model.ids.size
        self._width = step.features.shape[1]
        self._attention_fields = [name for name in ("attention", "origin") if getattr(step, name) is not None]

    def encode(self, source: tf.Tensor) -> tf.Tensor:
        return _call_host("encode", [source], [tf.TensorSpec([None], tf.int32)])[0]

    def initial_state(self, encoded: tf.Tensor, beams: int) -> tf.Tensor:
        return tf.range(tf.size(encoded) * beams)

    def step(self, tokens: tf.Tensor, position: tf.Tensor, state: tf.Tensor, encoded: tf.Tensor) -> Step:
        specs = [tf.TensorSpec([None, self._logit_count]), tf.TensorSpec([None, self._width])]
        specs += [tf.TensorSpec([None, tokens.shape[1], None])] * len(self._attention_fields)
        logits, features, *others = _call_host(self._step_function, [tokens, position, state], specs)
        attention = dict(zip(self._attention_fields, others, strict=True))
        return Step(logits, tf.range(tf.size(tokens)), attention.get("attention"), features)._replace(**attention)

    def with_shortlist(self, count: int) -> "HostedNetwork":
        """Its logits are those of the `count` common tokens that the network was converted with."""
        network = copy.copy(self)
        network._step_function, network._logit_count = "step_to_shortlist_logits", count
        return network

    def output_rows(self, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        table, bias = _call_host("output_rows", [tokens], [tf.TensorSpec([None, self._width]), tf.TensorSpec([None])])
        return table, bias


Network = TranslationModel | HostedNetwork


def _call_host(name: str, inputs: Sequence[tf.Tensor], specs: Sequence[tf.TensorSpec]) -> list[tf.Tensor]:
    outputs = tf.raw_ops.PyFunc(input=inputs, token=name, Tout=[spec.dtype for spec in specs])
    for output, spec in zip(outputs, specs, strict=True):
        output.set_shape(spec.shape)
    return outputs
