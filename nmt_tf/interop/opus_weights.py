"""Putting the weights of Hugging Face's MarianMTModel into our Transformer."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from nmt_tf.errors import UserError
from nmt_tf.interop.opus_mt import OpusModel
from nmt_tf.models import build_model
from nmt_tf.models.base import TranslationModel

# These are one tied table, and a file may store it under any of the names.
_TABLES = ("model.shared.weight", "model.encoder.embed_tokens.weight", "lm_head.weight")

_Weights = Mapping[str, np.ndarray]
_Assignments = Iterator[tuple[Any, np.ndarray]]


def converted_model(opus: OpusModel, weights: _Weights) -> TranslationModel:
    model = build_model(opus.config.model, opus.vocabulary.ids)
    remedy = "copy the model again"
    try:
        for variable, value in _assignments(model, weights):
            if value.shape != variable.shape:
                raise UserError(f"{opus.weights_file} does not have the shapes of its config.json", remedy)
            variable.assign(value.astype(np.float32))
    except KeyError as error:
        raise UserError(f"{opus.weights_file} lacks {error}", remedy) from None
    return model


def _assignments(model: TranslationModel, weights: _Weights) -> _Assignments:
    table, bias = model.output_weights()
    yield table, weights[next((name for name in _TABLES if name in weights), _TABLES[0])]
    yield bias, weights.get("final_logits_bias", np.zeros(model.ids.size)).reshape(-1)
    for side in ("encoder", "decoder"):
        for number, layer in enumerate(getattr(model, side)):
            prefix = f"model.{side}.layers.{number}"
            own, feed_forward = f"{prefix}.self_attn", layer.feed_forward
            yield from _linear(layer.self_attention.query_key_value, weights, *(f"{own}.{x}_proj" for x in "qkv"))
            yield from _linear(layer.self_attention.merge, weights, f"{own}.out_proj")
            yield from _norm(layer.self_residual.norm, weights, f"{own}_layer_norm")
            if side == "decoder":
                cross = f"{prefix}.encoder_attn"
                yield from _linear(layer.cross_attention.query, weights, f"{cross}.q_proj")
                yield from _linear(layer.cross_attention.key_value, weights, f"{cross}.k_proj", f"{cross}.v_proj")
                yield from _linear(layer.cross_attention.merge, weights, f"{cross}.out_proj")
                yield from _norm(layer.cross_residual.norm, weights, f"{cross}_layer_norm")
            yield from _linear(feed_forward.expand, weights, f"{prefix}.fc1")
            yield from _linear(feed_forward.contract, weights, f"{prefix}.fc2")
            yield from _norm(feed_forward.residual.norm, weights, f"{prefix}.final_layer_norm")


def _linear(layer: Any, weights: _Weights, *names: str) -> _Assignments:
    """Fill `layer` from the named Marian layers, side by side. Our query, key and value are one layer, for example."""
    yield layer.kernel, np.concatenate([weights[f"{name}.weight"] for name in names]).T
    yield layer.bias, np.concatenate([weights[f"{name}.bias"] for name in names])


def _norm(layer: Any, weights: _Weights, name: str) -> _Assignments:
    yield layer.gain, weights[f"{name}.weight"]
    yield layer.bias, weights[f"{name}.bias"]
