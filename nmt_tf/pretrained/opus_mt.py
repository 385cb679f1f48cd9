"""OPUS-MT (Tiedemann and Thottingal 2020), in Hugging Face's Marian layout."""

import dataclasses
from typing import Any

import numpy as np

from nmt_tf.config.data import TokenIds
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import primary_code
from nmt_tf.pretrained.family import Assignments, Family, Weights, first_of
from nmt_tf.pretrained.transformer_weights import TIED_TABLE, layer_assignments, transformer_options
from nmt_tf.vocabulary.subwords import Vocabulary

_NEVER = -1e4  # the bias of a spare row, which must take no probability


class OpusMt(Family):
    @property
    def _has_two_tables(self) -> bool:
        return not self.settings.get("share_encoder_decoder_embeddings", True)

    @property
    def _sizes(self) -> tuple[int, int]:
        size = self.settings["vocab_size"]
        return size, (self._has_two_tables and self.settings.get("decoder_vocab_size")) or size

    def options(self) -> dict[str, Any]:
        if not self.settings.get("scale_embedding"):  # which is Marian's default, unlike that of other families
            raise UserError(f"{self.files.name} does not scale its embeddings", "choose another model")
        stated = self.files.json("tokenizer_config.json", is_optional=True)
        has_one_target = not self.vocabulary(("", "")).source.prefixes()
        return transformer_options(self) | {
            "norm": "post",
            "position_layout": "halves",
            "output_bias": True,
            "separate_embeddings": self._has_two_tables,
            "vocab_size": max(self._sizes),
            "source_lang": _one_language(stated.get("source_lang")),
            "target_lang": _one_language(stated.get("target_lang")) if has_one_target else "",
        }

    def vocabulary(self, languages: Languages) -> Vocabulary:
        (sources, targets), order, settings = self._pieces(), self._source_order(), self.settings
        source, target = (
            dataclasses.replace(self.files.subwords(f"{side}.spm"), pieces=pieces)
            for side, pieces in (("source", tuple(sources[number] for number in order)), ("target", targets))
        )
        start, end = settings["decoder_start_token_id"], settings["eos_token_id"]
        ids = TokenIds(len(targets), targets.index("<pad>"), targets.index("<unk>"), start, end)
        return Vocabulary(source, target, ids).into(languages[1])

    def caveat(self, languages: Languages) -> str:
        prefixes = "" if languages[1] else " ".join(self.vocabulary(languages).source.prefixes())
        return prefixes and f"Begin each text with its target language: {prefixes}"

    def assignments(self, model: Any, weights: Weights) -> Assignments:
        def with_spare_rows(rows: np.ndarray, value: float = 0) -> np.ndarray:
            spare = np.full((max(0, model.ids.size - len(rows)), *rows.shape[1:]), value, rows.dtype)
            return np.concatenate([rows, spare])

        table, bias = model.output_weights()
        if self._has_two_tables:
            sources = with_spare_rows(weights["model.encoder.embed_tokens.weight"])
            yield model.source_embedding.embeddings, sources[self._source_order()]
            yield table, with_spare_rows(first_of(weights, "model.decoder.embed_tokens.weight", "lm_head.weight"))
        else:
            yield table, first_of(weights, *TIED_TABLE)
        yield bias, with_spare_rows(weights.get("final_logits_bias", np.zeros(self._sizes[1])).reshape(-1), _NEVER)
        yield from layer_assignments(model, weights)

    def _pieces(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Of the source and of the target, by the ids of the files."""
        is_separate = self.files.json("tokenizer_config.json", is_optional=True).get("separate_vocabs")
        if is_separate:
            self.require(share_encoder_decoder_embeddings=False)
        sides = []
        for file in ("vocab.json", "target_vocab.json" if is_separate else "vocab.json"):
            sides.append(pieces := self.files.numbered_pieces(file))
            if missing := {"<pad>", "<unk>", "</s>"}.difference(pieces):
                raise KeyError(min(missing))
        return self.padded(sides[0], max(self._sizes)), self.padded(sides[1], max(self._sizes))

    def _source_order(self) -> list[int]:
        """The files' id for each of our source ids. Both our sides have the same ids for the special tokens."""
        sources, targets = self._pieces()
        order = list(range(len(sources)))
        for piece in ("<pad>", "<unk>", "</s>"):
            now, wanted = order.index(sources.index(piece)), targets.index(piece)
            order[now], order[wanted] = order[wanted], order[now]
        return order


def _one_language(stated: object) -> str:
    """The two-letter code of the `stated` language, or "" for a group of languages such as roa or fra+ita."""
    code = primary_code(stated) if isinstance(stated, str) and stated.isalpha() else ""
    return code if len(code) == 2 else ""
