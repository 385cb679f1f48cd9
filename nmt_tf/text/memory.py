"""A translation memory inside the graph: exact matches by a table, and near ones by an index and edit distance."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.corpus.reading import as_one_line
from nmt_tf.tensors import (
    count_below,
    count_up_to,
    item_counts,
    running_counts,
    true_places,
)
from nmt_tf.text.ops import join, rewrite, single_spaced
from nmt_tf.text.spans import SPACES, UNSPACED
from nmt_tf.text.tables import StringTable, is_among, keys_in_rows, stored
from nmt_tf.vocabulary import slots

MOST_WORDS = 63  # of a sentence that is looked up or found
_MOST_BYTES = 1000
_FEATURES = 2**40
_WINDOW = 32  # entries that are read for each word and word pair: those closest to the sentence in length
_CANDIDATES = 8  # whose edit distance is measured
_AT_ONCE = 256  # sentences, which bounds the memory that a large request takes


class NearMatches(NamedTuple):
    entries: tf.Tensor  # for each sentence, the number of its best match
    similarities: tf.Tensor  # from 0 to 1; 0 if there is none


class NearIndex(tf.Module):
    """Finds the entry that is most like a sentence.

    The sentence's words and word pairs vote for the entries that have them, and rare ones count for more. The best
    few are compared with it in lower case. Similarity is 1 - edit distance / longer length, and is the mean of that
    figure for words and for characters.
    """

    def __init__(self, sources: Sequence[str]) -> None:
        super().__init__()
        spaced = _spaced(tf.constant([*sources, ""]))  # the last stands for no match
        features, owners, lengths = (field.numpy() for field in _features(spaced))
        keys = features * (MOST_WORDS + 1) + lengths[owners]
        order = np.argsort(keys, kind="stable")
        self._keys, self._entries = stored(keys[order]), stored(np.append(owners[order], np.int32(len(sources))))
        self._sources, self._lengths, self._count = stored(spaced), stored(lengths), len(sources)

    def best(self, sentences: tf.Tensor, others_only: bool = False) -> NearMatches:
        """With `others_only`, as in training, an entry that equals the sentence is no match."""
        spaced, count = _spaced(sentences), tf.size(sentences)

        def add_group(start: tf.Tensor, found: NearMatches) -> tuple[tf.Tensor, NearMatches]:
            rows = tf.range(start, tf.minimum(start + _AT_ONCE, count))
            best = zip(found, self._best_of(tf.gather(spaced, rows), others_only), strict=True)
            return start + _AT_ONCE, NearMatches(
                *(tf.tensor_scatter_nd_update(old, rows[:, None], new) for old, new in best)
            )

        none = NearMatches(tf.fill([count], self._count), tf.zeros([count]))
        return tf.while_loop(lambda start, _: start < count, add_group, (0, none), parallel_iterations=1)[1]

    def differences(self, sentences: tf.Tensor, entries: tf.Tensor) -> tf.Tensor:
        return _differences(_spaced(sentences), tf.gather(self._sources.read_value(), entries))

    def _best_of(self, spaced: tf.Tensor, others_only: bool) -> NearMatches:
        count = tf.size(spaced)
        sentences, entries, ranks = self._candidates(spaced)
        sides = tf.gather(spaced, sentences), tf.gather(self._sources.read_value(), entries)
        similarities = tf.where((sides[0] == sides[1]) & others_only, 0.0, _similarities(*sides))
        places = tf.stack([sentences, ranks], 1)
        table = tf.scatter_nd(places, similarities, [count, _CANDIDATES])
        best = tf.gather(tf.scatter_nd(places, entries, [count, _CANDIDATES]), tf.argmax(table, 1), batch_dims=1)
        return NearMatches(best, tf.reduce_max(table, 1))

    def _candidates(self, spaced: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each candidate's sentence, entry and rank. Votes are whole numbers, so that rounding never decides a tie."""
        features, owners, lengths = _features(spaced)
        own = tf.cast(tf.gather(lengths, owners), tf.int64)[:, None]
        bounds = tf.concat([(own + 1) // 2, own, tf.minimum(2 * own, MOST_WORDS) + 1], 1)  # others cannot be half alike
        keys = tf.reshape(features[:, None] * (MOST_WORDS + 1) + bounds, [-1])
        first, middle, end = tf.unstack(tf.reshape(count_below(self._keys.read_value(), keys), [-1, 3]), axis=1)
        places = tf.maximum(first, tf.minimum(middle - _WINDOW // 4, end - _WINDOW))[:, None] + tf.range(_WINDOW)
        found = tf.where(places < end[:, None])
        entries = tf.gather(self._entries.read_value(), tf.gather_nd(places, found))
        rarity = tf.math.log(2.0 + self._count / tf.cast(tf.maximum(end - first, 1), tf.float32))

        size = np.int64(self._count + 1)
        pairs, numbers = tf.unique(
            tf.cast(tf.gather(owners, found[:, 0]), tf.int64) * size + tf.cast(entries, tf.int64)
        )
        votes = tf.math.unsorted_segment_sum(
            tf.gather(tf.cast(16 * rarity, tf.int32), found[:, 0]), numbers, tf.size(pairs)
        )
        sentences, entries = tf.cast(pairs // size, tf.int32), tf.cast(pairs % size, tf.int32)
        together = tf.gather(lengths, sentences) + tf.gather(self._lengths.read_value(), entries)
        order = tf.argsort(sentences * 2**20 - 16 * votes // together, stable=True)
        sentences, entries = tf.gather(sentences, order), tf.gather(entries, order)
        ranks = running_counts(tf.ones_like(order), sentences, tf.size(spaced))
        kept = true_places(ranks < _CANDIDATES)
        return tf.gather(sentences, kept), tf.gather(entries, kept), tf.gather(ranks, kept)


def _spaced(sentences: tf.Tensor) -> tf.Tensor:
    """In lower case, with one space between any two words or signs. A very long sentence becomes ""."""
    lower = tf.strings.lower(tf.where(tf.strings.length(sentences) <= _MOST_BYTES, sentences, ""), "utf-8")
    spaced = rewrite(lower, (rf"[^\pL\pN\pM ]|[{UNSPACED}]", r" \0 "), (f"[{SPACES}▁]+", " "), ("^ | $", ""))
    return tf.where(tf.strings.regex_full_match(spaced, f"(?:[^ ]+ ){{{MOST_WORDS}}}.*"), "", spaced)


def _features(spaced: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """A number for each word and each pair of neighbours, the sentence of each, and each sentence's count of words."""
    indices, words, _ = tf.raw_ops.StringSplitV2(input=spaced, sep="")
    owners, hashes = tf.cast(indices[:, 0], tf.int32), tf.strings.to_hash_bucket_fast(words, _FEATURES)
    firsts = true_places(owners[:-1] == owners[1:])
    pairs = (tf.gather(hashes, firsts) * 1_000_003 + tf.gather(hashes, firsts + 1) * 31) % _FEATURES
    lengths = item_counts(owners, tf.size(spaced))
    return tf.concat([hashes, pairs], 0), tf.concat([owners, tf.gather(owners, firsts)], 0), lengths


def _differences(spaced: tf.Tensor, old: tf.Tensor) -> tf.Tensor:
    """For each sentence, the words that only its `old` one has, then the words that only it has."""
    count = tf.size(spaced)
    indices, words, _ = tf.raw_ops.StringSplitV2(input=tf.concat([old, spaced], 0), sep="")
    owners = tf.cast(indices[:, 0], tf.int32)
    opposite = keys_in_rows(words, tf.where(owners < count, owners + count, owners - count))
    kept = true_places(~is_among(opposite, keys_in_rows(words, owners)))
    removed, added = tf.split(join(tf.gather(words, kept), tf.gather(owners, kept), 2 * count, " "), 2)
    return rewrite(tf.strings.join([slots.REMOVED, removed, slots.ADDED, added], " "), (f" ([{UNSPACED}])", r"\1"))


def _similarities(spaced: tf.Tensor, others: tf.Tensor) -> tf.Tensor:
    padded = [tf.concat([side, ["-"]], 0) for side in (spaced, others)]  # the edit distance op fails on an empty batch
    by_words = _by_edit_distance(*(tf.strings.split(side) for side in padded))
    by_characters = _by_edit_distance(*(tf.strings.unicode_decode(side, "UTF-8") for side in padded))
    return (by_words + by_characters)[:-1] / 2


def _by_edit_distance(one: tf.RaggedTensor, other: tf.RaggedTensor) -> tf.Tensor:
    distances = tf.edit_distance(one.to_sparse(), other.to_sparse(), normalize=False)
    return 1 - tf.reshape(distances, [-1]) / tf.cast(tf.maximum(one.row_lengths(), other.row_lengths()), tf.float32)


class SentenceMatches(NamedTuple):
    targets: tf.Tensor  # as the model sees them; "" where there is no match
    differences: tf.Tensor  # between the sentence and the match's source
    similarities: tf.Tensor


class Recollection(NamedTuple):
    """What the memory has for some sentences."""

    matches: SentenceMatches
    sources: tf.Tensor  # of the matches, as the model sees them
    is_reused: tf.Tensor  # the two sources differ only in their slots, so the match is the translation
    pairs: tf.Tensor  # [sentences, 2]: the stored pair, as people wrote it; or ""


def offered(sentences: tf.Tensor, seen: tf.Tensor, pairs: tf.Tensor, threshold: tf.Tensor) -> Recollection:
    """For each sentence, a pair that came with the request. `seen` and `pairs` are [sentences, 2]."""
    new, old = _spaced(sentences), _spaced(seen[:, 0])
    is_offered = (new != "") & (old != "") & (seen[:, 1] != "")
    similarities = _similarities(tf.where(is_offered, new, "a"), tf.where(is_offered, old, "b"))
    is_near = similarities >= threshold
    matches = SentenceMatches(
        tf.where(is_near, seen[:, 1], ""), _differences(new, old), tf.where(is_near, similarities, 0.0)
    )
    return Recollection(matches, seen[:, 0], tf.zeros_like(is_near), pairs)


class SeenMemory(NamedTuple):
    """The sentences of a memory. Each field has the same pairs."""

    raw: Pairs
    seen: Pairs  # by the model
    with_spares: Pairs  # with slots for their numbers


class TranslationMemory(tf.Module):
    """A row that the memory holds gets its human translation. Other rows are looked up sentence by sentence."""

    def __init__(self, pairs: Pairs, sentences: SeenMemory | None = None, threshold: float = 1.0) -> None:
        """A model that reads no matches has no `sentences`."""
        super().__init__()
        self._exact = StringTable(commonest(pairs.map(as_one_line)) | commonest(pairs))
        self._threshold, self._near = threshold, None
        if not (sentences and commonest(sentences.seen)):
            return
        near = _numbers_of_commonest(sentences.seen)
        self._near = NearIndex([sentences.seen.sources[number] for number in near])
        self._numbers = stored(np.array([*near, len(sentences.seen)], np.int32))
        hidden = sentences.with_spares
        reusable = (n for n in _numbers_of_commonest(hidden) if _slots(hidden.sources[n]) == _slots(hidden.targets[n]))
        self._reusable = StringTable({hidden.sources[number]: str(number) for number in reusable})
        columns = (*vars(sentences.raw).values(), *vars(sentences.seen).values(), hidden.targets)
        self._sentences = stored(tf.stack([tf.constant([*column, ""]) for column in columns], 1))

    def exact(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each row's translation, or ""; and the stored pair, [batch, 2]. Spaces around a row do not count."""
        outline = f"(?s)^([{SPACES}]*)(.*?)([{SPACES}]*)$"
        before, inner, after = (rewrite(text, (outline, group)) for group in (r"\1", r"\2", r"\3"))
        whole, trimmed = self._exact.look_up(text), self._exact.look_up(inner)
        is_whole = (whole != "") | (trimmed == "")
        pairs = tf.where(is_whole[:, None], tf.stack([text, whole], 1), tf.stack([inner, trimmed], 1))
        return tf.where(is_whole, whole, before + trimmed + after), pairs

    @property
    def has_sentences(self) -> bool:
        return self._near is not None

    def near(self, sentences: tf.Tensor, with_spares: tf.Tensor) -> Recollection:
        """`with_spares` are the same sentences with slots for their numbers, or "" for one that may not be reused."""
        assert self._near
        same = self._reusable.look_up(single_spaced(with_spares))
        is_reused, table = same != "", self._sentences.read_value()
        entries, similarities = self._near.best(tf.where(is_reused, "", sentences))
        is_near, numbers = similarities >= self._threshold, self._numbers.read_value()
        numbers = tf.where(is_near, tf.gather(numbers, entries), numbers[-1])
        found = tf.gather(table, tf.where(is_reused, tf.strings.to_number("0" + same, tf.int32), numbers))
        matches = SentenceMatches(
            tf.where(is_reused, found[:, 4], found[:, 3]),
            self._near.differences(sentences, entries),
            tf.where(is_reused, 1.0, tf.where(is_near, similarities, 0.0)),
        )
        return Recollection(matches, found[:, 2], is_reused, found[:, :2])


def shown(matches: SentenceMatches) -> tf.Tensor:
    """What follows each sentence in the model's input: a separator that says how close the match is, the match, and
    how the two sources differ.
    """
    separators = tf.gather(slots.SEPARATORS, count_up_to(slots.SEPARATOR_BOUNDS, matches.similarities))
    return tf.where(
        matches.targets == "", "", " " + single_spaced(separators + " " + matches.targets + " " + matches.differences)
    )


def commonest(pairs: Pairs) -> dict[str, str]:
    """Each source with its most frequent target. Of equally frequent ones, the one that came last is the newest."""
    counts = collections.Counter(pairs)
    by_count = sorted(enumerate(pairs), key=lambda entry: (counts[entry[1]], entry[0]))
    return dict(pair for _, pair in by_count if all(pair))


def _numbers_of_commonest(pairs: Pairs) -> list[int]:
    numbers = {pair: number for number, pair in enumerate(pairs)}
    return [numbers[pair] for pair in commonest(pairs).items()]


def _slots(text: str) -> list[str]:
    return [character for character in text if slots.CHARACTERS[0] <= character <= slots.CHARACTERS[-1]]
