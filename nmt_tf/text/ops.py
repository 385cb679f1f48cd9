"""Cleaning, cutting and joining the rows of a batch, in ops that TF Serving has."""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import MAX_ROW_BYTES
from nmt_tf.tensors import divide_up, only_if, only_where, row_lengths, selected, true_places, updated, value_rows
from nmt_tf.text.spans import BREAKS, CUT, KEPT_DOT, MARKS, OPEN
from nmt_tf.vocabulary.tokenizer import Tokenizer


class Fragments(NamedTuple):
    """What was cut from some strings, in order."""

    text: tf.Tensor
    owners: tf.Tensor  # the number of the string that each came from
    places: tf.Tensor  # its number within that string


class Items(NamedTuple):
    """The matches of a pattern in some strings. Each field but the first has a value for each match."""

    fragments: Fragments  # the strings, cut around the matches
    places: tf.Tensor  # among the fragments
    texts: tf.Tensor
    owners: tf.Tensor

    @classmethod
    def find(cls, text: tf.Tensor, pattern: str) -> "Items":
        fragments = cut(rewrite(text, (pattern, rf"{CUT}\0{CUT}")))
        places = true_places(fragments.places % 2 == 1)
        return cls(fragments, places, tf.gather(fragments.text, places), tf.gather(fragments.owners, places))

    def replaced(self, texts: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        """The `count` strings, with `texts` in the place of the matches."""
        return join(updated(self.fragments.text, self.places, texts), self.fragments.owners, count)


def size_errors(text: tf.Tensor, name: str = "text") -> tf.Tensor:
    message = f"the {name} has over {MAX_ROW_BYTES:,} bytes; send less at a time"
    return tf.where(tf.strings.length(text) > MAX_ROW_BYTES, message, "")


def first_filled(*texts: tf.Tensor) -> tf.Tensor:
    """At each place, the first of `texts` that is not empty."""
    return texts[0] if len(texts) == 1 else tf.where(texts[0] != "", texts[0], first_filled(*texts[1:]))


def valid_text(text: tf.Tensor) -> tf.Tensor:
    """With U+FFFD for what is not UTF-8, and for the noncharacters that serve as marks."""
    text = tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="replace")
    return tf.strings.regex_replace(text, f"[{OPEN}-{KEPT_DOT}]", "\ufffd")


def spelled(tokens: tf.RaggedTensor, tokenizer: Tokenizer) -> tf.Tensor:
    """The text of each row of tokens."""
    return single_spaced(
        whole_characters(join(tokenizer.spell(tokens.values), value_rows(tokens), tokens.nrows(tf.int32)))
    )


def whole_characters(text: tf.Tensor) -> tf.Tensor:
    """Without stray bytes, which a model that writes bytes may leave, or the noncharacters that serve as marks."""
    text = tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="ignore")
    return tf.strings.regex_replace(text, f"[{OPEN}-{KEPT_DOT}]", "")


def rewrite(text: tf.Tensor, *rules: tuple[str, str]) -> tf.Tensor:
    """Apply each pattern and its replacement in turn."""
    for pattern, replacement in rules:
        text = tf.strings.regex_replace(text, pattern, replacement)
    return text


def holds(text: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(text, rf"\C*(?:{pattern})\C*")


def rewrite_if(sign: str, text: tf.Tensor, *rules: tuple[str, str]) -> tf.Tensor:
    """As `rewrite`, for rules that leave a string alone unless it holds the pattern `sign`."""
    return only_where(holds(text, sign), lambda own: rewrite(own, *rules), [text], text)


def on_one_line(text: tf.Tensor) -> tf.Tensor:
    return rewrite(text, (f"[{BREAKS}]", " "))


def single_spaced(text: tf.Tensor) -> tf.Tensor:
    return rewrite(text, ("  +", " "), ("^ | $", ""))


def cut(text: tf.Tensor, separator: str = CUT) -> Fragments:
    """Split each string at the separator. A string with n separators gives n + 1 fragments, empty ones included."""
    indices, values, _ = tf.raw_ops.StringSplitV2(input=text, sep=separator)
    return Fragments(values, *tf.unstack(tf.cast(indices, tf.int32), 2, axis=1))


def words_in(text: tf.Tensor, characters: str) -> tuple[tf.Tensor, tf.Tensor]:
    """The runs of `characters`, which are for the brackets of a pattern, and the number of each run's string."""
    indices, words, _ = tf.raw_ops.StringSplitV2(input=rewrite(text, (f"[^ {characters}]+", " ")), sep="")
    return words, tf.cast(indices[:, 0], tf.int32)


def join(text: tf.Tensor, owners: tf.Tensor, count: tf.Tensor, separator: str = "") -> tf.Tensor:
    return tf.raw_ops.UnsortedSegmentJoin(inputs=text, segment_ids=owners, num_segments=count, separator=separator)


def visible_bytes(text: tf.Tensor) -> tf.Tensor:
    """Count the bytes that tokens spell out, so not spaces or marks. Such counts locate a token in its text."""
    return tf.strings.length(tf.strings.regex_replace(text, f"[ ▁{MARKS}]", ""))


def tag_partners(opens: tf.Tensor, closes: tf.Tensor, owners: tf.Tensor) -> tf.Tensor:
    """For each item, the number of the tag that closes or opens it within the same owner; or else its own number.

    When tags are sorted by their depth, the two halves of a pair are neighbours.
    """
    opens, closes = tf.cast(opens, tf.int64), tf.cast(closes, tf.int64)
    count = tf.size(opens, tf.int64)
    depths = tf.where(opens + closes > 0, tf.cumsum(opens - closes) + closes + count, 2 * count + 1)
    groups = tf.cast(owners, tf.int64) * (2 * count + 2) + depths
    order = tf.argsort(groups, stable=True)
    left, right = order[:-1], order[1:]
    is_pair = tf.gather(opens, left) * tf.gather(closes, right) > 0
    is_pair &= tf.gather(groups, left) == tf.gather(groups, right)
    left, right = (tf.gather(side, true_places(is_pair)) for side in (left, right))
    return tf.dynamic_stitch([tf.range(tf.size(order)), left, right], [tf.range(tf.size(order)), right, left])


def split_into_parts(tokens: tf.RaggedTensor, tokenizer: Tokenizer, longest: int) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """Cut [batch, (tokens)] into [parts, (tokens)] of at most `longest`; also gives the row of each part.

    A row that fits is one part, and an empty row is none. A longer row is cut into about equal parts, between
    words unless a word is very long.
    """
    lengths = row_lengths(tokens)
    filled = true_places(lengths > 0)
    starts, rows = only_if(
        lengths > longest,
        lambda: _parts_of_long_rows(tokens, tokenizer, longest),
        (tf.gather(tokens.row_splits, filled), filled),
    )
    return tf.RaggedTensor.from_row_starts(tokens.values, starts, validate=False), rows


def _parts_of_long_rows(tokens: tf.RaggedTensor, tokenizer: Tokenizer, longest: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Each part's first token, and its row."""
    slack = longest // 4  # how far a part may run over to finish its word
    rows, lengths = value_rows(tokens), row_lengths(tokens)
    places = tf.range(tf.size(rows)) - tf.gather(tf.cast(tokens.row_starts(), tf.int32), rows)

    word_places = _latest(places, tokenizer.starts_word(tokens.values) | (places == 0))
    unit_places = places - (places - word_places) % slack
    part_counts = tf.where(lengths <= longest, 1, divide_up(lengths, longest - slack))
    part_numbers = unit_places // tf.gather(divide_up(lengths, part_counts), rows)

    starts = tf.where((places == 0) | (part_numbers != tf.pad(part_numbers, [[1, 0]])[:-1]))[:, 0]
    return starts, tf.gather(rows, starts)


def _latest(values: tf.Tensor, marked: tf.Tensor) -> tf.Tensor:
    """At each place, the value at the latest marked place."""
    return tf.gather(selected(values, marked), tf.cumsum(tf.cast(marked, tf.int32)) - 1)
