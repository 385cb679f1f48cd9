"""Giving a sentence's spans, codes, numbers and names their slots."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.tensors import (
    count_below,
    count_up_to,
    counts_of,
    nothing,
    only_if,
    only_where,
    running_counts,
    selected,
    starts,
    true_places,
    updated,
)
from nmt_tf.text import software_spans
from nmt_tf.text.casing import KnownWords
from nmt_tf.text.document import Sentences, Slots
from nmt_tf.text.numbers import by_the_clock, localised
from nmt_tf.text.ops import Fragments, Items, join, rewrite, tag_partners, visible_bytes
from nmt_tf.text.policy import TextPolicy
from nmt_tf.text.spans import BLOCK, CLOSE, MARKS, OPEN, WORD
from nmt_tf.text.tables import is_repeat
from nmt_tf.vocabulary import slots

_NO_SLOT = -1
_LEFT_TO_A_PRETRAINED_MODEL = rf"[\p{{Sc}}°]|{software_spans.WITH_DIGITS}"
_matches = tf.strings.regex_full_match

TargetRows = Mapping[str, tf.Tensor]  # for each of a model's several target languages, which rows have it


class SlottedTerms(NamedTuple):
    bounds: tf.Tensor  # [terms, 2], as offsets in the new segments
    is_whole: tf.Tensor  # [terms]: it is not just a part of a code or a number


class _Found(NamedTuple):
    """The marks, codes, numbers and words of some segments. Each field has a value for each."""

    places: tf.Tensor  # among the segments' fragments
    texts: tf.Tensor
    seen: tf.Tensor  # by the model, if it gets no slot
    segments: tf.Tensor
    rows: tf.Tensor
    is_mark: tf.Tensor
    is_code: tf.Tensor  # or a number
    is_copied: tf.Tensor  # a code, a number or a name
    is_active: tf.Tensor  # its segment is translated


class _Given(NamedTuple):
    """Some segments whose slots have been given out."""

    fragments: tf.Tensor  # as the model reads them
    with_spares: tf.Tensor  # the same, with the spare slots too
    spans: tf.Tensor  # of the marks that are left
    slots: tuple[tf.Tensor, ...]  # the fields of `Slots` that have a value for each slot


class _Candidates(NamedTuple):
    """What may get a slot. Each field has a value for each."""

    texts: tf.Tensor  # for a mark, its span
    marks: tf.Tensor  # or ""
    segments: tf.Tensor
    is_number: tf.Tensor
    is_copied: tf.Tensor  # a code, a number or a name
    is_read: tf.Tensor  # the model reads it as it is written, so its slot is a spare one


def item_pattern(policy: TextPolicy, unknown_sign: str = "") -> str:
    """The marks, codes, numbers and words of a text. `unknown_sign` matches those that the model has no token for."""
    time = software_spans.ENGLISH_TIME if policy.reads_english else ""
    kinds = f"[{MARKS}]", r"\.\.+", time, software_spans.CODE, software_spans.NUMBER, software_spans.WORD, unknown_sign
    return "|".join(filter(None, kinds))


def slotted(
    sentences: Sentences,
    term_bounds: tf.Tensor,
    known: KnownWords,
    policy: TextPolicy,
    unknown_sign: str,
    keeps_capitals: bool = False,
    targets: TargetRows | None = None,
) -> tuple[Sentences, SlottedTerms]:
    """A span that gets no slot stays a mark. A segment with no word left is no longer translated.

    `term_bounds` is [terms, 2]: the offsets at which each glossary term begins and ends. What lies inside a term stays
    text. `keeps_capitals` is as for `KnownWords.cased`.
    """
    fragments, places, texts, segments = Items.find(sentences.segments, item_pattern(policy, unknown_sign))
    count = tf.size(sentences.segments)
    is_mark, is_word = _matches(texts, f"[{MARKS}]"), _matches(texts, software_spans.WORD)
    is_code = ~is_mark & ~is_word & ~_matches(texts, r"\.+")
    has_terms, no_terms = tf.size(term_bounds) > 0, (tf.zeros_like(is_code), nothing(tf.bool))
    in_term, is_whole_term = only_if(has_terms, lambda: _terms_among(fragments, places, is_code, term_bounds), no_terms)

    words = true_places(is_word)
    cased = known.cased(tf.gather(texts, words), tf.gather(segments, words), count, keeps_capitals)
    is_copied = updated(is_code, words, cased.is_name) & ~in_term
    is_translated = sentences.is_translated & (counts_of((is_word & ~is_copied) | in_term, segments, count) > 0)
    is_active = tf.gather(is_translated, segments)

    seen = tf.where(is_active, updated(texts, words, cased.words), texts)
    plain, may_get_slot = updated(fragments.text, places, seen), is_mark | is_copied

    def with_slots() -> _Given:
        rows, own = tf.gather(sentences.segment_rows, segments), true_places(may_get_slot)
        found = _Found(places, texts, seen, segments, rows, is_mark, is_code, is_copied, is_active)
        found = _Found(*(tf.gather(field, own) for field in found))
        return _given(found, fragments, plain, sentences, policy, unknown_sign, targets)

    def as_segments(own_fragments: tf.Tensor) -> tf.Tensor:
        joined = join(own_fragments, fragments.owners, count)
        return rewrite(joined, slots.SPACE_AFTER_OPENING) if policy.writes_tags else joined

    no_slots = tuple(map(nothing, (tf.int32, tf.int32, tf.string, tf.string, tf.bool, tf.bool, tf.bool)))
    given = only_if(may_get_slot, with_slots, _Given(plain, plain, sentences.spans, no_slots))
    sentences = sentences._replace(
        spans=given.spans,
        segments=as_segments(given.fragments),
        is_translated=is_translated,
        slots=Slots._make([*given.slots, cased.is_in_capitals & is_translated, as_segments(given.with_spares)]),
    )
    bounds = only_if(has_terms, lambda: _moved(term_bounds, fragments.text, given.fragments), term_bounds)
    return sentences, SlottedTerms(bounds, is_whole_term)


def _given(
    found: _Found,
    fragments: Fragments,
    plain: tf.Tensor,
    sentences: Sentences,
    policy: TextPolicy,
    unknown_sign: str,
    targets: TargetRows | None,
) -> _Given:
    """`found` has the marks and what is copied. `plain` is the text of `fragments` as it would be without slots."""
    places, texts, seen, segments, rows, is_mark, is_code, is_copied, is_active = found
    spans = updated(texts, true_places(is_mark), sentences.spans)
    is_number = is_code & _matches(texts, software_spans.NUMBER)
    is_time = is_code & _matches(texts, software_spans.ENGLISH_TIME) & policy.reads_english
    is_numeric = is_number | is_time
    is_read = is_numeric & policy.reads_numbers
    if policy.reads_numbers and policy.is_pretrained:
        is_unknown = _matches(texts, unknown_sign) if unknown_sign else False
        is_read |= is_code & _matches(texts, _LEFT_TO_A_PRETRAINED_MODEL) & tf.logical_not(is_unknown)
    candidates = _Candidates(spans, tf.where(is_mark, texts, ""), segments, is_numeric, is_copied & is_active, is_read)
    indices = _slot_indices(candidates, is_active, tf.size(sentences.segments), policy.writes_tags)
    has_slot = indices != _NO_SLOT
    stays_mark = ~has_slot & (is_mark | (candidates.is_copied & ~is_read))
    seen = tf.where(stays_mark & ~is_mark, WORD, seen)
    with_spares = tf.where(has_slot, tf.gather(slots.CHARACTERS, tf.maximum(indices, 0)), seen)

    def translated(texts: tf.Tensor, places: tf.Tensor, rows: tf.Tensor, *kinds: tf.Tensor) -> tf.Tensor:
        is_in = {language: tf.gather(flags, rows) for language, flags in (targets or {}).items()}
        is_in = is_in or {policy.languages[1]: tf.ones_like(rows, tf.bool)}
        numbers, times = ({language: own & flags for language, flags in is_in.items()} for own in kinds)
        return by_the_clock(localised(texts, *_around(fragments, places), policy.languages[0], numbers), times)

    translations = only_where(is_numeric, translated, [spans, places, rows, is_number, is_time], spans)
    is_ordered, chosen = is_mark & _matches(spans, software_spans.ORDERED), true_places(has_slot)
    of_slots = segments, indices, spans, translations, is_ordered, is_mark, is_read
    return _Given(
        updated(plain, places, tf.where(is_read, seen, with_spares)),
        updated(plain, places, with_spares),
        selected(spans, stays_mark),
        tuple(tf.gather(field, chosen) for field in of_slots),
    )


def _around(fragments: Fragments, places: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The text before and after each item, up to and including the next item of the same segment."""
    texts, owners = tf.pad(fragments.text, [[1, 1]], constant_values=""), tf.pad(fragments.owners, [[1, 1]])

    def at(step: int) -> tf.Tensor:
        is_own = tf.gather(owners, places + 1 + step) == tf.gather(fragments.owners, places)
        return tf.where(is_own, tf.gather(texts, places + 1 + step), "")

    return at(-2) + at(-1), at(1) + at(2)


def _terms_among(
    fragments: Fragments, places: tf.Tensor, is_code: tf.Tensor, term_bounds: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Which items overlap a term that counts, and which terms count: those that cut no code or number in two."""
    sizes = visible_bytes(fragments.text)
    first, end = tf.gather(starts(sizes), places), tf.gather(tf.cumsum(sizes), places)
    bounds = tf.reshape(term_bounds, [-1])
    cut_item = count_below(first, bounds)  # 1 + the last item that begins before the bound
    cuts_code = tf.gather(tf.pad(is_code, [[1, 0]]), cut_item) & (tf.gather(tf.pad(end, [[1, 0]]), cut_item) > bounds)
    is_whole = ~tf.reduce_any(tf.reshape(cuts_code, [-1, 2]), 1)
    bounds = tf.reshape(selected(term_bounds, is_whole), [-1])
    before_it, before_its_end = count_up_to(bounds, first), count_below(bounds, end)
    return (end > first) & ((before_it % 2 == 1) | (before_it != before_its_end)), is_whole


def _moved(offsets: tf.Tensor, old: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
    """Offsets in the fragments `old`, as offsets in the fragments `new` that replace them."""
    old_starts, sizes, flat = starts(visible_bytes(old)), visible_bytes(new), tf.reshape(offsets, [-1])
    fragments = count_up_to(old_starts, flat) - 1
    inside = tf.minimum(flat - tf.gather(old_starts, fragments), tf.gather(sizes, fragments))
    return tf.reshape(tf.gather(starts(sizes), fragments) + inside, [-1, 2])


def _slot_indices(items: _Candidates, is_active: tf.Tensor, count: tf.Tensor, writes_tags: bool) -> tf.Tensor:
    """Each item's slot, or `_NO_SLOT`. A span without a slot stays a mark, which attention places.

    Marks keep their order among themselves, but not among slots. So either all the tags of a sentence get slots or none
    does, and likewise its placeholders.
    """

    def total(flags: tf.Tensor) -> tf.Tensor:
        return tf.gather(counts_of(flags, items.segments, count), items.segments)

    def rank(flags: tf.Tensor) -> tf.Tensor:
        return running_counts(flags, items.segments, count)

    opens, closes = items.marks == OPEN, items.marks == CLOSE
    is_digit, indices = items.is_copied & _matches(items.texts, "[0-9]"), tf.fill(tf.shape(opens), _NO_SLOT)

    def of_tags() -> tf.Tensor:
        partners, pairs = tag_partners(opens, closes, items.segments), rank(opens)
        is_unpaired = (opens | closes) & (partners == tf.range(tf.size(partners)))
        tags_fit = is_active & (total(is_unpaired) == 0) & (total(opens) <= slots.PAIRS)
        of_openings = tf.where(tags_fit & opens, slots.FIRST_OPENING + pairs, _NO_SLOT)
        return tf.where(tags_fit & closes, slots.FIRST_CLOSING + tf.gather(pairs, partners), of_openings)

    if writes_tags:
        indices = only_if(opens, of_tags, indices)
    indices = only_where(is_digit, _digit_indices, [items.texts, items.segments], indices)
    is_digit &= indices != _NO_SLOT

    is_placeholder = is_active & (items.marks != "") & (items.marks != BLOCK) & ~opens & ~closes
    is_placeholder &= ~_matches(items.texts, software_spans.UNSEEN)
    is_numeric = items.is_number | (is_placeholder & _matches(items.texts, software_spans.NUMERIC))
    is_placeholder &= (total(is_placeholder & ~is_numeric) <= slots.WORDS) & (
        total(is_placeholder & is_numeric) <= slots.NUMBERS
    )
    for is_kind, first, room in (
        (~is_numeric, slots.FIRST_WORD, slots.WORDS),
        (is_numeric, slots.FIRST_NUMBER, slots.NUMBERS),
    ):
        placeholders, others = is_placeholder & is_kind, items.is_copied & ~is_digit & is_kind
        hidden, spare = others & ~items.is_read, others & items.is_read
        has_slot = placeholders | (hidden & (rank(hidden) < room - total(placeholders)))
        indices = tf.where(has_slot, first + rank(has_slot), indices)
        ranks = total(has_slot) + rank(spare)
        indices = tf.where(spare & (ranks < room), first + ranks, indices)
    return indices


def _digit_indices(digits: tf.Tensor, segments: tf.Tensor) -> tf.Tensor:
    """A digit gets the slot of its value the first time that its segment has it."""
    values = tf.strings.to_number(digits, tf.int32)
    return tf.where(is_repeat(segments * slots.DIGITS + values), _NO_SLOT, slots.FIRST_DIGIT + values)
