"""Glossaries inside the graph: reading those sent with a request, and finding their terms in a document."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import MAX_TERM_BYTES, MAX_TERM_UNITS
from nmt_tf.tensors import (
    count_below,
    count_up_to,
    item_counts,
    row_lengths,
    starts,
    true_places,
)
from nmt_tf.text.document import Document, Sentences, token_offsets
from nmt_tf.text.masking import without_marks
from nmt_tf.text.ops import Fragments, cut, first_error, join, rewrite, size_errors, valid_text, visible_bytes
from nmt_tf.text.spans import BLOCK, BREAKS, CUT, SPACES, UNSPACED
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.tokenizer import Tokenizer

# A unit is a word, or any other character, with the spaces after it. Terms match whole units.
_UNIT = rf"(?:(?:[^\PL{UNSPACED}]|[\pN\pM_])+|[^{SPACES}]\pM*)[{SPACES}]*"
_BUILT_IN = -1  # the number of the export's own glossary
_NO_KEY = 2**62

_Change = Callable[[tf.Tensor], tf.Tensor]


class Glossaries(NamedTuple):
    """The terms of one or more glossaries, sorted by their keys. The last entry has a key that nothing matches."""

    keys: tf.Tensor
    targets: tf.Tensor
    sizes: tf.Tensor  # the distinct lengths of the source terms, in units

    @classmethod
    def of(cls, sources: tf.Tensor, targets: tf.Tensor, numbers: tf.Tensor) -> "Glossaries":
        units = _units(sources)
        keys = _keys(join(_bare(units.text), units.owners, tf.size(sources), " "), numbers)
        order = tf.argsort(keys, stable=True)
        return cls(
            tf.concat([tf.gather(keys, order), [_NO_KEY]], 0),
            tf.concat([tf.gather(targets, order), [""]], 0),
            tf.unique(item_counts(units.owners, tf.size(sources))).y,
        )

    @classmethod
    def built_in(cls, terms: Mapping[str, str], normalised: _Change = tf.identity) -> "Glossaries":
        """The export's own glossary, as NumPy arrays, which a graph takes as constants."""
        sources, targets = (tf.constant(list(side), tf.string) for side in (terms.keys(), terms.values()))
        return cls(
            *(
                field.numpy()
                for field in cls.of(
                    normalised(sources), _without_slots(valid_text(targets)), tf.fill([len(terms)], _BUILT_IN)
                )
            )
        )

    def look_up(self, phrases: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
        """Each phrase's target term, or "". A term without capitals matches in any case."""
        found = []
        for spelling in (phrases, tf.strings.lower(phrases, encoding="utf-8")):
            keys = _keys(spelling, numbers)
            places = count_below(self.keys, keys)
            found.append(tf.where(tf.gather(self.keys, places) == keys, tf.gather(self.targets, places), ""))
        return tf.where(found[0] != "", *found)


class FoundTerms(NamedTuple):
    targets: tf.Tensor
    rows: tf.Tensor
    bounds: tf.Tensor  # [terms, 2]: the offsets at which each begins and ends

    @classmethod
    def none(cls) -> "FoundTerms":
        """No terms. The shapes are left unknown, as when terms are found, so that later stages are traced only once."""
        nothing = tf.range(0)
        fields = tf.strings.as_string(nothing), nothing, tf.zeros([0, 2], tf.int32)
        return cls(*(tf.raw_ops.PlaceholderWithDefault(input=x, shape=[None, *x.shape[1:]]) for x in fields))

    def where(self, flags: tf.Tensor) -> "FoundTerms":
        places = true_places(flags)
        return FoundTerms(*(tf.gather(field, places) for field in self))


class PlacedTerms(NamedTuple):
    targets: tf.Tensor
    parts: tf.Tensor  # the part in which each term starts
    sources: tf.Tensor  # [terms, 2]: each term's first token in that part, and the token after its last


class RequestGlossaries(NamedTuple):
    glossaries: Glossaries
    numbers: tf.Tensor  # [batch]: each row's glossary
    errors: tf.Tensor  # [batch]


def read_glossaries(text: tf.Tensor, normalised: _Change = tf.identity) -> RequestGlossaries:
    """Each row has lines of source TAB target. An empty target means the source itself."""
    text, numbers = tf.unique(text)  # rows often share one glossary
    too_large = size_errors(text, "glossary")
    lines = cut(rewrite(valid_text(tf.where(too_large == "", text, "")), (r"^\x{FEFF}", ""), ("\r\n?", "\n")), "\n")
    kept = true_places(~tf.strings.regex_full_match(lines.text, f"[{SPACES}]*"))
    lines = Fragments(*(tf.gather(field, kept) for field in lines))
    sources, targets = (
        rewrite(lines.text, (other, ""), (f"[{BREAKS}▁]", " "), (f"^[{SPACES}]+|[{SPACES}]+$", ""))
        for other in ("\t.*", "^[^\t]*")
    )
    targets = tf.where(targets == "", sources, targets)
    is_good = (
        tf.strings.regex_full_match(lines.text, f"[^\t]*\t[^\t]*[{SPACES}]*")
        & (sources != "")
        & (tf.maximum(tf.strings.length(sources), tf.strings.length(targets)) <= MAX_TERM_BYTES)
        & (item_counts(_units(sources).owners, tf.size(sources)) <= MAX_TERM_UNITS)
    )
    bad_line = tf.math.unsorted_segment_min(tf.where(is_good, tf.int32.max, lines.places), lines.owners, tf.size(text))
    limits = f"each of at most {MAX_TERM_BYTES} bytes, and the source of at most {MAX_TERM_UNITS} words and signs"
    is_malformed = bad_line < tf.int32.max
    line = tf.strings.as_string(tf.where(is_malformed, bad_line, 0) + 1)
    malformed = tf.where(is_malformed, "glossary line " + line + f": write source TAB target, {limits}", "")
    good = true_places(is_good)
    glossaries = Glossaries.of(
        *(tf.gather(field, good) for field in (normalised(sources), _without_slots(targets), lines.owners))
    )
    return RequestGlossaries(glossaries, numbers, tf.gather(first_error(too_large, malformed), numbers))


def find_terms(sentences: Sentences, built_in: Glossaries, requested: RequestGlossaries) -> FoundTerms:
    """The terms, in the text's order. Longer terms are matched first, and a request's terms before the export's."""
    units = _units(without_marks(sentences.segments))
    kept, lengths = true_places(_bare(units.text) != ""), visible_bytes(units.text)
    offsets = tf.pad(tf.gather(starts(lengths), kept), [[0, 1]], constant_values=tf.reduce_sum(lengths))
    words, segments = _bare(tf.gather(units.text, kept)), tf.gather(units.owners, kept)
    rows, count = tf.gather(sentences.segment_rows, segments), tf.size(words)
    is_break = tf.strings.regex_full_match(sentences.segments, f"(?s).*[{BREAKS}{BLOCK}].*")
    lines = rows + tf.gather(tf.cumsum(tf.cast(is_break, tf.int32)), segments)  # a term may hold a sentence's end
    sizes = tf.sort(tf.unique(tf.concat([built_in.sizes, requested.glossaries.sizes], 0)).y, direction="DESCENDING")

    def match(turn: tf.Tensor, found: tf.Tensor, match_sizes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        size = sizes[turn]
        windows = tf.range(tf.maximum(count - size + 1, 0))[:, None] + tf.range(size)
        phrases = tf.strings.reduce_join(tf.gather(words, windows), 1, separator=" ")
        targets = requested.glossaries.look_up(phrases, tf.gather(requested.numbers, tf.gather(rows, windows[:, 0])))
        targets = tf.where(targets != "", targets, built_in.look_up(phrases, tf.fill(tf.shape(phrases), _BUILT_IN)))
        fits = tf.reduce_all(tf.gather(match_sizes, windows) == 0, 1)
        fits &= tf.gather(lines, windows[:, 0]) == tf.gather(lines, windows[:, -1])
        matches = _leftmost(true_places(fits & (targets != "")), size)
        taken = tf.reshape(tf.gather(windows, matches), [-1, 1])
        found = tf.tensor_scatter_nd_update(found, matches[:, None], tf.gather(targets, matches))
        return turn + 1, found, tf.tensor_scatter_nd_update(match_sizes, taken, tf.fill([tf.size(taken)], size))

    start = (0, tf.fill([count], ""), tf.where(tf.gather(sentences.is_translated, segments), 0, -1))
    _, found, match_sizes = tf.while_loop(lambda turn, *_: turn < tf.size(sizes), match, start, parallel_iterations=1)
    matches = true_places(found != "")
    bounds = tf.gather(offsets, tf.stack([matches, matches + tf.gather(match_sizes, matches)], 1))
    return FoundTerms(tf.gather(found, matches), tf.gather(rows, matches), bounds)


def place_terms(document: Document, terms: FoundTerms, tokenizer: Tokenizer) -> PlacedTerms:
    """Find the tokens of terms whose bounds are offsets in `document`."""
    targets, _, bounds = terms
    of_tokens = token_offsets(document.segments, document.parts, document.part_segments, tokenizer)
    first_tokens = starts(row_lengths(document.parts))
    parts = count_up_to(tf.gather(of_tokens, first_tokens), bounds[:, 0]) - 1
    tokens = tf.reshape(count_below(of_tokens, tf.reshape(bounds, [-1])), [-1, 2])
    return PlacedTerms(targets, parts, tokens - tf.gather(first_tokens, parts)[:, None])


def _leftmost(places: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Among matches of one size, go from left to right, and drop each that overlaps a match already kept."""
    places = tf.concat([[-size], places], 0)
    latest = tf.scan(lambda kept, place: tf.where(place >= kept + size, place, kept), places)
    return tf.unique(latest).y[1:]


def _units(text: tf.Tensor) -> Fragments:
    """Cut texts into units. No unit is empty, but a text's first unit may be only spaces."""
    units = cut(rewrite(text, (_UNIT, rf"{CUT}\0")))
    kept = true_places(units.text != "")
    return Fragments(*(tf.gather(field, kept) for field in units))


def _without_slots(text: tf.Tensor) -> tf.Tensor:
    return rewrite(text, (f"[{slots.ANY_RESERVED}]", "\ufffd"))


def _bare(units: tf.Tensor) -> tf.Tensor:
    return rewrite(units, (f"[{SPACES}]", ""), ("’", "'"))


def _keys(phrases: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(tf.strings.as_string(numbers) + " " + phrases, _NO_KEY)
