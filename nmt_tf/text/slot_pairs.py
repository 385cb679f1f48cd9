"""Giving a translation the slots of its source, for training and for scoring. Spans are matched by their text."""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.text import slots, software_spans
from nmt_tf.text.masking import unmask, without_marks
from nmt_tf.text.memory import as_key
from nmt_tf.text.ops import counts_of, cut, first_error, join, rewrite, tag_partners, true_places
from nmt_tf.text.slotting import ITEM, Slotted, Slotter
from nmt_tf.text.spans import CLOSE, CUT, MARKS, OPEN, WORD
from nmt_tf.text.tables import keys_of

NO_TERMS = [0, 2]  # the shape of the bounds of a glossary's terms, where there are none


class Outlined(NamedTuple):
    """Texts with slots and marks, and what those stand for."""

    text: tf.Tensor
    spans: tf.Tensor
    slot_texts: tf.Tensor


class SlottedPairs(NamedTuple):
    sources: tf.Tensor  # as the model sees them
    targets: tf.Tensor
    disagrees: tf.Tensor  # a tag or placeholder is on one side only, and so was left out
    errors: tf.Tensor
    outlined_targets: Outlined


def slot_pairs(slotter: Slotter, sources: tf.Tensor, targets: tf.Tensor) -> SlottedPairs:
    """Each side is one sentence. A name or number that the target lacks stays text, to be translated."""
    count = tf.size(sources)
    sentences = slotter.sentences(sources, tf.fill([count], ""), None)
    source = slotter.slotted(sentences, tf.zeros(NO_TERMS, tf.int32), keeps_capitals=True)
    target = slotter.mask(targets)
    fragments = cut(rewrite(_without_accelerators(target.text, sentences.notes.markers), (ITEM, rf"{CUT}\0{CUT}")))
    places = true_places(fragments.places % 2 == 1)
    items, rows = tf.gather(fragments.text, places), tf.gather(fragments.owners, places)
    is_mark = tf.strings.regex_full_match(items, f"[{MARKS}]")
    texts = tf.tensor_scatter_nd_update(items, true_places(is_mark)[:, None], target.spans)

    found = _source_slots(source, texts, rows, items == OPEN, items == CLOSE)
    has_slot, own = found >= 0, source.slots
    characters = tf.gather(slots.CHARACTERS, own.indices)
    seen = tf.where(has_slot, tf.gather(tf.concat([[""], characters], 0), found + 1), items)
    written = join(tf.tensor_scatter_nd_update(fragments.text, places[:, None], seen), fragments.owners, count)
    written = rewrite(written, slots.SPACE_AFTER_OPENING)

    is_matched = counts_of(has_slot, found, tf.size(own.indices)) > 0
    kept = tf.where(is_matched, characters, tf.where(own.is_span, WORD, own.texts))
    strays = counts_of(own.is_span & ~is_matched, own.segments, count)
    strays += tf.maximum(counts_of(is_mark & ~has_slot, rows, count) - _mark_counts(source.segments), 0)
    return SlottedPairs(
        as_key(without_marks(unmask(source.segments, kept, slots.ANY))),
        as_key(without_marks(written)),
        strays > 0,
        first_error(sentences.errors, target.errors),
        Outlined(written, tf.boolean_mask(texts, is_mark & ~has_slot), tf.boolean_mask(texts, has_slot)),
    )


def _without_accelerators(targets: tf.Tensor, markers: tf.Tensor) -> tf.Tensor:
    """A target's accelerator has the marker of its source's."""
    for marker in "_&~":
        own = markers == marker
        rules = (rf" ?\({marker}\w\)", ""), (rf"(?s)^(.*?){marker}([\pL\pN])", r"\1\2")
        targets = tf.where(own, rewrite(tf.where(own, targets, ""), *rules), targets)
    return targets


def _source_slots(source: Slotted, texts: tf.Tensor, rows: tf.Tensor, opens: tf.Tensor, closes: tf.Tensor) -> tf.Tensor:
    """For each item of the targets, the number of the source's slot that it matches, or -1."""
    own = source.slots
    own_opens = (own.indices >= slots.FIRST_OPENING) & (own.indices < slots.FIRST_CLOSING)
    keys = _keys(own.texts, own.segments, own_opens, own.indices >= slots.FIRST_CLOSING)
    numbers = tf.unique(tf.concat([keys, _keys(texts, rows, opens, closes)], 0)).idx[tf.size(keys) :]
    return tf.where(numbers < tf.size(keys), numbers, -1)


def _keys(texts: tf.Tensor, rows: tf.Tensor, opens: tf.Tensor, closes: tf.Tensor) -> tf.Tensor:
    """A number for each item. The second %s of a source gets the same one as the second %s of its target.

    Numbers are compared by their digits, and closing tags by the tags that open them.
    """
    is_number = tf.strings.regex_full_match(texts, software_spans.NUMBER)
    texts = tf.where(is_number, rewrite(tf.where(is_number, texts, ""), (r"\P{Nd}", "")), rewrite(texts, ("^%'", "%")))
    order, partners = tf.range(tf.size(texts)), tag_partners(opens, closes, rows)
    texts = tf.where((opens | closes) & (partners == order), "unpaired", texts)
    kinds = tf.unique(keys_of(tf.strings.as_string(rows) + " " + texts))
    by_kind = tf.argsort(kinds.idx, stable=True)
    sorted_kinds = tf.gather(kinds.idx, by_kind)
    repeats = tf.gather(order - tf.searchsorted(sorted_kinds, sorted_kinds), tf.math.invert_permutation(by_kind))
    keys = tf.gather(kinds.y, kinds.idx) + tf.cast(repeats, tf.int64)
    return tf.where(closes & (partners != order), -tf.gather(keys, partners), keys)


def _mark_counts(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.length(rewrite(texts, (f"[^{MARKS}]+", "")), unit="UTF8_CHAR")
