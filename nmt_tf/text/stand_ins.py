"""Stand-ins: short codes for spans, which a pretrained model copies faithfully though it has no slots.

`Copy %s to {disk}` reaches the model as `Copy X1 to X2`. The search is free, and a stand-in that it leaves out is added
at the sentence's end. Tags, and spans that touch a word, stay marks, which attention places.
"""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.tensors import (
    count_up_to,
    counts_of,
    nothing,
    only_if,
    only_where,
    running_counts,
    selected,
    true_places,
    updated,
)
from nmt_tf.text.document import Outlined, SeenSides, Sentences, StandIns
from nmt_tf.text.masking import Masked, mark_counts, unmask, without_marks
from nmt_tf.text.ops import Items, first_filled, join, rewrite, single_spaced
from nmt_tf.text.software_spans import LETTER, ORDERED, UNSEEN
from nmt_tf.text.spans import CLOSE, GLUE, KEPT_DOT, MARKS, OPEN, SPACES, WORD
from nmt_tf.text.tables import occurrence_keys, places_in
from nmt_tf.vocabulary.subwords import Subwords

_COUNT = 8  # stand-ins in a sentence
_STAND_INS = [f"X{number + 1}" for number in range(_COUNT)]
_STAND_IN = rf"\bX[1-{_COUNT}]\b"
_IN_A_WORD = r"[\p{Lu}\p{Ll}\pM\d]"
_JOINED = rf"(?:{WORD}(?:[A-Za-z]{{1,2}}\b)?)+"  # placeholders side by side or with a unit, as in %dx%d and {n}px
_WHOLE = f"{OPEN}{_JOINED}{CLOSE}|{_JOINED}"  # with any tags that hold nothing else
_TOUCHES = rf"(?:{LETTER}|[\pN\pM_{WORD}{GLUE}])"
_TAGS = f"[{OPEN}{CLOSE}]*"
_BODY_AND_ENDING = rf"(?s)^(.*?)((?:[{SPACES}]*[.!?:…。！？]+)?)$"
_NONE = -1
_matches = tf.strings.regex_full_match


class _Spans(NamedTuple):
    """The spans of some segments as the model is to meet them. Each field but the first has a value for each."""

    marks: Items
    texts: tf.Tensor
    is_ordered: tf.Tensor  # it must keep its order, as a bare %s must
    is_text: tf.Tensor  # it is a span only because the model could not read it, or would take it for a stand-in


class Marked(NamedTuple):
    segments: tf.Tensor  # with a mark after each stand-in
    spans: tf.Tensor  # in the order of these marks
    was_completed: tf.Tensor  # [batch]


def copied_pattern(subwords: Subwords) -> str:
    """Text that needs a stand-in although it is no span: what looks like one, and what the vocabulary cannot spell."""
    if (known := subwords.known_characters()) is None:
        return _STAND_IN
    letter = rf"(?:[^\PL{known}]|[^\PN{known}]|[^\PM{known}])"
    return rf"{_STAND_IN}|{_IN_A_WORD}*(?:{letter}{_IN_A_WORD}*)+|[^\pL\pN\pM{known}{SPACES}{OPEN}-{KEPT_DOT}]+"


def with_stand_ins(sentences: Sentences, copied: str) -> Sentences:
    """`copied` is from `copied_pattern`."""
    items, count, batch = _items(sentences.segments, copied), tf.size(sentences.segments), tf.size(sentences.errors)

    def with_them() -> Sentences:
        spans = _spans(items, count, sentences.spans)
        marks, (numbers, is_translated) = spans.marks, _numbered(spans, count)
        has_one, codes = numbers != _NONE, _codes(numbers)
        outline = join(marks.replaced(codes + marks.texts, count), sentences.segment_rows, batch)
        return sentences._replace(
            spans=spans.texts,
            segments=marks.replaced(tf.where(has_one, codes, marks.texts), count),
            is_translated=is_translated,
            stand_ins=StandIns(marks.owners, numbers, spans.is_ordered & has_one, outline),
        )

    none = StandIns(nothing(), nothing(), nothing(tf.bool), join(sentences.segments, sentences.segment_rows, batch))
    return only_if(tf.size(items.texts) > 0, with_them, sentences._replace(stand_ins=none))


def stand_in_pairs(source: Sentences, target: Masked, copied: str) -> SeenSides:
    """Each row is one segment. A span of the target gets the stand-in of the source's span with the same text.

    A stand-in that the target lacks would teach the model to drop it, so the source does without it too.
    """
    count = tf.size(source.segments)
    ours, theirs = (
        _spans(_items(text, copied), count, spans) for text, spans in ((source.segments, source.spans), target[:2])
    )
    numbers, _ = _numbered(ours, count)
    found = places_in(*(occurrence_keys(side.texts, side.marks.owners) for side in (ours, theirs)))
    is_matched = counts_of(found >= 0, found, tf.size(numbers)) > 0
    source_codes = _codes(tf.where(is_matched, numbers, _NONE))
    target_codes = _codes(tf.gather(tf.pad(numbers, [[1, 0]], constant_values=_NONE), found + 1))

    def seen(side: _Spans, codes: tf.Tensor, stays_text: tf.Tensor) -> tf.Tensor:
        others = tf.where(stays_text, side.texts, side.marks.texts)
        return single_spaced(without_marks(side.marks.replaced(tf.where(codes == "", others, codes), count)))

    strays = counts_of(~is_matched & ~ours.is_text, ours.marks.owners, count)
    strays += counts_of((found < 0) & ~theirs.is_text, theirs.marks.owners, count)
    stays_text = theirs.is_text & (found < 0)
    outline = theirs.marks.replaced(tf.where(stays_text, theirs.texts, target_codes + theirs.marks.texts), count)
    return SeenSides(
        seen(ours, source_codes, ours.is_text & ~is_matched),
        seen(theirs, target_codes, stays_text),
        strays > 0,
        first_filled(source.errors, target.errors),
        Outlined(outline, selected(theirs.texts, ~stays_text)),
    )


def marked(segments: tf.Tensor, source: Sentences, own: StandIns) -> Marked:
    """The translated `segments`, with each of the source's stand-ins exactly once."""
    as_they_are = Marked(segments, source.spans, tf.zeros_like(source.errors, tf.bool))
    return only_if(tf.size(source.spans) > 0, lambda: _marked(segments, source, own), as_they_are)


def _marked(segments: tf.Tensor, source: Sentences, own: StandIns) -> Marked:
    count, has_one = tf.size(segments), true_places(own.numbers != _NONE)
    own_segments, own_numbers = tf.gather(own.segments, has_one), tf.gather(own.numbers, has_one)
    # Every stand-in is appended, and only its first occurrence is kept. That mends a missing and a repeated one.
    codes = join(" " + _codes(own_numbers), own_segments, count)
    segments = only_where(codes != "", _before_the_ending, [codes, segments], segments)
    items = Items.find(segments, f"[{MARKS}]| ?{_STAND_IN}")
    is_mark = _matches(items.texts, f"[{MARKS}]")
    numbers = tf.strings.to_number(tf.where(is_mark, "1", tf.strings.substr(items.texts, -1, 1)), tf.int32) - 1
    keys, order = tf.where(is_mark, count * _COUNT, items.owners * _COUNT + numbers), tf.range(tf.size(is_mark))
    span_of_key = tf.scatter_nd((own_segments * _COUNT + own_numbers)[:, None], has_one + 1, [count * _COUNT + 1]) - 1
    sources = tf.gather(span_of_key, keys)
    is_first = order == tf.gather(tf.math.unsorted_segment_min(order, keys, count * _COUNT + 1), keys)
    is_kept = (sources != _NONE) & is_first
    is_added = is_kept & (tf.gather(counts_of(~is_mark, keys, count * _COUNT + 1), keys) == 1)
    was_completed = counts_of(is_added, tf.gather(source.segment_rows, items.owners), tf.size(source.errors)) > 0
    texts = tf.where(is_kept, items.texts + WORD, tf.where(sources == _NONE, items.texts, ""))

    is_ordered = is_kept & tf.gather(tf.pad(own.is_ordered, [[1, 0]]), sources + 1)
    for flags, source_flags in ((is_mark, own.numbers == _NONE), (is_ordered, own.is_ordered)):
        sources = updated(sources, true_places(flags), true_places(source_flags))
    spans = tf.gather(source.spans, tf.gather(sources, true_places(is_mark | is_kept)))
    return Marked(items.replaced(texts, count), spans, was_completed)


def _before_the_ending(added: tf.Tensor, segments: tf.Tensor) -> tf.Tensor:
    body, ending = (rewrite(segments, (_BODY_AND_ENDING, group)) for group in (r"\1", r"\2"))
    return body + added + ending


def marks_of(own: StandIns) -> tf.Tensor:
    """The places of the spans that stay marks."""
    return true_places(own.numbers == _NONE)


def without_stand_ins(text: tf.Tensor) -> tf.Tensor:
    """Of each stand-in that `marked` has marked, only the mark."""
    return rewrite(text, (_STAND_IN + WORD, WORD))


def _items(segments: tf.Tensor, copied: str) -> Items:
    """What is best copied as a whole is one item, as is any other mark, and what `copied` matches."""
    return Items.find(segments, f"{_WHOLE}|[{MARKS}]|{copied}")


def _spans(items: Items, count: tf.Tensor, spans: tf.Tensor) -> _Spans:
    """Each of the `_items` of `count` segments becomes one span."""
    counts = mark_counts(items.texts)
    owners = count_up_to(tf.cumsum(counts), tf.range(tf.size(spans)))
    is_ordered, spans = counts_of(_matches(spans, ORDERED), owners, tf.size(counts)) > 0, unmask(items.texts, spans)
    is_glued = (counts == 0) & _touches_a_word(items)
    marks = tf.where(_matches(items.texts, f"[{MARKS}]"), items.texts, tf.where(is_glued, GLUE, WORD))
    segments = items.replaced(marks, count)
    return _Spans(Items.find(segments, f"[{MARKS}]"), spans, is_ordered, counts == 0)


def _numbered(spans: _Spans, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The number of each span's stand-in, or `_NONE`; and for each of `count` segments, whether it has a word left."""
    fragments, owners = spans.marks.fragments, spans.marks.owners
    is_translated = counts_of(_matches(fragments.text, r"(?s).*\pL.*"), fragments.owners, count) > 0
    is_fit = (spans.marks.texts == WORD) & ~_matches(spans.texts, UNSEEN) & tf.gather(is_translated, owners)
    is_fit &= ~_touches_a_word(spans.marks)
    is_fit &= running_counts(is_fit, owners, count) < _COUNT
    # Marks keep their order, but not among stand-ins. So all of a sentence's ordered spans are of one sort.
    is_fit &= ~(spans.is_ordered & tf.gather(counts_of(spans.is_ordered & ~is_fit, owners, count) > 0, owners))
    return tf.where(is_fit, running_counts(is_fit, owners, count), _NONE), is_translated


def _codes(numbers: tf.Tensor) -> tf.Tensor:
    """The stand-in of each number, and "" for `_NONE`."""
    return tf.gather(["", *_STAND_INS], numbers + 1)


def _touches_a_word(items: Items) -> tf.Tensor:
    """Whether each item touches a word or another word-like span. Tags between them are no gap to the model."""
    fragments = items.fragments
    is_tag = _matches(fragments.text, _TAGS)
    texts = tf.pad(selected(fragments.text, ~is_tag), [[1, 1]], constant_values="")
    owners = tf.pad(selected(fragments.owners, ~is_tag), [[1, 1]], constant_values=_NONE)
    own = tf.gather(tf.cumsum(tf.cast(~is_tag, tf.int32)), items.places)

    def neighbour(step: int) -> tf.Tensor:
        beside = tf.minimum(tf.maximum(own + step, 0), tf.size(texts) - 1)
        return tf.where(tf.gather(owners, beside) == items.owners, tf.gather(texts, beside), "")

    return _matches(neighbour(-1), f"(?s).*{_TOUCHES}") | _matches(neighbour(1), f"(?s){_TOUCHES}.*")
