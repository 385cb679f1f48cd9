"""The slot policy's text processing, as graph code. Training runs it eagerly, and the export holds the same ops."""

from collections.abc import Mapping
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.formats.entries import Languages
from nmt_tf.text import slots, software_spans
from nmt_tf.text.accelerators import take_accelerators
from nmt_tf.text.casing import KnownWords
from nmt_tf.text.document import Sentences, Slots
from nmt_tf.text.masking import Masked, masked
from nmt_tf.text.normalizing import Normalizer
from nmt_tf.text.numbers import localised
from nmt_tf.text.ops import (
    Fragments,
    counts_of,
    cut,
    first_error,
    join,
    rewrite,
    running_counts,
    starts,
    tag_partners,
    true_places,
    valid_text,
    visible_bytes,
)
from nmt_tf.text.sentences import split_text
from nmt_tf.text.spans import BLOCK, CLOSE, CUT, MARKS, OPEN, WORD, cut_around
from nmt_tf.text.tables import is_among, keys_of
from nmt_tf.text.word_list import WordList

ITEM = rf"[{MARKS}]|\.\.+|{software_spans.CODE}|{software_spans.NUMBER}|{software_spans.WORD}"
_NO_SLOT = -1
_matches = tf.strings.regex_full_match


class Slotted(NamedTuple):
    segments: tf.Tensor  # with slots, and with marks for the spans that got none
    is_translated: tf.Tensor  # for each segment: it still has a word
    spans: tf.Tensor  # one for each mark
    slots: Slots
    term_bounds: tf.Tensor  # [terms, 2], as offsets in these segments
    is_whole_term: tf.Tensor  # [terms]: it is not just a part of a code or a number


class _Items(NamedTuple):
    """The marks, codes, numbers and words of some segments. Each field has a value for each."""

    texts: tf.Tensor  # for a mark, its span
    marks: tf.Tensor  # or ""
    segments: tf.Tensor
    is_number: tf.Tensor
    is_copied: tf.Tensor  # a code, a number or a name


class Slotter(tf.Module):
    def __init__(self, words: WordList, languages: Languages, protect: str = "", writes_tags: bool = True) -> None:
        super().__init__()
        self.normalizer, self.known = Normalizer(), KnownWords(words)
        self._languages, self._protect, self._tag_pairs = languages, protect, slots.PAIRS * writes_tags

    def mask(self, text: tf.Tensor) -> Masked:
        """With a mark for each tag and placeholder. An entity inside a word becomes its character."""
        text = rewrite(valid_text(text), (f"[{slots.ANY_RESERVED}]", "\ufffd"))
        is_icu = _matches(text, f"(?s).*{software_spans.ICU_HEAD}.*")
        plain = rewrite(tf.where(is_icu, "", text), *cut_around(software_spans.SPAN, self._protect))
        fragments = cut(
            plain + rewrite(tf.where(is_icu, text, ""), *cut_around(software_spans.ICU_SPAN, self._protect))
        )
        is_span = fragments.places % 2 == 1
        if self._protect:
            is_span &= ~(is_own := is_span & _matches(fragments.text, self._protect))
        spans, around = tf.where(is_span, fragments.text, ""), tf.pad(fragments.text, [[1, 1]], constant_values="")

        touches_word = _matches(around[:-2], r"(?s).*[\pL\pM]") | _matches(around[2:], r"(?s)\pL.*")
        characters = self.normalizer.character_of(tf.where(touches_word, spans, ""))
        names = tf.strings.as_string(fragments.owners) + " " + rewrite(spans, (r"(?s)^</?([^\s>]*).*", r"\1"))
        names = keys_of(tf.strings.lower(names))
        is_text = _matches(spans, software_spans.MAY_BE_TEXT) & ~_matches(spans, software_spans.HTML_TAG)
        is_text &= ~is_among(names, tf.boolean_mask(names, _matches(spans, "(?s)</.*")))
        is_span &= ~is_text & (characters == "")
        fragments = fragments._replace(text=tf.where(characters == "", fragments.text, characters))
        is_span = is_span | is_own if self._protect else is_span
        return masked(fragments, tf.size(text), software_spans.KINDS, self._protect, is_span)

    def sentences(self, text: tf.Tensor, errors: tf.Tensor, split: bool | None) -> Sentences:
        """`split` is the option --split_sentences. With None, each row is one segment, as in training."""
        spans = self.mask(tf.where(errors == "", text, ""))
        labels, accelerators = take_accelerators(self.normalizer(spans.text), self.known.knows)
        segments, rows = (labels, tf.range(tf.size(text))) if split is None else split_text(labels, split)[:2]
        has_letter = _matches(segments, r"(?s).*\pL.*")
        return Sentences(first_error(errors, spans.errors), spans.spans, segments, rows, has_letter, accelerators)

    def slotted(
        self,
        sentences: Sentences,
        term_bounds: tf.Tensor,
        keeps_capitals: bool = False,
        targets: Mapping[str, tf.Tensor] | None = None,
    ) -> Slotted:
        """Give the spans, codes, numbers and names their slots. What lies inside a glossary's term stays text.

        Where there are several target languages, `targets` says of each which rows have it.
        """
        fragments, count = cut(rewrite(sentences.segments, (ITEM, rf"{CUT}\0{CUT}"))), tf.size(sentences.segments)
        places = true_places(fragments.places % 2 == 1)
        texts, segments = tf.gather(fragments.text, places), tf.gather(fragments.owners, places)
        is_mark, is_word = _matches(texts, f"[{MARKS}]"), _matches(texts, software_spans.WORD)
        is_code = ~is_mark & ~is_word & ~_matches(texts, r"\.+")
        in_term, is_whole_term = _terms_among(fragments, places, is_code, term_bounds)

        words = true_places(is_word)
        cased = self.known.cased(tf.gather(texts, words), tf.gather(segments, words), count, keeps_capitals)
        is_copied = tf.tensor_scatter_nd_update(is_code, words[:, None], cased.is_name) & ~in_term
        is_translated = sentences.is_translated & (counts_of((is_word & ~is_copied) | in_term, segments, count) > 0)
        is_active = tf.gather(is_translated, segments)

        spans = tf.tensor_scatter_nd_update(texts, true_places(is_mark)[:, None], sentences.spans)
        is_number = is_code & _matches(texts, software_spans.NUMBER)
        items = _Items(spans, tf.where(is_mark, texts, ""), segments, is_number, is_copied & is_active)
        indices = _slot_indices(items, is_active, count, self._tag_pairs)
        has_slot = indices != _NO_SLOT
        stays_mark = ~has_slot & (is_mark | items.is_copied)

        seen = tf.where(is_active, tf.tensor_scatter_nd_update(texts, words[:, None], cased.words), texts)
        seen = tf.where(stays_mark & ~is_mark, WORD, seen)
        seen = tf.where(has_slot, tf.gather(slots.CHARACTERS, tf.maximum(indices, 0)), seen)
        new_fragments = tf.tensor_scatter_nd_update(fragments.text, places[:, None], seen)
        chosen = true_places(has_slot)
        rows = tf.gather(sentences.segment_rows, segments) if targets else None
        numbers = {language: is_number & tf.gather(flags, rows) for language, flags in (targets or {}).items()}
        written = localised(
            spans, *_around(fragments, places), self._languages[0], numbers or {self._languages[1]: is_number}
        )
        is_ordered = is_mark & _matches(spans, software_spans.ORDERED)
        own = (tf.gather(field, chosen) for field in (segments, indices, spans, written, is_ordered, is_mark))
        return Slotted(
            rewrite(join(new_fragments, fragments.owners, count), slots.SPACE_AFTER_OPENING),
            is_translated,
            tf.boolean_mask(spans, stays_mark),
            Slots._make([*own, cased.is_in_capitals & is_translated]),
            _moved(term_bounds, fragments.text, new_fragments),
            is_whole_term,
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
    cut_item = tf.searchsorted(first, bounds)  # 1 + the last item that begins before the bound
    cuts_code = tf.gather(tf.pad(is_code, [[1, 0]]), cut_item) & (tf.gather(tf.pad(end, [[1, 0]]), cut_item) > bounds)
    is_whole = ~tf.reduce_any(tf.reshape(cuts_code, [-1, 2]), 1)
    bounds = tf.reshape(tf.boolean_mask(term_bounds, is_whole), [-1])
    before_it, before_its_end = tf.searchsorted(bounds, first, side="right"), tf.searchsorted(bounds, end)
    return (end > first) & ((before_it % 2 == 1) | (before_it != before_its_end)), is_whole


def _moved(offsets: tf.Tensor, old: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
    """Offsets in the fragments `old`, as offsets in the fragments `new` that replace them."""
    old_starts, sizes, flat = starts(visible_bytes(old)), visible_bytes(new), tf.reshape(offsets, [-1])
    fragments = tf.searchsorted(old_starts, flat, side="right") - 1
    inside = tf.minimum(flat - tf.gather(old_starts, fragments), tf.gather(sizes, fragments))
    return tf.reshape(tf.gather(starts(sizes), fragments) + inside, [-1, 2])


def _slot_indices(items: _Items, is_active: tf.Tensor, count: tf.Tensor, tag_pairs: int) -> tf.Tensor:
    """Each item's slot, or `_NO_SLOT`. A span without a slot stays a mark, which attention places.

    Marks keep their order among themselves, but not among slots. So either all the tags of a sentence get slots or none
    does, and likewise its placeholders.
    """

    def total(flags: tf.Tensor) -> tf.Tensor:
        return tf.gather(counts_of(flags, items.segments, count), items.segments)

    def rank(flags: tf.Tensor) -> tf.Tensor:
        return running_counts(flags, items.segments, count)

    opens, closes = items.marks == OPEN, items.marks == CLOSE
    partners = tag_partners(opens, closes, items.segments)
    is_unpaired = (opens | closes) & (partners == tf.range(tf.size(partners)))
    tags_fit = is_active & (total(is_unpaired) == 0) & (total(opens) <= tag_pairs)
    pairs = rank(opens)
    indices = tf.where(tags_fit & opens, slots.FIRST_OPENING + pairs, _NO_SLOT)
    indices = tf.where(tags_fit & closes, slots.FIRST_CLOSING + tf.gather(pairs, partners), indices)

    is_digit = items.is_copied & _matches(items.texts, "[0-9]")
    values = tf.strings.to_number(tf.where(is_digit, items.texts, "0"), tf.int32)
    kinds, numbers = tf.unique(tf.where(is_digit, items.segments * slots.DIGITS + values, -1))
    order = tf.range(tf.size(numbers))
    is_digit &= order == tf.gather(tf.math.unsorted_segment_min(order, numbers, tf.size(kinds)), numbers)  # its first
    indices = tf.where(is_digit, slots.FIRST_DIGIT + values, indices)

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
        has_slot = placeholders | (others & (rank(others) < room - total(placeholders)))
        indices = tf.where(has_slot, first + rank(has_slot), indices)
    return indices
