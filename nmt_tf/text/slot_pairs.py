"""Giving a translation the slots of its source, for training and for scoring. Spans are matched by their text."""

import tensorflow as tf

from nmt_tf.tensors import counts_of, selected, true_places, updated
from nmt_tf.text import software_spans
from nmt_tf.text.document import Outlined, SeenSides, Sentences, Slots
from nmt_tf.text.masking import Masked, mark_counts, unmask, without_marks
from nmt_tf.text.ops import Items, first_filled, rewrite, single_spaced, tag_partners
from nmt_tf.text.spans import CLOSE, MARKS, OPEN, WORD
from nmt_tf.text.tables import occurrence_keys, places_in
from nmt_tf.vocabulary import slots


def slot_pairs(source: Sentences, target: Masked, item_pattern: str) -> SeenSides:
    """Each row is one segment. A name or number that the target lacks stays text, to be translated."""
    assert source.slots is not None
    own, count, items = source.slots.in_use(), tf.size(source.segments), Items.find(target.text, item_pattern)
    is_mark = tf.strings.regex_full_match(items.texts, f"[{MARKS}]")
    texts = updated(items.texts, true_places(is_mark), target.spans)

    found = places_in(_keys_of_slots(own), _keys(texts, items.owners, items.texts == OPEN, items.texts == CLOSE))
    has_slot, characters = found >= 0, tf.gather(slots.CHARACTERS, own.indices)
    seen = tf.where(has_slot, tf.gather(tf.concat([[""], characters], 0), found + 1), items.texts)
    written = rewrite(items.replaced(seen, count), slots.SPACE_AFTER_OPENING)

    is_matched = counts_of(has_slot, found, tf.size(own.indices)) > 0
    kept = tf.where(is_matched, characters, tf.where(own.is_span, WORD, own.texts))
    strays = counts_of(own.is_span & ~is_matched, own.segments, count)
    strays += tf.maximum(counts_of(is_mark & ~has_slot, items.owners, count) - mark_counts(source.segments), 0)
    return SeenSides(
        single_spaced(without_marks(unmask(source.segments, kept, slots.ANY))),
        single_spaced(without_marks(written)),
        strays > 0,
        first_filled(source.errors, target.errors),
        Outlined(written, selected(texts, is_mark & ~has_slot), selected(texts, has_slot)),
    )


def _keys_of_slots(own: Slots) -> tf.Tensor:
    opens = (own.indices >= slots.FIRST_OPENING) & (own.indices < slots.FIRST_CLOSING)
    return _keys(own.texts, own.segments, opens, own.indices >= slots.FIRST_CLOSING)


def _keys(texts: tf.Tensor, rows: tf.Tensor, opens: tf.Tensor, closes: tf.Tensor) -> tf.Tensor:
    """As `occurrence_keys`, but numbers are compared by their digits, and closing tags by the tags that open them."""
    is_number = tf.strings.regex_full_match(texts, software_spans.NUMBER)
    texts = tf.where(is_number, rewrite(tf.where(is_number, texts, ""), (r"\P{Nd}", "")), rewrite(texts, ("^%'", "%")))
    order, partners = tf.range(tf.size(texts)), tag_partners(opens, closes, rows)
    texts = tf.where((opens | closes) & (partners == order), "unpaired", texts)
    keys = occurrence_keys(texts, rows)
    return tf.where(closes & (partners != order), -tf.gather(keys, partners), keys)
