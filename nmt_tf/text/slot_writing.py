"""What a model with slots may write, and putting the slots' texts into what it wrote."""

import re
import string
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from nmt_tf.tensors import appended, count_below, item_counts, nothing, only_if, only_where, true_places, value_rows
from nmt_tf.text.document import Document, Slots
from nmt_tf.text.ops import Items, holds, rewrite
from nmt_tf.text.software_spans import LETTER, NUMBER
from nmt_tf.text.tables import keys_in_rows, places_in
from nmt_tf.vocabulary import slots

ALL_ORDERED = np.int64(-1)  # every bit is set
_SPACING_RULES = (
    (f"([{slots.OPENING}]+) +", r" \1"),
    (f" +([{slots.CLOSING}]+)", r"\1 "),
    (f"""([\\p{{Ps}}“‘¿¡]) ([{slots.OPENING}])""", r"\1\2"),
    (f"([{slots.CLOSING}]) ([,.](?: |$))", r"\1\2"),
    (f"((?:^| )(?i:[cdjlmnst]|qu)['’]) ([{slots.WORD_LIKE}])", r"\1\2"),  # an elision, as in l'ONU
    ("  +", " "),
    ("^ | $", ""),
)
_TOUCHING = (
    rf"([{slots.WORD_LIKE}])({LETTER}|[{slots.WORD_LIKE}])",
    rf"({LETTER})([{slots.WORD_LIKE}])",
)
_NUMBERS = f"[{slots.CHARACTERS[slots.FIRST_NUMBER]}-{slots.CHARACTERS[slots.FIRST_OPENING - 1]}]"
# A model that has ended its sentence too early writes the missing slots straight after the full stop.
_AFTER_FULL_STOP = rf"\.([{slots.WORD_LIKE}](?: ?[{slots.WORD_LIKE}])*)\.$"
_BYTE, _FIRST_BYTE_OF_A_SLOT = re.compile(r"<0x([0-9A-F]{2})>"), "\xf4"


def is_byte(piece: str) -> bool:
    return bool(_BYTE.fullmatch(piece))


def unwritten_tokens(pieces: Sequence[str], writes_digits: bool, writes_bytes: bool) -> list[int]:
    """The tokens that a search must never write. Bytes are for a model whose training text needed them."""

    def is_unwritten(piece: str) -> bool:
        if byte := _BYTE.fullmatch(piece):  # which may not spell a control character, a digit, a guarded sign or a slot
            character = chr(int(byte[1], 16))
            is_barred = character < " " or character in (*string.digits, *slots.GUARDED_SIGNS, _FIRST_BYTE_OF_A_SLOT)
            return is_barred or not writes_bytes
        if piece in (*slots.MATCH_PIECES, *slots.TERM_PIECES) or "\ufffd" in piece:
            return True
        return not writes_digits and any(map(str.isdecimal, piece))

    return [token for token, piece in enumerate(pieces) if is_unwritten(piece)]


def ordered_slots(document: Document, own: Slots) -> tf.Tensor:
    """For each part, a bit for each slot that must keep its order. In a sentence cut into parts, all must."""
    count = tf.size(document.part_segments)

    def of_each_part() -> tf.Tensor:
        places, indices = _slots_among(document.parts)
        bits = tf.bitwise.left_shift(tf.cast(own.in_use().is_ordered, tf.int64), tf.cast(indices, tf.int64))
        return tf.math.unsorted_segment_sum(bits, tf.gather(value_rows(document.parts), places), count)

    return tf.where(document.is_whole, only_if(own.is_ordered, of_each_part, tf.zeros([count], tf.int64)), ALL_ORDERED)


def completed(parts: tf.RaggedTensor, targets: tf.RaggedTensor, size: int, space: int) -> tf.RaggedTensor:
    """`targets` with the slots of `parts` that a search ran out of room for, each after the token `space`.

    Each pair that is still open is closed in its turn. A token may hold a role, as a multiple of `size`.
    """
    return only_if(_is_slot(parts.values), lambda: _completed(parts, targets, size, space), targets)


def _completed(parts: tf.RaggedTensor, targets: tf.RaggedTensor, size: int, space: int) -> tf.RaggedTensor:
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
    segments = only_where(holds(segments, f"[{slots.ANY}]"), _spaced, [segments, sources], segments)
    return only_where(own.is_in_capitals, lambda text: tf.strings.upper(text, "utf-8"), [segments], segments)


def _spaced(segments: tf.Tensor, sources: tf.Tensor) -> tf.Tensor:
    may_follow_stop = tf.strings.regex_full_match(sources, rf"(?s).*\.[{slots.ANY}].*")
    segments = tf.where(may_follow_stop, segments, rewrite(segments, (_AFTER_FULL_STOP, r" \1.")))
    may_touch = tf.strings.regex_full_match(sources, f"(?s).*(?:{'|'.join(_TOUCHING)}).*")
    apart = rewrite(segments, *((pattern, r"\1 \2") for pattern in _TOUCHING * 2))
    spaced = tf.where(may_touch, rewrite(segments, *[(f"({_NUMBERS})({_NUMBERS})", r"\1 \2")] * 2), apart)
    return rewrite(spaced, *_SPACING_RULES)


def with_local_numbers(segments: tf.Tensor, own: Slots) -> tf.Tensor:
    """A quantity that the model has copied gets the target language's separators: in French, 1,024 is just over 1."""
    is_changed = own.is_spare & (own.texts != own.translations)

    def changed() -> tf.Tensor:
        changes = true_places(is_changed)
        written, (keys, kinds) = Items.find(segments, NUMBER), tf.unique(keys_in_rows(own.texts, own.segments))
        translations = tf.tensor_scatter_nd_update(
            tf.fill([tf.size(keys) + 1], ""),
            tf.gather(kinds, changes)[:, None] + 1,
            tf.gather(own.translations, changes),
        )
        new = tf.gather(translations, places_in(keys, keys_in_rows(written.texts, written.owners)) + 1)
        return written.replaced(tf.where(new == "", written.texts, new), tf.size(segments))

    return only_if(is_changed, changed, segments)


def texts_in_order(targets: tf.RaggedTensor, part_segments: tf.Tensor, own: Slots) -> tf.Tensor:
    """What to write for each slot among `targets`, [parts, (tokens)]."""

    def texts() -> tf.Tensor:
        places, indices = _slots_among(targets)
        wanted = tf.gather(part_segments, tf.gather(value_rows(targets), places)) * slots.COUNT + indices
        keys = own.segments * slots.COUNT + own.indices
        order = tf.argsort(keys)
        return tf.gather(own.translations, tf.gather(order, count_below(tf.gather(keys, order), wanted)))

    return only_if(_is_slot(targets.values), texts, nothing(tf.string))


def _is_slot(tokens: tf.Tensor) -> tf.Tensor:
    return (tokens >= slots.FIRST_TOKEN) & (tokens < slots.FIRST_TOKEN + slots.COUNT)


def _slots_among(tokens: tf.RaggedTensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The places of the slots among all the tokens, and their indices."""
    places = true_places(_is_slot(tokens.values))
    return places, tf.gather(tokens.values, places) - slots.FIRST_TOKEN
