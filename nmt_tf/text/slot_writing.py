"""What a model with slots may write, and putting the slots' texts into what it wrote."""

import re
from collections.abc import Sequence

import tensorflow as tf

from nmt_tf.tensors import appended, count_below, item_counts, true_places, value_rows
from nmt_tf.text.document import Document, Slots
from nmt_tf.text.ops import rewrite
from nmt_tf.text.software_spans import LETTER
from nmt_tf.vocabulary import slots

_SPACING_RULES = (
    (f"([{slots.OPENING}]+) +", r" \1"),
    (f" +([{slots.CLOSING}]+)", r"\1 "),
    (f"""([\\p{{Ps}}“‘¿¡]) ([{slots.OPENING}])""", r"\1\2"),
    (f"([{slots.CLOSING}]) ([,.](?: |$))", r"\1\2"),
    (" +", " "),
    ("^ | $", ""),
)
_TOUCHING = (
    rf"([{slots.WORD_LIKE}])({LETTER}|[{slots.WORD_LIKE}])",
    rf"({LETTER})([{slots.WORD_LIKE}])",
)
_NUMBERS = f"[{slots.CHARACTERS[slots.FIRST_NUMBER]}-{slots.CHARACTERS[slots.FIRST_OPENING - 1]}]"
# A model that has ended its sentence too early writes the missing slots straight after the full stop.
_AFTER_FULL_STOP = rf"\.([{slots.WORD_LIKE}](?: ?[{slots.WORD_LIKE}])*)\.$"
_ASCII_BYTE = re.compile(r"<0x([0-7][0-9A-F])>")


def unwritten_tokens(pieces: Sequence[str]) -> list[int]:
    """The tokens that a search must never write."""
    return [token for token, piece in enumerate(pieces) if _is_never_written(piece)]


def ordered_slots(document: Document, own: Slots) -> tf.Tensor:
    """For each part, a bit for each slot that must keep its order. In a sentence cut into parts, all must."""
    places, indices = _slots_among(document.parts)
    bits = tf.bitwise.left_shift(tf.cast(own.is_ordered, tf.int64), tf.cast(indices, tf.int64))
    owners, segments = tf.gather(value_rows(document.parts), places), document.part_segments
    is_cut = tf.gather(item_counts(segments, tf.size(document.segments)), segments) > 1
    return tf.where(is_cut, tf.constant(-1, tf.int64), tf.math.unsorted_segment_sum(bits, owners, tf.size(segments)))


def completed(parts: tf.RaggedTensor, targets: tf.RaggedTensor, size: int, space: int) -> tf.RaggedTensor:
    """`targets` with the slots of `parts` that a search ran out of room for, each after the token `space`.

    Each pair that is still open is closed in its turn. A token may hold a role, as a multiple of `size`.
    """
    count, (places, indices) = parts.nrows(tf.int32), _slots_among(parts)
    owners = tf.gather(value_rows(parts), places)
    own_places, own_indices = _slots_among(targets.with_values(targets.values % size))
    keys = tf.gather(value_rows(targets), own_places) * slots.COUNT + own_indices
    is_written = tf.reshape(item_counts(keys, count * slots.COUNT) > 0, [-1, slots.COUNT])
    missing = true_places(~tf.gather_nd(is_written, tf.stack([owners, indices], 1)))

    source_places = tf.scatter_nd(tf.stack([owners, indices], 1), places, [count, slots.COUNT])
    places, indices, owners = (tf.gather(field, missing) for field in (places, indices, owners))
    source_places, is_written = tf.gather(source_places, owners), tf.gather(is_written, owners)
    opening, closing = slice(slots.FIRST_OPENING, slots.FIRST_CLOSING), slice(slots.FIRST_CLOSING, None)
    is_inside = is_written[:, opening] & (source_places[:, opening] < places[:, None])
    is_inside &= places[:, None] <= source_places[:, closing]
    part_ends = tf.gather(tf.cast(parts.row_limits(), tf.int32), owners)[:, None] - 1
    order = tf.argsort(tf.reduce_min(tf.where(is_inside, source_places[:, closing], part_ends), 1), stable=True)
    added = tf.stack([tf.fill(tf.shape(order), space), slots.FIRST_TOKEN + tf.gather(indices, order)], 1)
    lengths = 2 * tf.cast(item_counts(owners, count), tf.int64)
    return appended(targets, tf.RaggedTensor.from_row_lengths(tf.reshape(added, [-1]), lengths, validate=False))


def tidied(segments: tf.Tensor, sources: tf.Tensor, own: Slots) -> tf.Tensor:
    """The translated `segments`, with their spaces mended and in capitals where their `sources` were.

    The model decides the spaces around a slot, but a slot touches a word only if one did in the source.
    """
    may_follow_stop = tf.strings.regex_full_match(sources, rf"(?s).*\.[{slots.ANY}].*")
    segments = tf.where(may_follow_stop, segments, rewrite(segments, (_AFTER_FULL_STOP, r" \1.")))
    may_touch = tf.strings.regex_full_match(sources, f"(?s).*(?:{'|'.join(_TOUCHING)}).*")
    apart = rewrite(segments, *((pattern, r"\1 \2") for pattern in _TOUCHING * 2))
    spaced = tf.where(may_touch, rewrite(segments, *[(f"({_NUMBERS})({_NUMBERS})", r"\1 \2")] * 2), apart)
    has_slots = item_counts(own.segments, tf.size(segments)) > 0
    segments = tf.where(has_slots, rewrite(spaced, *_SPACING_RULES), segments)
    return tf.where(own.is_in_capitals, tf.strings.upper(segments, "utf-8"), segments)


def texts_in_order(targets: tf.RaggedTensor, part_segments: tf.Tensor, own: Slots) -> tf.Tensor:
    """What to write for each slot among `targets`, [parts, (tokens)]."""
    places, indices = _slots_among(targets)
    wanted = tf.gather(part_segments, tf.gather(value_rows(targets), places)) * slots.COUNT + indices
    keys = own.segments * slots.COUNT + own.indices
    order = tf.argsort(keys)
    return tf.gather(own.translations, tf.gather(order, count_below(tf.gather(keys, order), wanted)))


def _slots_among(tokens: tf.RaggedTensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The places of the slots among all the tokens, and their indices."""
    indices = tokens.values - slots.FIRST_TOKEN
    places = true_places((indices >= 0) & (indices < slots.COUNT))
    return places, tf.gather(indices, places)


def _is_never_written(piece: str) -> bool:
    """Digits come only from slots. Nor may bytes spell a digit, a guarded sign, or a slot, which begins with 0xF4."""
    if byte := _ASCII_BYTE.fullmatch(piece):
        return (character := chr(int(byte[1], 16))).isdecimal() or character in slots.GUARDED_SIGNS
    return piece in ("<0xF4>", *slots.MATCH_PIECES) or (not piece.startswith("<0x") and any(map(str.isdecimal, piece)))
