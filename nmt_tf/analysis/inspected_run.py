"""A trained run under study: its model, and text as its tokens."""

import codecs
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

import numpy as np

from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.policy import load_policy
from nmt_tf.vocabulary.slots import legible
from nmt_tf.vocabulary.subwords import BYTE_PIECE, Vocabulary

if TYPE_CHECKING:
    from nmt_tf.models.base import TranslationModel
    from nmt_tf.text.reader import Reader
    from nmt_tf.vocabulary.tokenizer import Tokenizer

Side = Literal["source", "target"]
MOST_TOKENS = 1000  # in a sentence; attention grows with their square
NO_WORD = -1
_SORTED_AT_ONCE, _BATCH_TOKENS = 256, 2048
_Result = TypeVar("_Result")


class Tokens(NamedTuple):
    ids: np.ndarray  # without the end token
    words: np.ndarray  # for each, the number of its word between spaces, or `NO_WORD` for a language prefix
    spellings: list[str]  # the text of each, with a space before a word; a character in bytes is on its last
    text: str

    @property
    def word_count(self) -> int:
        """With the words that are all a protected span, and so have no tokens."""
        return len(self.text.split())


class InspectedRun:
    """TensorFlow is imported only when the model or tokens are first needed."""

    def __init__(self, name: str) -> None:
        self.run = RunFolder(user_path(name))
        self._model_file, self.config = self.run.trained_model_file(), self.run.config()
        self.vocabulary = Vocabulary.load(self.run.vocabulary_dir)

    @functools.cached_property
    def model(self) -> "TranslationModel":
        start_tensorflow()

        from nmt_tf.models import load_model

        return load_model(self._model_file)

    @functools.cached_property
    def _tokenizers(self) -> dict[Side, "Tokenizer"]:
        from nmt_tf.vocabulary.tokenizer import Tokenizer

        source, target = self.vocabulary.source, self.vocabulary.target
        return {"source": Tokenizer(source, self.vocabulary.ids), "target": Tokenizer(target, self.vocabulary.ids)}

    @functools.cached_property
    def _reader(self) -> "Reader":
        from nmt_tf.text.reader import Reader

        return Reader(load_policy(self.run), self.config.search.protect, self.vocabulary.source)

    @functools.cached_property
    def pieces(self) -> Sequence[str]:
        """By id, which both sides share."""
        return self.vocabulary.target.all_pieces()

    def tokens(self, texts: Sequence[str], side: Side, name: str, sources: Sequence[str] | None = None) -> list[Tokens]:
        """`name` says where the texts are from. Translations need their `sources`, whose slots they share.

        A subword never spans a space, so each word is cut on its own.
        """
        start_tensorflow()

        import tensorflow as tf

        from nmt_tf.text.pairs import words_as_seen

        tokenizer, prefixes = self._tokenizers[side], [NO_WORD] * len(texts)
        if side == "source" and tokenizer.has_prefixes:
            prefixes, rest = (part.numpy().tolist() for part in tokenizer.take_prefixes(tf.constant(texts)))
            texts = [text.decode() for text in rest]
        seen = words_as_seen(self._reader, texts, sources)
        distinct = list({word: None for words in seen for word in words})
        plain = tf.constant([word.encode(errors="replace") for word in distinct], tf.string)
        cuts = dict(zip(distinct, tokenizer.encode(plain).to_list(), strict=True))
        spellings, found = {word: self._spellings(word, cut) for word, cut in cuts.items()}, []
        for line, (prefix, text, words) in enumerate(zip(prefixes, texts, seen, strict=True), 1):
            pairs = [(prefix, NO_WORD)] if prefix >= 0 else []
            pairs += [(token, number) for number, word in enumerate(words) for token in cuts[word]]
            if len(pairs) > MOST_TOKENS:
                raise UserError(f"{name}, line {line}: over {MOST_TOKENS:,} tokens", "put one sentence on each line")
            ids, numbers = np.array(pairs, np.int32).reshape(-1, 2).T
            spelled = [self.pieces[prefix]] if prefix >= 0 else []
            spelled += [part for word in words for part in spellings[word]]
            found.append(Tokens(ids, numbers, spelled, text))
        return found

    def _spellings(self, word: str, cut: Sequence[int]) -> list[str]:
        if len(cut) == 1:  # which may be the unknown token
            return [f" {legible(word.strip())}"]
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        return [
            decoder.decode(bytes.fromhex(byte[1]))
            if (byte := BYTE_PIECE.fullmatch(piece))
            else legible(piece.replace("▁", " "))
            for piece in (self.pieces[token] for token in cut)
        ]

    def padded(self, sentences: Sequence[Tokens]) -> np.ndarray:
        """[sentences, longest + 1], each with its end token."""
        ids = self.vocabulary.ids
        rows = np.full((len(sentences), max(len(tokens.ids) for tokens in sentences) + 1), ids.pad, np.int32)
        for row, tokens in zip(rows, sentences, strict=True):
            row[: len(tokens.ids) + 1] = [*tokens.ids, ids.end]
        return rows


def batched_by_length(compute: Callable[[list[int]], Iterable[_Result]], lengths: Sequence[int]) -> Iterator[_Result]:
    """`compute` gets the numbers of sentences of similar length. Its results come in order, and few wait at a time."""
    for first in range(0, len(lengths), _SORTED_AT_ONCE):
        waiting = sorted(range(first, min(len(lengths), first + _SORTED_AT_ONCE)), key=lambda n: -lengths[n])
        results: dict[int, _Result] = {}
        while waiting:
            size = max(1, _BATCH_TOKENS // (lengths[waiting[0]] + 1))
            batch, waiting = waiting[:size], waiting[size:]
            results.update(zip(batch, compute(batch), strict=True))
        yield from (results[number] for number in sorted(results))
