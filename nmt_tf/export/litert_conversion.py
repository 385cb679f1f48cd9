"""Converting a model's own `encode` and `step` to one LiteRT file, with its weights in int8.

docs/exports.md describes the file's signatures. Every size of a batch is left open, so each is converted only once.
"""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from nmt_tf.layers.attention import KeysValues, SharedPast
from nmt_tf.layers.litert_scope import tracing_for_litert
from nmt_tf.models.base import TranslationModel

_Tensors = dict[str, tf.Tensor]
_LEAST_SPREAD, _NO_LIMIT = 1e-9, 1e30


def converted(model: TranslationModel, common_tokens: np.ndarray | None = None) -> bytes:
    """`common_tokens` are those of its shortlist, if it has one. This leaves the embeddings of `model` in int8."""
    output = _OutputLayer(*(part.numpy() for part in model.output_rows(tf.range(model.ids.size))))
    # The converter would give a table that is looked up one scale for all its rows. Keras gives each row its own.
    for layer in model._flatten_layers():
        if isinstance(layer, keras.layers.Embedding):
            layer.quantize("int8", type_check=False)
    with tracing_for_litert():
        functions = [*_Network(model).functions(), output.logits("logits", slice(None))]
    if common_tokens is not None:
        functions += [output.logits("shortlist_logits", common_tokens), output.rows()]
    holder = tf.Module()
    holder.model_variables = [variable.value for variable in model.variables]
    converter = tf.lite.TFLiteConverter.from_concrete_functions(functions, holder)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    return converter.convert()


class _Network:
    """The structures that a model passes from `encode` to `step`, as named tensors."""

    def __init__(self, model: TranslationModel) -> None:
        self._model = model
        self._encoded: Any = None  # these two are examples, from the trace of `encode`
        self._state: Any = None

    def functions(self) -> list[tf.types.experimental.ConcreteFunction]:
        """Python can write in place only to the inputs of a file's first signature, and the converter sorts them."""
        encode = _traced("encode", self._encode, {"source": tf.TensorSpec([None, None], tf.int32)})
        specs = {"tokens": tf.TensorSpec([None, None], tf.int32), "position": tf.TensorSpec([], tf.int32)}
        for name, tensor in encode.structured_outputs.items():
            shape = [None, *tensor.shape[1:]]
            if name.startswith("past_"):
                shape[2] = None
            specs[name] = tf.TensorSpec([None] * 3 if name == "past_visible" else shape, tensor.dtype)
        return [_traced("decode", self._step, specs), encode]

    def _encode(self, source: tf.Tensor) -> _Tensors:
        self._encoded = self._model.encode(source)
        self._state = self._model.initial_state(self._encoded, 1)
        outputs = _numbered("source", tf.nest.flatten(self._encoded)) | _named_state(self._state)
        if pasts := [name for name in outputs if name.startswith("past_")]:
            # Without a prefix, the past is empty. LiteRT takes no empty input, so it gets one place that none can see.
            prefix, batch = len(self._model.ids.target_prefix), tf.shape(source)[0]
            for name in [] if prefix else pasts:
                outputs[name] = tf.zeros([batch, outputs[name].shape[1], 1, outputs[name].shape[3]])
            outputs["past_visible"] = tf.fill([batch, 1, max(prefix, 1)], 1.0 if prefix else 0.0)
            outputs["past_positions"] = tf.zeros([batch, 1, 1], tf.int32) + tf.range(max(prefix, 1))
        return outputs

    def _step(self, tokens: tf.Tensor, position: tf.Tensor, **inputs: tf.Tensor) -> _Tensors:
        sources, states, pasts = (_in_order(kind, inputs) for kind in ("source", "state", "past"))
        outputs, own_position = {}, tf.zeros_like(tokens) + position
        if pasts:
            visible = tf.expand_dims(tf.pad(inputs["past_visible"], [[0, 0], [0, 0], [0, 1]], constant_values=1), 1)
            positions = tf.concat([inputs["past_positions"][:, 0], own_position[:, :1]], 1)
            beams = tf.shape(tokens)[1]
            outputs["past_visible"] = tf.one_hot(tf.zeros_like(tokens) + tf.range(beams), beams)
            outputs["past_positions"] = tf.expand_dims(own_position, 1)

        def given(part: Any) -> Any:
            if isinstance(part, KeysValues):
                return SharedPast(pasts.pop(0), pasts.pop(0), visible, positions)
            return states.pop(0) if tf.is_tensor(part) else None

        encoded, state = tf.nest.pack_sequence_as(self._encoded, sources), keras.tree.traverse(given, self._state)
        step = self._model.step(tokens, position, state, encoded)
        results = {"features": step.features, "attention": step.attention, "origin": step.origin}
        return outputs | _named_state(step.state) | {name: own for name, own in results.items() if own is not None}


def _named_state(state: Any) -> _Tensors:
    pasts: list[tf.Tensor] = []
    others: list[tf.Tensor] = []

    def collect(part: Any) -> Any:
        if isinstance(part, KeysValues):
            pasts.extend(part)
            return part
        if tf.is_tensor(part):
            others.append(part)
        return None

    keras.tree.traverse(collect, state)
    return _numbered("past", pasts) | _numbered("state", others)


def _numbered(kind: str, tensors: list[tf.Tensor]) -> _Tensors:
    return {f"{kind}_{number}": tensor for number, tensor in enumerate(tensors)}


def _in_order(kind: str, tensors: _Tensors) -> list[tf.Tensor]:
    return [tensors[name] for name in (f"{kind}_{number}" for number in range(len(tensors))) if name in tensors]


class _OutputLayer:
    """Each row of its logits differs from the model's by a constant, which changes no probability.

    A few of T5's features are a hundred times the others, and meet columns that hardly vary. Rounding would leave
    little of the others, so each column is centred and its spread moved to its feature (as in Xiao et al. 2023).
    """

    def __init__(self, table: np.ndarray, bias: np.ndarray) -> None:
        self._spreads = table.std(0) + _LEAST_SPREAD
        self._even, self._bias = (table - table.mean(0)) / self._spreads, bias

    def logits(self, name: str, tokens: np.ndarray | slice) -> tf.types.experimental.ConcreteFunction:
        def logits(features: tf.Tensor) -> _Tensors:
            scaled = tf.minimum(features * self._spreads, _NO_LIMIT)  # or the converter folds them back into the table
            product = tf.matmul(scaled, self._even[tokens], transpose_b=True)
            return {"logits": tf.nn.bias_add(product, self._bias[tokens])}

        return _traced(name, logits, {"features": tf.TensorSpec([None, len(self._spreads)])})

    def rows(self) -> tf.types.experimental.ConcreteFunction:
        values, scales = keras.quantizers.abs_max_quantize(self._even, axis=-1, to_numpy=True)

        def output_rows(tokens: tf.Tensor) -> _Tensors:
            even = tf.cast(tf.gather(values, tokens), tf.float32) / tf.gather(scales, tokens)
            return {"table": even * self._spreads, "bias": tf.gather(self._bias, tokens)}

        return _traced("output_rows", output_rows, {"tokens": tf.TensorSpec([None], tf.int32)})


def _traced(
    name: str, function: Callable[..., _Tensors], specs: Mapping[str, tf.TensorSpec]
) -> tf.types.experimental.ConcreteFunction:
    def signature(**inputs: tf.Tensor) -> _Tensors:
        return function(**inputs)

    signature.__name__ = name  # which the converter gives the signature
    named = {key: tf.TensorSpec(spec.shape, spec.dtype, key) for key, spec in specs.items()}
    return tf.function(signature, autograph=False).get_concrete_function(**named)
