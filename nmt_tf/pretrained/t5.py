"""T5 (Raffel et al. 2020), Flan-T5, mT5 and MADLAD-400. The source begins with words or a token that name the task."""

import dataclasses
import re
from typing import Any

import numpy as np
from babel import Locale

from nmt_tf.config.data import TokenIds
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import primary_code
from nmt_tf.pretrained.family import Assignments, Family, Weights, first_of
from nmt_tf.vocabulary.subwords import Subwords, Vocabulary

_MADLADS_TOKEN = re.compile(r"<2(\w+)>")  # names the target language
_TABLE = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")  # its names


class T5Family(Family):
    def options(self) -> dict[str, Any]:
        settings, is_mt5 = self.settings, self.settings["model_type"] == "mt5"
        is_gated = settings.get("feed_forward_proj", "gated-gelu" if is_mt5 else "relu") != "relu"
        self.require(layer_norm_epsilon=1e-6, feed_forward_proj="gated-gelu" if is_gated else "relu")
        return {
            "model": "t5",
            "preset": "small" if settings["d_model"] <= 512 else "base" if settings["d_model"] <= 768 else "big",
            "encoder_layers": settings["num_layers"],
            "decoder_layers": settings.get("num_decoder_layers") or settings["num_layers"],
            "width": settings["d_model"],
            "heads": settings["num_heads"],
            "head_width": settings["d_kv"],
            "ffn_width": settings["d_ff"],
            "dropout": settings.get("dropout_rate", 0.1),
            "gated": is_gated,
            # transformers 5 calls every model tied, and has a second key for those that really are.
            "tied_output": not is_mt5
            and settings.get("scale_decoder_outputs", settings.get("tie_word_embeddings", True)),
            "position_buckets": settings.get("relative_attention_num_buckets", 32),
            "max_distance": settings.get("relative_attention_max_distance", 128),
            "vocab_size": settings["vocab_size"],
        }

    def vocabulary(self, languages: Languages) -> Vocabulary:
        subwords, settings = self.files.subwords("spiece.model"), self.settings
        processor, pad = subwords.processor(), settings["pad_token_id"]
        prefix = processor.encode(self._prefix(subwords, languages))
        start, end = settings.get("decoder_start_token_id", pad), settings["eos_token_id"]
        subwords = dataclasses.replace(subwords, pieces=self.padded(subwords.all_pieces(), settings["vocab_size"]))
        return Vocabulary(
            subwords, subwords, TokenIds(settings["vocab_size"], pad, processor.unk_id(), start, end, prefix)
        )

    def caveat(self, languages: Languages) -> str:
        task = "translation_{}_to_{}".format(*map(primary_code, languages))
        if task in (self.settings.get("task_specific_params") or ()) or _codes(self.files.subwords("spiece.model")):
            return ""
        return f"{self.files.name} does not list {' to '.join(languages)} among its tasks, so it may need fine-tuning."

    def assignments(self, model: Any, weights: Weights) -> Assignments:
        from nmt_tf.layers.t5_blocks import without_length_limit

        def joined(prefix: str, *names: str) -> np.ndarray:
            scales = {"q": model.config.head_width**0.5}  # see models/t5.py
            parts = (weights[f"{prefix}.{name}.weight"].astype(np.float32) * scales.get(name, 1) for name in names)
            return np.concatenate(list(parts)).T

        yield model.embedding.embeddings, first_of(weights, *_TABLE)
        if model.output_layer:
            yield model.output_layer.embeddings, first_of(weights, "lm_head.weight", *_TABLE)
        for side in ("encoder", "decoder"):
            positions = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
            yield (
                getattr(model, f"{side}_positions").table,
                without_length_limit(positions) if side == "decoder" else positions,
            )
            yield getattr(model, f"{side}_norm").gain, weights[f"{side}.final_layer_norm.weight"]
            for number, layer in enumerate(getattr(model, side)):
                own, cross, last = (f"{side}.block.{number}.layer.{n}" for n in (0, 1, 1 + (side == "decoder")))
                yield layer.self_norm.gain, weights[f"{own}.layer_norm.weight"]
                yield layer.self_attention.query_key_value.kernel, joined(f"{own}.SelfAttention", *"qkv")
                yield layer.self_attention.merge.kernel, joined(f"{own}.SelfAttention", "o")
                if side == "decoder":
                    yield layer.cross_norm.gain, weights[f"{cross}.layer_norm.weight"]
                    yield layer.cross_attention.query.kernel, joined(f"{cross}.EncDecAttention", "q")
                    yield layer.cross_attention.key_value.kernel, joined(f"{cross}.EncDecAttention", *"kv")
                    yield layer.cross_attention.merge.kernel, joined(f"{cross}.EncDecAttention", "o")
                inputs = ("wi_0", "wi_1") if model.config.gated else ("wi",)
                yield layer.feed_forward_norm.gain, weights[f"{last}.layer_norm.weight"]
                yield layer.expand.kernel, joined(f"{last}.DenseReluDense", *inputs)
                yield layer.contract.kernel, joined(f"{last}.DenseReluDense", "wo")

    def _prefix(self, subwords: Subwords, languages: Languages) -> str:
        if codes := _codes(subwords):
            return f"<2{self.code_of('target_lang', languages[1], codes)}>"
        if not all(languages):
            raise UserError(f"{self.files.name} must be told its languages", "give --source_lang and --target_lang")
        source, target = (Locale("en").languages.get(primary_code(language), language) for language in languages)
        return f"translate {source} to {target}:"


def _codes(subwords: Subwords) -> list[str]:
    return [found[1] for found in map(_MADLADS_TOKEN.fullmatch, subwords.all_pieces()) if found]
