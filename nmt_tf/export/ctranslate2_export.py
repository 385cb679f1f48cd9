"""Writing a Transformer or a T5 for the CTranslate2 engine."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import specs

from nmt_tf.config.models import T5Config, TransformerConfig
from nmt_tf.layers.normalization import EPSILON, RMS_EPSILON
from nmt_tf.models.base import TranslationModel
from nmt_tf.vocabulary.subwords import Vocabulary

_POSITIONS = 2048
_NEVER = -1e4  # a bias that rules a token out, yet fits in float16
_ACTIVATIONS = {"relu": specs.Activation.RELU, "gelu": specs.Activation.GELU, "swish": specs.Activation.SWISH}


def task_tokens(vocabulary: Vocabulary) -> dict[str, list[str]]:
    """What a caller must put before each source, and give as `target_prefix`. Our own models add these themselves."""
    ids, sources, targets = vocabulary.ids, vocabulary.source.all_pieces(), vocabulary.target.all_pieces()
    return {
        "source_prefix": [sources[token] for token in ids.source_prefix],
        "target_prefix": [targets[token] for token in (*ids.target_prefix, ids.start)[1:]],
    }


def write_ctranslate2(model: TranslationModel, vocabulary: Vocabulary, quantization: str, folder: Path) -> None:
    config, ids, pieces = model.config, model.ids, list(vocabulary.target.all_pieces())
    assert isinstance(config, TransformerConfig | T5Config)
    spec = _t5(model, config) if isinstance(config, T5Config) else _transformer(model, config)
    table, bias = model.output_weights()
    spec.encoder.embeddings[0].weight = model.token_weights()[0][1].numpy()
    spec.decoder.embeddings.weight, spec.decoder.projection.weight = model.embedding.embeddings.numpy(), table.numpy()
    spec.decoder.projection.bias = np.zeros(ids.size, np.float32) if bias is None else bias.numpy()
    # Our searches never write these tokens either.
    spec.decoder.projection.bias[ids.never_written(vocabulary.target.control_tokens())] = _NEVER
    spec.config.add_source_eos = True
    spec.config.unk_token, spec.config.eos_token = pieces[ids.unknown], pieces[ids.end]
    spec.config.bos_token = spec.config.decoder_start_token = pieces[(*ids.target_prefix, ids.start)[0]]
    spec.register_source_vocabulary(list(vocabulary.source.all_pieces()))
    spec.register_target_vocabulary(pieces)
    spec.validate()
    spec.optimize(quantization)
    folder.mkdir()
    spec.save(str(folder))
    (folder / "source.spm").write_bytes(vocabulary.source.proto)
    (folder / "target.spm").write_bytes(vocabulary.target.proto)


def _transformer(model: TranslationModel, config: TransformerConfig) -> Any:
    spec = specs.TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers),
        config.heads,
        pre_norm=config.norm == "pre",
        activation=_ACTIVATIONS[config.activation],
    )
    spec.config.layer_norm_epsilon = EPSILON
    positions = model.positions(np.zeros((1, _POSITIONS, config.width), np.float32)).numpy()[0]
    for side, stack in _stacks(spec):
        stack.position_encodings.encodings = positions
        if config.norm == "pre":
            _norm(stack.layer_norm, getattr(model, f"{side}_norm"))
        for theirs, ours in zip(stack.layer, getattr(model, side), strict=True):
            _attentions(theirs, ours)
            _norm(theirs.self_attention.layer_norm, ours.self_residual.norm)
            _linears([theirs.ffn.linear_0, theirs.ffn.linear_1], ours.feed_forward.expand, ours.feed_forward.contract)
            _norm(theirs.ffn.layer_norm, ours.feed_forward.residual.norm)
            if side == "decoder":
                _norm(theirs.attention.layer_norm, ours.cross_residual.norm)
    return spec


def _t5(model: TranslationModel, config: T5Config) -> Any:
    spec = specs.TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers),
        config.heads,
        activation=specs.Activation.GELUTanh if config.gated else specs.Activation.RELU,
        ffn_glu=config.gated,
        relative_attention_bias=True,
        rms_norm=True,
    )
    spec.config.layer_norm_epsilon, spec.decoder.scale_outputs = RMS_EPSILON, model.output_scale
    for side, stack in _stacks(spec):
        stack.scale_embeddings, stack.layer_norm.gamma = False, getattr(model, f"{side}_norm").gain.numpy()
        for theirs, ours in zip(stack.layer, getattr(model, side), strict=True):
            own, feed_forward = theirs.self_attention, theirs.ffn
            _attentions(theirs, ours)
            own.relative_attention_bias = getattr(model, f"{side}_positions").table.numpy()
            own.relative_attention_max_distance = np.int32(config.max_distance)
            own.queries_scale, own.layer_norm.gamma = config.head_width**-0.5, ours.self_norm.gain.numpy()
            _linears([feed_forward.linear_0, feed_forward.linear_1], ours.expand, ours.contract)
            feed_forward.layer_norm.gamma = ours.feed_forward_norm.gain.numpy()
            if config.gated:
                feed_forward.linear_0.weight, feed_forward.linear_0_noact.weight = np.split(
                    feed_forward.linear_0.weight, 2
                )
            if side == "decoder":
                theirs.attention.queries_scale = own.queries_scale
                theirs.attention.layer_norm.gamma = ours.cross_norm.gain.numpy()
    return spec


def _stacks(spec: Any) -> Iterator[tuple[str, Any]]:
    return ((side, getattr(spec, side)) for side in ("encoder", "decoder"))


def _attentions(theirs: Any, ours: Any) -> None:
    _linears(theirs.self_attention.linear, ours.self_attention.query_key_value, ours.self_attention.merge)
    if cross := getattr(ours, "cross_attention", None):
        _linears(theirs.attention.linear, cross.query, cross.key_value, cross.merge)


def _linears(theirs: list[Any], *ours: Any) -> None:
    for spec, layer in zip(theirs, ours, strict=True):
        spec.weight = np.ascontiguousarray(layer.kernel.numpy().T)
        if layer.bias is not None:
            spec.bias = layer.bias.numpy()


def _norm(spec: Any, layer: Any) -> None:
    spec.gamma, spec.beta = layer.gain.numpy(), layer.bias.numpy()
