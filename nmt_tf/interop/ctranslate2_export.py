"""Writing a Transformer for the CTranslate2 engine."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs

from nmt_tf.config.models import TransformerConfig
from nmt_tf.layers.normalization import EPSILON
from nmt_tf.models.base import TranslationModel
from nmt_tf.text.vocabulary import Vocabulary

_POSITIONS = 2048
_NEVER = -1e4  # a bias that rules a token out, yet fits in float16
_ACTIVATIONS = {"relu": specs.Activation.RELU, "gelu": specs.Activation.GELU, "swish": specs.Activation.SWISH}


def write_ctranslate2(model: TranslationModel, vocabulary: Vocabulary, quantization: str, folder: Path) -> None:
    config, ids, pieces = model.config, model.ids, list(vocabulary.target.all_pieces())
    assert isinstance(config, TransformerConfig)
    spec = specs.TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers),
        config.heads,
        pre_norm=config.norm == "pre",
        activation=_ACTIVATIONS[config.activation],
    )
    _fill(spec, model, config)
    spec.config.add_source_eos = True
    spec.config.layer_norm_epsilon = EPSILON
    spec.config.unk_token, spec.config.eos_token = pieces[ids.unknown], pieces[ids.end]
    spec.config.bos_token = spec.config.decoder_start_token = pieces[ids.start]
    spec.register_source_vocabulary(list(vocabulary.source.all_pieces()))
    spec.register_target_vocabulary(pieces)
    spec.validate()
    spec.optimize(quantization)
    folder.mkdir()
    spec.save(str(folder))
    (folder / "source.spm").write_bytes(vocabulary.source.proto)
    (folder / "target.spm").write_bytes(vocabulary.target.proto)


def _fill(spec: Any, model: TranslationModel, config: TransformerConfig) -> None:
    ids, (table, bias) = model.ids, model.output_weights()
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = spec.decoder.projection.weight = table.numpy()
    spec.decoder.projection.bias = np.zeros(ids.size, np.float32) if bias is None else bias.numpy()
    # Our searches never write these tokens either.
    spec.decoder.projection.bias[list({ids.pad, ids.unknown, ids.start} - {ids.end})] = _NEVER
    positions = model.positions(np.zeros((1, _POSITIONS, config.width), np.float32)).numpy()[0]
    for stack, layers, norm in (
        (spec.encoder, model.encoder, model.encoder_norm),
        (spec.decoder, model.decoder, model.decoder_norm),
    ):
        stack.position_encodings.encodings = positions
        if config.norm == "pre":
            _norm(stack.layer_norm, norm)
        for theirs, ours in zip(stack.layer, layers, strict=True):
            own, feed_forward = ours.self_attention, ours.feed_forward
            _linears(theirs.self_attention.linear, own.query_key_value, own.merge)
            _norm(theirs.self_attention.layer_norm, ours.self_residual.norm)
            _linears([theirs.ffn.linear_0, theirs.ffn.linear_1], feed_forward.expand, feed_forward.contract)
            _norm(theirs.ffn.layer_norm, feed_forward.residual.norm)
            if stack is spec.decoder:
                cross = ours.cross_attention
                _linears(theirs.attention.linear, cross.query, cross.key_value, cross.merge)
                _norm(theirs.attention.layer_norm, ours.cross_residual.norm)


def _linears(theirs: list[Any], *ours: Any) -> None:
    for spec, layer in zip(theirs, ours, strict=True):
        spec.weight, spec.bias = np.ascontiguousarray(layer.kernel.numpy().T), layer.bias.numpy()


def _norm(spec: Any, layer: Any) -> None:
    spec.gamma, spec.beta = layer.gain.numpy(), layer.bias.numpy()
