"""Running a reader over pairs that Python holds: for training, for a translation memory and for analysis."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.reading import as_one_line
from nmt_tf.text import spans
from nmt_tf.text.masking import unmask
from nmt_tf.text.memory import SeenMemory, TranslationMemory
from nmt_tf.text.policy import Substitute
from nmt_tf.text.reader import Reader
from nmt_tf.text.sentences import split_text
from nmt_tf.vocabulary import slots

_AT_ONCE = 20_000  # pairs
_MAY_BE_SEVERAL_SENTENCES = re.compile(r"[.!?…।։؟]\W*\s\S|[。！？].")


class SeenPairs(NamedTuple):
    pairs: Pairs
    disagrees: np.ndarray  # for each pair: a span is on one side only, so the model does not see it


def seen_pairs(reader: Reader, pairs: Pairs, hides_numbers: bool = False) -> SeenPairs:
    """Raw pairs as the model learns from them."""
    if reader.policy.substitute is Substitute.NOTHING:  # Python does this sooner, as it skips texts without a span
        return SeenPairs(pairs.map(lambda text: spans.without_spans(text, reader.protect)), np.zeros(len(pairs), bool))
    seen, disagrees = Pairs([], []), [np.zeros(0, bool)]
    for sources, targets in _as_tensors(pairs):
        sides = reader.pairs(sources, targets, hides_numbers)
        seen.sources.extend(as_list(sides.sources))
        seen.targets.extend(as_list(sides.targets))
        disagrees.append(sides.disagrees.numpy())
    return SeenPairs(seen, np.concatenate(disagrees))


def memory_of(reader: Reader, pairs: Pairs) -> TranslationMemory:
    """A translation memory of raw pairs. Only a model with slots was shown near matches, so others get exact ones."""
    if not reader.policy.has_slots:
        return TranslationMemory(pairs)
    whole = Pairs.of(dict.fromkeys(pairs)).map(as_one_line)
    raw = joined([Pairs.of(_sentence_pairs(reader, whole)), whole])
    seen, disagrees = seen_pairs(reader, raw)
    raw, seen = raw.where(~disagrees), seen.where(~disagrees)
    has_digit = np.array([any(map(str.isdecimal, source)) for source in seen.sources], bool)
    hidden = iter(seen_pairs(reader, raw.where(has_digit), hides_numbers=True).pairs)
    with_spares = Pairs.of(next(hidden) if flag else pair for pair, flag in zip(seen, has_digit, strict=True))
    return TranslationMemory(pairs, SeenMemory(raw, seen, with_spares), reader.policy.match_threshold)


def _sentence_pairs(reader: Reader, pairs: Pairs) -> Iterator[tuple[str, str]]:
    """The sentences of those pairs that have several, and as many on both sides."""
    candidates = Pairs.of(pair for pair in pairs if all(map(_MAY_BE_SEVERAL_SENTENCES.search, pair)))
    for source_rows, target_rows in _as_tensors(candidates):
        for sources, targets in zip(_sentences(reader, source_rows), _sentences(reader, target_rows), strict=True):
            if len(sources) == len(targets) > 1:
                yield from zip(sources, targets, strict=True)


def _sentences(reader: Reader, text: tf.Tensor) -> list[list[str]]:
    """Each row's sentences, as raw text."""
    masked, sentences = reader.mask(text), [list[str]() for _ in range(len(text))]
    segments, rows, _ = split_text(masked.text, True)
    for row, segment in zip(rows.numpy(), as_list(unmask(segments, masked.spans)), strict=True):
        if segment.strip():
            sentences[row].append(segment)
    return sentences


def words_as_seen(reader: Reader, texts: Sequence[str], sources: Sequence[str] | None = None) -> list[list[str]]:
    """What the model reads for each word between spaces, which is "" for a word that it never sees.

    The texts are translations of `sources`; or they are sources themselves, if that is None.
    """
    if reader.policy.substitute is Substitute.NOTHING:
        return [[spans.without_spans(word, reader.protect) for word in text.split()] for text in texts]
    outlines = []
    for source, text in _as_tensors(Pairs(list(texts if sources is None else sources), list(texts))):
        outlined = reader.outlined_sources(text) if sources is None else reader.pairs(source, text).outlined_targets
        outlines += as_list(outlined.with_all_words())
    return [_words_in(outline, len(text.split())) for text, outline in zip(texts, outlines, strict=True)]


def _words_in(outline: str, count: int) -> list[str]:
    """Exactly `count` words. An opening tag goes back to the word that it was written with."""
    words = re.sub(f"([{slots.OPENING}]+) ", r" \1", outline).split()
    words = [re.sub(f"^([{slots.OPENING}]+)", r"\1 ", spans.without_marks(word)) for word in words]
    return [*words[: count - 1], " ".join(words[count - 1 :]), *[""] * count][:count]


def _as_tensors(pairs: Pairs) -> Iterator[tuple[tf.Tensor, tf.Tensor]]:
    for start in range(0, len(pairs), _AT_ONCE):
        sources, targets = (
            tf.constant([text.encode(errors="replace") for text in side[start : start + _AT_ONCE]])
            for side in (pairs.sources, pairs.targets)
        )
        yield sources, targets


def as_list(texts: tf.Tensor) -> list[str]:
    return [text.decode() for text in texts.numpy()]
