"""M2M-100 (Fan et al. 2021) and NLLB-200 (NLLB Team 2022), which have the same architecture.

The source begins with its language's token. The decoder reads the end token, and then the target's language.
"""

import dataclasses
import re
from typing import Any

from nmt_tf.config.data import TokenIds
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Languages
from nmt_tf.pretrained.family import Assignments, Family, Weights, first_of
from nmt_tf.pretrained.model_files import COPY_AGAIN
from nmt_tf.pretrained.transformer_weights import TIED_TABLE, layer_assignments, transformer_options
from nmt_tf.vocabulary.subwords import LANGUAGE_TOKEN, Vocabulary

_FAIRSEQS_FIRST = ("<s>", "<pad>", "</s>", "<unk>")  # in place of SentencePiece's three
_M2MS_LANGUAGES = (
    "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht hu hy "
    "id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps pt ro ru "
    "sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu"
)


class M2m(Family):
    def options(self) -> dict[str, Any]:
        own = {"norm": "pre", "position_layout": "fairseq", "vocab_size": self.settings["vocab_size"]}
        return transformer_options(self) | own

    def vocabulary(self, languages: Languages) -> Vocabulary:
        subwords, settings = self.files.subwords("sentencepiece.bpe.model"), self.settings
        if self.files.has("vocab.json"):
            words = self.files.numbered_pieces("vocab.json")
        else:
            words = [*_FAIRSEQS_FIRST, *subwords.all_pieces()[3:]]
        tokens, pieces = self._language_tokens(len(words)), list(self.padded(words, settings["vocab_size"]))
        if max(tokens.values(), default=0) >= len(pieces):
            raise UserError(f"{self.files.name} has more languages than its config.json has room for", COPY_AGAIN)
        for token, number in tokens.items():
            pieces[number] = token
        codes = {token.strip("_"): number for token, number in tokens.items()}
        source, target = (
            codes[self.code_of(flag, language, list(codes))]
            for flag, language in zip(("source_lang", "target_lang"), languages, strict=True)
        )
        pad, end, first = settings["pad_token_id"], settings["eos_token_id"], settings["decoder_start_token_id"]
        subwords = dataclasses.replace(subwords, pieces=tuple(pieces))
        return Vocabulary(
            subwords, subwords, TokenIds(len(pieces), pad, pieces.index("<unk>"), target, end, (source,), (first,))
        )

    def assignments(self, model: Any, weights: Weights) -> Assignments:
        yield model.embedding.embeddings, first_of(weights, *TIED_TABLE)
        yield from layer_assignments(model, weights)

    def _language_tokens(self, first: int) -> dict[str, int]:
        """Some files number these tokens. Others only list them or name the list, and they then begin at `first`."""

        def languages_among(tokens: list[Any]) -> list[str]:
            names = (token["content"] if isinstance(token, dict) else token for token in tokens)
            return [name for name in names if re.fullmatch(LANGUAGE_TOKEN, name)]

        stated = self.files.json("special_tokens_map.json", True) | self.files.json("tokenizer_config.json", True)
        added = {token["content"]: int(id) for id, token in stated.get("added_tokens_decoder", {}).items()}
        added |= {
            each["content"]: each["id"] for each in self.files.json("tokenizer.json", True).get("added_tokens", ())
        }
        if numbered := languages_among(list(added)):
            return {token: added[token] for token in numbered}
        if stated.get("language_codes") == "m2m100":
            listed = [f"__{code}__" for code in _M2MS_LANGUAGES.split()]
        else:
            listed = languages_among(stated.get("extra_special_tokens") or stated["additional_special_tokens"])
        return {token: number for number, token in enumerate(listed, first)}
