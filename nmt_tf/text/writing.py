"""From the sentences that a model wrote to the text of the translation. This undoes what `reader.py` did."""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.tensors import updated
from nmt_tf.text import slot_writing, stand_ins
from nmt_tf.text.accelerators import put_accelerators
from nmt_tf.text.document import Document, Outlined
from nmt_tf.text.masking import unmask
from nmt_tf.text.sentences import join_text
from nmt_tf.vocabulary import slots


class Written(NamedTuple):
    translation: tf.Tensor  # [batch]
    outlined: Outlined  # the translation before its spans were put back
    segments: tf.Tensor  # of that outline
    was_completed: tf.Tensor  # [batch]: the model left a span out, so it was appended


def write(
    document: Document, segments: tf.Tensor, targets: tf.RaggedTensor, mark_order: tf.Tensor | None = None
) -> Written:
    """`segments` are the document's own, translated and with their marks. They spell `targets`, [parts, (tokens)].

    `mark_order` says which of the source's marks each of theirs is, if that may differ.
    """
    source = document.sentences
    if mark_order is not None:
        marked = tf.range(tf.size(source.spans)) if source.stand_ins is None else stand_ins.marks_of(source.stand_ins)
        moved = tf.gather(source.spans, tf.gather(marked, mark_order))
        source = source._replace(spans=updated(source.spans, marked, moved))
    spans, slot_texts, was_completed = source.spans, None, tf.zeros_like(source.errors, tf.bool)
    if source.slots is not None:
        segments = slot_writing.tidied(segments, source.segments, source.slots)
        slot_texts = slot_writing.texts_in_order(targets, document.part_segments, source.slots)
    if source.stand_ins is not None:
        segments, spans, was_completed = stand_ins.marked(segments, source, source.stand_ins)
    text = join_text(segments, source.segment_rows, tf.size(source.errors))
    outlined = Outlined(text, spans, slot_texts)

    if source.stand_ins is not None:
        text = stand_ins.without_stand_ins(text)
    if source.slots is not None:
        text = join_text(slot_writing.with_local_numbers(segments, source.slots), source.segment_rows, tf.size(text))
    if source.accelerators is not None:
        text = put_accelerators(text, source.accelerators)
    if slot_texts is not None:
        text = unmask(text, slot_texts, slots.ANY)
    return Written(unmask(text, spans), outlined, segments, was_completed)
