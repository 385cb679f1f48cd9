"""The shape and the layers that Marian's and M2M-100's files have in common, for our Transformer."""

from typing import Any

import numpy as np

from nmt_tf.pretrained.family import Assignments, Family, Weights

TIED_TABLE = ("model.shared.weight", "model.encoder.embed_tokens.weight", "lm_head.weight")  # its names


def transformer_options(family: Family) -> dict[str, Any]:
    settings = family.settings
    family.require(
        scale_embedding=True,
        tie_word_embeddings=True,
        decoder_attention_heads=settings["encoder_attention_heads"],
        decoder_ffn_dim=settings["encoder_ffn_dim"],
    )
    return {
        "preset": "big" if settings["d_model"] > 512 else "base",
        "encoder_layers": settings["encoder_layers"],
        "decoder_layers": settings["decoder_layers"],
        "width": settings["d_model"],
        "heads": settings["encoder_attention_heads"],
        "ffn_width": settings["encoder_ffn_dim"],
        "dropout": settings.get("dropout", 0.1),
        "activation": "swish" if settings["activation_function"] == "silu" else settings["activation_function"],
    }


def layer_assignments(model: Any, weights: Weights) -> Assignments:
    """All but the embeddings and the output layer."""
    for side in ("encoder", "decoder"):
        if model.config.norm == "pre":
            yield from _norm(getattr(model, f"{side}_norm"), weights, f"model.{side}.layer_norm")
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


def _linear(layer: Any, weights: Weights, *names: str) -> Assignments:
    """Fill `layer` from the named layers, side by side. Our query, key and value are one layer, for example."""
    yield layer.kernel, np.concatenate([weights[f"{name}.weight"] for name in names]).T
    yield layer.bias, np.concatenate([weights[f"{name}.bias"] for name in names])


def _norm(layer: Any, weights: Weights, name: str) -> Assignments:
    yield layer.gain, weights[f"{name}.weight"]
    yield layer.bias, weights[f"{name}.bias"]
