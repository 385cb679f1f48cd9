"""Making any row safe to translate, in ops that TF Serving has."""

import tensorflow as tf

from nmt_tf.data.tokenizer import Tokenizer
from nmt_tf.search.common import divide_up

MAX_ROW_BYTES = 100_000
_LINE_BREAKS = r"[\n\v\f\r\x1c-\x1e\x{85}\x{2028}\x{2029}]"
_OUTER_SPACE = r"^[\s\p{Z}]+|[\s\p{Z}]+$"


def size_errors(text: tf.Tensor) -> tf.Tensor:
    message = f"the text has over {MAX_ROW_BYTES:,} bytes; send it in smaller pieces"
    return tf.where(tf.strings.length(text) > MAX_ROW_BYTES, message, "")


def one_clean_line(text: tf.Tensor) -> tf.Tensor:
    """Valid UTF-8, with spaces for whatever some program takes as a line break, and no space around it."""
    text = tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="replace")
    return tf.strings.regex_replace(tf.strings.regex_replace(text, _LINE_BREAKS, " "), _OUTER_SPACE, "")


def split_into_parts(tokens: tf.RaggedTensor, tokenizer: Tokenizer, longest: int) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """Cut [batch, (tokens)] into [parts, (tokens)] of at most `longest`; also gives the row of each part.

    A row that fits is one part, and an empty row is none. A longer row is cut into about equal parts, between
    words unless a word is very long.
    """
    slack = longest // 4  # how far a part may run over to finish its word
    rows = tf.cast(tokens.value_rowids(), tf.int32)
    lengths = tf.cast(tokens.row_lengths(), tf.int32)
    places = tf.range(tf.size(rows)) - tf.gather(tf.cast(tokens.row_starts(), tf.int32), rows)

    word_places = _latest(places, tokenizer.starts_word(tokens.values) | (places == 0))
    unit_places = places - (places - word_places) % slack
    part_counts = tf.where(lengths <= longest, 1, divide_up(lengths, longest - slack))
    part_numbers = unit_places // tf.gather(divide_up(lengths, part_counts), rows)

    starts = tf.where((places == 0) | (part_numbers != tf.pad(part_numbers, [[1, 0]])[:-1]))[:, 0]
    return tf.RaggedTensor.from_row_starts(tokens.values, starts, validate=False), tf.gather(rows, starts)


def _latest(values: tf.Tensor, marked: tf.Tensor) -> tf.Tensor:
    """At each place, the value at the latest marked place."""
    return tf.gather(tf.boolean_mask(values, marked), tf.cumsum(tf.cast(marked, tf.int32)) - 1)
