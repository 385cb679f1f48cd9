"""A SentencePiece vocabulary, and its files."""

import collections
import dataclasses
import io
import itertools
import random
import re
import string
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
from sentencepiece import sentencepiece_model_pb2

from nmt_tf.config.data import TokenIds
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.files import atomic, read_json, write_json
from nmt_tf.formats.languages import LANGUAGE_PREFIX, matching

SENTENCEPIECE: Any = sentencepiece_model_pb2  # its classes are made at run time
LANGUAGE_TOKEN = r"__\w+__|[a-z]{3}_[A-Z][a-z]{3}"  # M2M-100's and NLLB-200's
BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")
_CONTROL = re.compile(rf"(?!<0x..>)▁?<[^<>]+>|{LANGUAGE_PREFIX}|{LANGUAGE_TOKEN}|madeupword\d+")
_MAX_SAMPLE = 500_000  # sentences of each side that the trainer sees
_RESERVED = 4 + 256  # special tokens and bytes
_MAX_SENTENCE_CHARACTERS = 2000  # the trainer's positions are 16 bits wide
_SMALLEST_WITH_RESERVED = 500  # in a smaller vocabulary, any reserved pieces come on top
_FEWEST_USES = 3  # of a piece; a single pair may have a word twice
_INDEX = "vocabulary.json"


@dataclasses.dataclass(frozen=True)
class Subwords:
    """One side's SentencePiece model."""

    proto: bytes
    pieces: tuple[str, ...] | None = None  # by the network's ids, where those are not SentencePiece's
    default_prefix: str = ""  # for a text that names no target language

    def processor(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=self.proto)

    def is_by_words(self) -> bool:
        trainer = SENTENCEPIECE.ModelProto.FromString(self.proto).trainer_spec
        return trainer.model_type == trainer.WORD

    def all_pieces(self) -> Sequence[str]:
        processor = self.processor()
        return self.pieces or processor.id_to_piece(list(range(processor.vocab_size())))

    def control_tokens(self) -> list[int]:
        """The ids that spell no text, such as the end token, a language's token or a spare row of the table."""
        if self.pieces:
            return [token for token, piece in enumerate(self.pieces) if _CONTROL.fullmatch(piece)]
        processor = self.processor()
        return [token for token in range(processor.vocab_size()) if processor.is_control(token)]

    def known_characters(self) -> str | None:
        """What these pieces can spell, for the brackets of an RE2 pattern; None if bytes spell everything.

        A symbol that would be read as other text, as ² is read as 2, counts as unknown.
        """
        pieces, processor = set(self.all_pieces()), self.processor()
        if processor.is_byte(processor.piece_to_id("<0x00>")):
            return None
        characters = sorted({*map(chr, (*range(1, 0xD800), *range(0xE000, 0x10000))), *"".join(pieces)})
        known = [
            ord(character)
            for character, cut in zip(characters, processor.encode(characters, out_type=str), strict=True)
            if pieces.issuperset(cut)
            and (unicodedata.category(character) not in ("No", "So") or "".join(cut).endswith(character))
        ]
        runs = (list(run) for _, run in itertools.groupby(enumerate(known), lambda each: each[1] - each[0]))
        return "".join(rf"\x{{{run[0][1]:X}}}-\x{{{run[-1][1]:X}}}" for run in runs)

    def prefixes(self) -> list[str]:
        """The tokens that name a target language, such as >>fra<<."""
        return sorted(piece for piece in self.pieces or self._controls() if re.fullmatch(LANGUAGE_PREFIX, piece))

    def _controls(self) -> list[str]:
        return self.processor().id_to_piece(self.control_tokens())


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    source: Subwords
    target: Subwords
    ids: TokenIds
    # For each of several target languages, the tokens that only the others use.
    foreign_tokens: Mapping[str, Sequence[int]] = dataclasses.field(default_factory=dict)

    def into(self, language: str) -> "Vocabulary":
        """With the default prefix for `language`, if this model has several target languages."""
        names = [prefix[2:-2] for prefix in self.source.prefixes()]
        if not (language and names):
            return self
        if len(matches := [language] if language in names else matching(language, names)) != 1:
            raise UserError(
                f"--target_lang={language} must be one of the model's: {', '.join(matches or names)}",
                "give one of those",
            )
        return dataclasses.replace(self, source=dataclasses.replace(self.source, default_prefix=f">>{matches[0]}<<"))

    def with_prefixes(self, languages: Sequence[str]) -> "Vocabulary":
        """A vocabulary that we have learned, with a token for each target language. The first is the default.

        They are control tokens, which no text is cut into.
        """
        proto = SENTENCEPIECE.ModelProto.FromString(self.source.proto)
        for language in languages:
            proto.pieces.add(piece=f">>{language}<<", type=SENTENCEPIECE.ModelProto.SentencePiece.CONTROL)
        subwords, ids = Subwords(proto.SerializeToString()), dataclasses.replace(self.ids, size=len(proto.pieces))
        return Vocabulary(subwords, subwords, ids).into(languages[0])

    def knowing_languages(self, texts: Mapping[str, Sequence[str]]) -> "Vocabulary":
        """`texts` are the targets of each language. Single characters stay free, so that all words can be spelled.

        A vocabulary that knows its languages already only learns which further tokens they use.
        """
        processor, pieces = self.target.processor(), self.target.all_pieces()
        words = {language: list(set(" ".join(own).split())) for language, own in texts.items()}
        used = {language: set(itertools.chain(*processor.encode(own))) for language, own in words.items()}
        longer = [token for token in set().union(*used.values()) if pieces[token].lstrip("▁")[1:].isalpha()]
        earlier = self.foreign_tokens or dict.fromkeys(texts, longer)
        foreign = {language: sorted(set(own) - used.get(language, set())) for language, own in earlier.items()}
        return dataclasses.replace(self, foreign_tokens=foreign)

    def has_tokens_of(self, other: "Vocabulary") -> bool:
        """Whether every id means the same in both."""
        own, others = (
            (each.ids, list(each.source.all_pieces()), list(each.target.all_pieces())) for each in (self, other)
        )
        return own == others

    def is_longer(self, pairs: Pairs, tokens: int) -> np.ndarray:
        """For each pair, whether a side is over its limit in tokens.

        A text has at most one token more than it has bytes, so short texts are not tokenised.
        """
        flags = np.zeros(len(pairs), bool)
        for subwords, texts in ((self.source, pairs.sources), (self.target, pairs.targets)):
            encode, most = subwords.processor().encode, tokens - 1 if subwords.default_prefix else tokens
            flags |= np.fromiter((len(text.encode()) >= most and len(encode(text)) > most for text in texts), bool)
        return flags

    def save(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            scratch.mkdir()
            index: dict[str, object] = {"ids": self.ids.as_json(), "foreign_tokens": self.foreign_tokens}
            for side, subwords in (("source", self.source), ("target", self.target)):
                name = "joint.model" if self.source.proto == self.target.proto else f"{side}.model"
                (scratch / name).write_bytes(subwords.proto)
                index[side] = {"file": name, "pieces": subwords.pieces, "default_prefix": subwords.default_prefix}
            write_json(scratch / _INDEX, index)

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        index = read_json(folder / _INDEX)
        source, target = (
            Subwords(
                (folder / side["file"]).read_bytes(),
                tuple(side.get("pieces") or ()) or None,
                side.get("default_prefix", ""),
            )
            for side in (index["source"], index["target"])
        )
        return cls(source, target, TokenIds(**index["ids"]), index.get("foreign_tokens", {}))


def learn_vocabulary(pairs: Pairs, size: int, kind: str = "bpe", reserved: Sequence[str] = ()) -> Vocabulary:
    """At most `size` pieces for both sides. Text is not normalised, and only a vocabulary of words loses any.

    The `reserved` pieces follow the special tokens, and are never merged.
    """
    chosen = sorted(random.Random(0).sample(range(len(pairs)), min(len(pairs), _MAX_SAMPLE)))
    sample = [side[index][:_MAX_SENTENCE_CHARACTERS] for side in (pairs.sources, pairs.targets) for index in chosen]
    written = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sample),
            model_writer=written,
            model_type=kind,
            vocab_size=size + len(reserved) if size < _SMALLEST_WITH_RESERVED else size,
            hard_vocab_limit=False,
            character_coverage=1.0 if kind == "word" else _character_coverage(sample, size),
            byte_fallback=kind != "word",
            normalizer=lossless_normalizer(),
            **_reserving(reserved),
            max_sentence_length=4 * _MAX_SENTENCE_CHARACTERS,
            pad_id=0,
            unk_id=1,
            bos_id=2,
            eos_id=3,
        )
    except (RuntimeError, ValueError) as error:
        if "smaller than required_chars" in str(error):
            raise UserError(f"--vocab_size={size} cannot hold this corpus's characters", "raise it") from None
        raise UserError(f"SentencePiece could not learn from this corpus ({error})", "check its text") from None
    subwords = Subwords(written.getvalue() if kind == "word" else _without_rare(written.getvalue(), sample, reserved))
    learned = subwords.processor()
    ids = TokenIds(learned.vocab_size(), learned.pad_id(), learned.unk_id(), learned.bos_id(), learned.eos_id())
    return Vocabulary(subwords, subwords, ids)


def _reserving(pieces: Sequence[str]) -> dict[str, Any]:
    """With reserved pieces, each digit is a token by itself, so that a model can copy any number."""
    if not pieces:
        return {}
    return {"user_defined_symbols": list(pieces), "split_digits": True, "required_chars": string.digits}


def _without_rare(proto: bytes, sample: Sequence[str], reserved: Sequence[str]) -> bytes:
    """A small corpus gives even a password a piece, which an export would give away. And a model with slots copies a
    sign that has no piece, which is safer than one that it has hardly seen.
    """
    model, counts = SENTENCEPIECE.ModelProto.FromString(proto), collections.Counter(" ".join(sample).split(" "))
    processor, uses = sentencepiece.SentencePieceProcessor(model_proto=proto), collections.Counter[str]()
    for pieces, count in zip(processor.encode(list(counts), out_type=str), counts.values(), strict=True):
        for piece in pieces:
            uses[piece] += count
    text = "".join(f"▁{word}" * min(count, _FEWEST_USES) for word, count in counts.items())

    def is_rare(piece: str) -> bool:
        is_sign = len(piece) == 1 and unicodedata.category(piece)[0] in "PS" and piece != "▁"
        if uses[piece] >= _FEWEST_USES or not (len(piece) > 1 or (is_sign and reserved)):
            return False
        return len(text.split(piece, _FEWEST_USES)) <= _FEWEST_USES

    kept = [each for each in model.pieces if each.type != each.NORMAL or not is_rare(each.piece)]
    del model.pieces[:]
    model.pieces.extend(kept)
    return model.SerializeToString()


def lossless_normalizer() -> sentencepiece.SentencePieceNormalizer:
    """Changes only U+2581, which SentencePiece reads as a space anyway. With no rule, the op prints a notice."""
    sentencepiece.set_min_log_level(3)
    return sentencepiece.SentencePieceNormalizer(
        norm_map=[("▁", " ")], add_dummy_prefix=True, escape_whitespaces=True, remove_extra_whitespaces=True
    )


def _character_coverage(sample: list[str], size: int) -> float:
    """Every character gets a piece, unless characters would take over half the room, as in Chinese."""
    counts = np.bincount(np.frombuffer("".join(sample).encode("utf-32-le"), "<u4"))
    kept = np.sort(counts)[::-1][: max(0, (size - _RESERVED) // 2)].sum()
    return max(0.98, int(kept) / int(counts.sum()))  # SentencePiece allows no less
