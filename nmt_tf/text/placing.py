"""Putting a sentence's marks, which stand for spans that the model did not see, into its translation.

The links between source and target tokens say where each belongs. They keep their order, except that tagged phrases
which hold no other mark may change places.
"""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.tensors import (
    count_below,
    count_up_to,
    item_counts,
    nothing,
    only_if,
    row_lengths,
    starts,
    true_places,
    updated,
    value_rows,
)
from nmt_tf.text.document import Document, token_offsets
from nmt_tf.text.masking import mark_counts
from nmt_tf.text.ops import cut, holds, join, rewrite, rewrite_if, tag_partners, visible_bytes, whole_characters
from nmt_tf.text.spans import BREAKS, CLOSE, CUT, GLUE, KEPT_DOT, MARKS, OPEN, SPACES, UNSPACED, WORD
from nmt_tf.vocabulary.tokenizer import Tokenizer

_LETTER = rf"(?:[^\PL{UNSPACED}]|[\pN\pM])"
_GROUP = 256  # marks that are placed at once; each takes memory in proportion to the longest translation
# A token whose links all lie inside a pair has a share of 1 but for rounding errors, which differ from batch to batch.
# Shares are rounded to this many steps, so that those errors do not choose among such tokens.
_STEPS = 4096
_KEPT_SPACE = _BEFORE_TERM = "▁"  # no token spells it, and it is not among the visible bytes
_NO_SPACE = KEPT_DOT
_SOURCE_RULES = (
    (f"([{SPACES}])({OPEN}*[{WORD}{GLUE}])", rf"\1{_KEPT_SPACE}\2"),
    (f"([{WORD}{GLUE}]{CLOSE}*)([{SPACES}])", rf"\1{_KEPT_SPACE}\2"),
    (f"[{MARKS}]", rf"\0{CUT}"),
)
_AROUND_MARKS_AND_TERMS = (
    (rf"""((?:^| )[{MARKS}]*[\p{{Ps}}“‘"¿¡]+[{MARKS}]*){_BEFORE_TERM} """, r"\1"),
    (rf"([{UNSPACED}\x{{3000}}-\x{{303F}}\x{{FF00}}-\x{{FFEF}}][{MARKS}]*){_BEFORE_TERM} ([{UNSPACED}])", r"\1\2"),
    (f"{_NO_SPACE}{_BEFORE_TERM}? *|{_BEFORE_TERM}", ""),
    (f"({OPEN}+) +", r" \1"),
    (f" +({CLOSE}+)", r"\1 "),
    (f"((?:{_LETTER}|[,.;!?]){CLOSE}*)({OPEN}*{WORD})", r"\1 \2"),
    (f"({WORD}{CLOSE}*)({OPEN}*{_LETTER})", r"\1 \2"),
    (f"([{WORD}{GLUE}]{CLOSE}*) +([,.](?: |$))", r"\1\2"),
)
_SPACING_RULES = ("  +", " "), (f"^[{SPACES}]+|[{SPACES}]+$", "")


class Marks(NamedTuple):
    """The marks of the sentences that are translated, in order."""

    kinds: tf.Tensor
    spaced: tf.Tensor  # each mark with the spaces around it, except those that the neighbouring words bring
    parts: tf.Tensor
    places: tf.Tensor  # how many of its part's tokens are before it
    numbers: tf.Tensor  # among all the marks, including those of the segments that are copied


class Targets(NamedTuple):
    """What the model wrote. Each field but the first has a row for each token."""

    tokens: tf.RaggedTensor  # [parts, (tokens)]
    begins_term: tf.Tensor
    continues_term: tf.Tensor
    link_sources: tf.Tensor  # [tokens, links]: the places within the source part that it comes from, strongest first
    link_weights: tf.Tensor  # [tokens, links], which sum to 1


class _Chunks(NamedTuple):
    """The translations, cut where the marks go. Each chunk begins a part or follows a mark."""

    of_tokens: tf.Tensor  # the chunk that each token is in
    prefixes: tf.Tensor  # for each chunk, a space or its mark
    segments: tf.Tensor  # for each chunk
    mark_numbers: tf.Tensor  # those of `Marks`, in the order of the translation


def find_marks(document: Document, tokenizer: Tokenizer) -> Marks:
    none = Marks(nothing(tf.string), nothing(tf.string), nothing(), nothing(), nothing())
    return only_if(holds(document.segments, f"[{MARKS}]"), lambda: _marks(document, tokenizer), none)


def _marks(document: Document, tokenizer: Tokenizer) -> Marks:
    chunks = cut(rewrite(document.segments, *_SOURCE_RULES))  # all but a segment's last chunk end in a mark
    owners = value_rows(document.parts)
    counts = tf.math.unsorted_segment_sum(
        row_lengths(document.parts), document.part_segments, tf.size(document.segments)
    )
    ends = true_places((chunks.places > 0) & (tf.gather(counts, chunks.owners) > 0)) - 1
    before, after = tf.gather(chunks.text, ends), tf.gather(chunks.text, ends + 1)
    kinds = tf.strings.substr(before, -len(OPEN.encode()), -1)
    left = tf.where(tf.strings.regex_full_match(before, f"(?s).*{_KEPT_SPACE}."), " ", "")
    is_attached = ((kinds == WORD) | (kinds == GLUE)) & tf.strings.regex_full_match(after, r"(?s)[\pL\pN%].*")
    right = tf.where(tf.strings.regex_full_match(after, f"(?s){_KEPT_SPACE}.*"), " ", "")
    right = tf.where(is_attached, _NO_SPACE, right)

    offsets = token_offsets(document.segments, document.parts, document.part_segments, tokenizer)
    tokens_before = count_below(offsets, tf.gather(tf.cumsum(visible_bytes(chunks.text)), ends))
    first, end = (tf.gather(bounds, tf.gather(chunks.owners, ends)) for bounds in (starts(counts), tf.cumsum(counts)))
    tokens_before = tf.clip_by_value(tokens_before, first, end)
    parts = tf.gather(owners, tf.minimum(tokens_before, end - 1))
    places = tokens_before - tf.gather(starts(row_lengths(document.parts)), parts)
    return Marks(kinds, left + kinds + right, parts, places, ends - tf.gather(chunks.owners, ends))


def write_segments(
    document: Document, marks: Marks, targets: Targets, tokenizer: Tokenizer
) -> tuple[tf.Tensor, tf.Tensor]:
    """The document's segments, with each sentence translated and its marks put in; and each mark's former number."""
    tokens, owners, count = targets.tokens.values, value_rows(targets.tokens), tf.size(document.part_segments)
    whole_parts = _Chunks(owners, tf.fill([count], " "), document.part_segments, nothing())
    chunks = only_if(tf.size(marks.parts) > 0, lambda: _chunks(document, marks, targets, tokenizer), whole_parts)
    spelled = tf.where(targets.begins_term, _BEFORE_TERM, "") + tokenizer.spell(tokens)
    texts = rewrite(whole_characters(join(spelled, chunks.of_tokens, tf.size(chunks.segments))), (f"[{BREAKS}]", " "))
    written = join(chunks.prefixes + texts, chunks.segments, tf.size(document.segments))
    written = rewrite(rewrite_if(f"[{MARKS}{_BEFORE_TERM}]", written, *_AROUND_MARKS_AND_TERMS), *_SPACING_RULES)
    is_translated = item_counts(document.part_segments, tf.size(written)) > 0
    all_numbers = tf.range(tf.reduce_sum(mark_counts(document.segments)))
    former_numbers = updated(all_numbers, marks.numbers, chunks.mark_numbers)
    return tf.where(is_translated, written, document.segments), former_numbers


def _chunks(document: Document, marks: Marks, targets: Targets, tokenizer: Tokenizer) -> _Chunks:
    tokens, lengths, owners = targets.tokens.values, row_lengths(targets.tokens), value_rows(targets.tokens)
    parts, count = tf.range(tf.size(lengths)), tf.size(marks.parts)
    # A part of n tokens has n + 1 positions, as a mark may also stand at its end.
    first_positions = starts(lengths + 1)
    is_break = tokenizer.is_between_words(tf.pad(tokens, [[1, 0]])[:-1], tokens)
    places = _places(marks, lengths, is_break & ~targets.continues_term, targets)
    order = _order(marks, places)
    positions = _running_maximum(tf.gather(first_positions, marks.parts) + tf.gather(places, order))
    beginnings = [parts + count_below(marks.parts, parts), marks.parts + tf.range(count) + 1]
    return _Chunks(
        owners + count_up_to(positions, tf.range(tf.size(owners)) + owners),
        tf.dynamic_stitch(beginnings, [tf.fill(tf.shape(parts), " "), marks.spaced]),
        tf.gather(document.part_segments, tf.dynamic_stitch(beginnings, [parts, marks.parts])),
        tf.gather(marks.numbers, order),
    )


def _order(marks: Marks, places: tf.Tensor) -> tf.Tensor:
    """The marks in the order of the translation. Neighbouring pairs of tags are sorted by where they open."""
    kinds, parts = tf.pad(marks.kinds, [[1, 1]], constant_values=""), tf.pad(marks.parts, [[1, 1]], constant_values=-1)
    is_pair = (kinds[:-1] == OPEN) & (kinds[1:] == CLOSE) & (parts[:-1] == parts[1:])
    opens, closes = is_pair[1:], is_pair[:-1]
    follows_pair = tf.pad(closes, [[1, 0]])[:-1] & (parts[:-2] == marks.parts)
    runs = tf.cumsum(tf.cast(~(closes | (opens & follows_pair)), tf.int64))
    openings = tf.where(closes, tf.pad(places, [[1, 0]])[:-1], places)
    return tf.argsort(runs * 2**32 + tf.cast(openings, tf.int64), stable=True)


def _places(marks: Marks, target_lengths: tf.Tensor, may_precede: tf.Tensor, targets: Targets) -> tf.Tensor:
    """How many target tokens come before each mark. `may_precede` has a flag for each target token.

    A pair of tags goes around the target tokens that are linked most strongly to the source tokens inside the pair.
    Any other mark goes after the target tokens that are linked most strongly to the source tokens before the mark.
    """
    partners, first_tokens = (
        tf.gather(marks.places, tag_partners(marks.kinds == OPEN, marks.kinds == CLOSE, marks.parts)),
        starts(target_lengths),
    )
    count, may_precede = tf.size(partners), tf.pad(may_precede, [[0, 1]])
    padded = [tf.pad(field, [[0, 1], [0, 0]]) for field in (targets.link_sources, targets.link_weights)]

    def add_group(start: tf.Tensor, found: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        members = tf.range(start, tf.minimum(start + _GROUP, count))[:, None]
        parts, own, partner = (tf.gather(field, members) for field in (marks.parts, marks.places, partners))
        lengths = tf.gather(target_lengths, parts)
        places = tf.range(tf.reduce_max(lengths) + 1)
        tokens = tf.gather(first_tokens, parts) + tf.minimum(places, lengths)
        sources, weights = (tf.gather(field, tokens) for field in padded)
        is_allowed = tf.gather(may_precede, tokens) & (places < lengths)
        is_allowed |= (places == 0) | (places == lengths)

        is_paired, opens = partner != own, partner > own
        first, end = tf.where(is_paired, tf.minimum(partner, own), 0), tf.maximum(partner, own)
        is_inside = (first[:, None] <= sources) & (sources < end[:, None])
        shares = tf.round(tf.reduce_sum(tf.where(is_inside, weights, 0.0), 2) * _STEPS) / _STEPS
        gains = tf.where(places < lengths, shares - 0.5, -1.0)
        totals, peak = tf.cumsum(gains, 1, exclusive=True), tf.argmax(gains, 1, tf.int32)[:, None]
        is_allowed &= ~is_paired | ((places <= peak) == opens)
        best = tf.argmax(tf.where(is_allowed, tf.where(opens, -totals, totals), tf.float32.min), 1, tf.int32)
        return start + _GROUP, tf.tensor_scatter_nd_update(found, members, best)

    return tf.while_loop(lambda start, _: start < count, add_group, (0, partners), parallel_iterations=1)[1]


def _running_maximum(values: tf.Tensor) -> tf.Tensor:
    """TensorFlow has no such op, but a log-sum-exp of the values times 64 rounds to the same result."""
    return tf.cast(tf.round(tf.math.cumulative_logsumexp(tf.cast(values, tf.float64) * 64) / 64), tf.int32)
