"""A SentencePiece vocabulary that loses nothing, and its files."""

import collections
import dataclasses
import io
import itertools
import random
from pathlib import Path

import sentencepiece

from nmt_tf.config.data import TokenIds
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.files import atomic, read_json, write_json

_MAX_SAMPLE = 500_000  # sentences of each side that the trainer sees
_RESERVED = 4 + 256  # special tokens and bytes
_MAX_SENTENCE_CHARACTERS = 2000  # the trainer's positions are 16 bits wide
_INDEX = "vocabulary.json"


@dataclasses.dataclass(frozen=True)
class Subwords:
    """One side's SentencePiece model, with the network's id for each piece where the two numberings differ."""

    proto: bytes
    model_ids: tuple[int, ...] | None = None

    def processor(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=self.proto)


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    source: Subwords
    target: Subwords
    ids: TokenIds

    def save(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            scratch.mkdir()
            index: dict[str, object] = {"ids": dataclasses.asdict(self.ids)}
            for side, subwords in (("source", self.source), ("target", self.target)):
                name = "joint.model" if self.source.proto == self.target.proto else f"{side}.model"
                (scratch / name).write_bytes(subwords.proto)
                index[side] = {"file": name, "model_ids": subwords.model_ids}
            write_json(scratch / _INDEX, index)

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        index = read_json(folder / _INDEX)
        source, target = (
            Subwords((folder / side["file"]).read_bytes(), tuple(side["model_ids"] or ()) or None)
            for side in (index["source"], index["target"])
        )
        return cls(source, target, TokenIds(**index["ids"]))


def learn_vocabulary(pairs: Pairs, size: int) -> Vocabulary:
    """Joint BPE of at most `size` pieces. Text is not normalised, and unknown characters are spelled in bytes."""
    chosen = sorted(random.Random(0).sample(range(len(pairs)), min(len(pairs), _MAX_SAMPLE)))
    sample = [side[index][:_MAX_SENTENCE_CHARACTERS] for side in (pairs.sources, pairs.targets) for index in chosen]
    written = io.BytesIO()
    sentencepiece.set_min_log_level(3)
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sample),
            model_writer=written,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=_character_coverage(sample, size),
            byte_fallback=True,
            normalizer=_normalizer(),
            max_sentence_length=4 * _MAX_SENTENCE_CHARACTERS,
            pad_id=0,
            unk_id=1,
            bos_id=2,
            eos_id=3,
        )
    except (RuntimeError, ValueError) as error:
        if "smaller than required_chars" in str(error):
            raise UserError(f"--vocab_size={size} cannot hold this corpus's characters; raise it") from None
        raise UserError(f"SentencePiece could not learn from this corpus ({error}); check its text") from None
    subwords = Subwords(written.getvalue())
    learned = subwords.processor()
    ids = TokenIds(learned.vocab_size(), learned.pad_id(), learned.unk_id(), learned.bos_id(), learned.eos_id())
    return Vocabulary(subwords, subwords, ids)


def _normalizer() -> sentencepiece.SentencePieceNormalizer:
    """Changes only U+2581, which SentencePiece reads as a space anyway. With no rule, the op prints a notice."""
    return sentencepiece.SentencePieceNormalizer(
        norm_map=[("▁", " ")], add_dummy_prefix=True, escape_whitespaces=True, remove_extra_whitespaces=True
    )


def _character_coverage(sample: list[str], size: int) -> float:
    """Every character gets a piece, unless characters would take over half the room, as in Chinese."""
    counts = collections.Counter(itertools.chain.from_iterable(sample))
    kept = sum(count for _, count in counts.most_common((size - _RESERVED) // 2))
    return max(0.98, kept / counts.total())  # SentencePiece allows no less
