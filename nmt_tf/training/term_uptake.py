"""Whether a model has learned to use a term that it is shown. A small or briefly trained one overlooks them."""

import itertools
from collections.abc import Iterator

import numpy as np
import regex
import tensorflow as tf

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.formats.languages import split_prefix, with_prefix
from nmt_tf.models.base import TranslationModel
from nmt_tf.text.pairs import seen_pairs
from nmt_tf.text.reader import Reader
from nmt_tf.text.spans import UNSPACED
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer, after_start, with_end

_TRIALS, _LOOKED_AT, _MOST_BYTES = 24, 300, 100
_WORD = regex.compile(rf"[{UNSPACED}]{{2}}|(?<= )\p{{L}}{{3,}}")


class TermUptake:
    """In some validation pairs, a word is given a term from another pair, which the model could not guess."""

    def __init__(self, pairs: Pairs, reader: Reader, vocabulary: Vocabulary) -> None:
        self._ids, trials = vocabulary.ids, list(itertools.islice(_trials(pairs, reader), _TRIALS))
        source, target = (Tokenizer(side, self._ids) for side in (vocabulary.source, vocabulary.target))
        plain, hinted, targets, terms = (tf.constant([trial[n] for trial in trials], tf.string) for n in range(4))
        self._sources = [with_end(source.encode_with_prefix(side), self._ids) for side in (plain, hinted)]
        self._targets = after_start(with_end(target.encode(targets), self._ids), self._ids)
        lone_space = vocabulary.target.processor().piece_to_id("▁")
        self._first_tokens = [next(n for n in row if n != lone_space) for row in target.encode(terms).to_list()]

    def measure(self, model: TranslationModel) -> float:
        """By how much showing a term raises its log-probability at its best place in the reference, as a median."""
        if not self._first_tokens:
            return 0.0
        plain, hinted = (self._highest(model([sources, self._targets])) for sources in self._sources)
        return round(float(np.median(hinted - plain)), 2)

    def _highest(self, logits: tf.Tensor) -> tf.Tensor:
        log_probs = tf.nn.log_softmax(tf.cast(logits, tf.float32))
        return tf.reduce_max(tf.gather(log_probs, self._first_tokens, axis=2, batch_dims=1), 1)


def _trials(pairs: Pairs, reader: Reader) -> Iterator[tuple[str, str, str, str]]:
    """A source, the same with a term after its longest word, its reference, and that term."""
    rows = [pair for pair in list(pairs)[:: 1 + len(pairs) // _LOOKED_AT] if len(pair[0].encode()) <= _MOST_BYTES]
    languages, sources = ([split_prefix(source)[side] for source, _ in rows] for side in (0, 1))
    seen = seen_pairs(reader, Pairs(sources, [target for _, target in rows])).pairs
    for language, (source, target), other in zip(languages, seen, seen.targets[1:], strict=False):
        word, term = (max(_WORD.finditer(text), key=_length, default=None) for text in (source, other))
        if word and term and term[0][:3].lower() not in target.lower():
            hinted = f"{source[: word.end()]}{slots.TERM} {term[0]}{slots.TERM_END}{source[word.end() :]}"
            yield with_prefix(source, language), with_prefix(hinted, language), target, term[0]


def _length(word: regex.Match[str]) -> int:
    return len(word[0])
