"""Glossaries inside the graph: reading those sent with a request, and finding their terms in a document."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import MAX_TERM_BYTES, MAX_TERM_UNITS
from nmt_tf.tensors import (
    count_below,
    count_up_to,
    item_counts,
    nothing,
    only_if,
    row_lengths,
    selected,
    starts,
    true_places,
)
from nmt_tf.text.document import Document, Sentences, token_offsets
from nmt_tf.text.masking import without_marks
from nmt_tf.text.ops import Fragments, cut, first_filled, join, rewrite, size_errors, valid_text, visible_bytes
from nmt_tf.text.spans import BLOCK, BREAKS, CUT, SPACES, UNSPACED
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.tokenizer import Tokenizer

# A unit is a word, or any other character, with the spaces after it. Terms match whole units.
_UNIT = rf"(?:(?:[^\PL{UNSPACED}]|[\pN\pM_])+|[^{SPACES}]\pM*)[{SPACES}]*"
_BUILT_IN = -1  # the number of the export's own glossary
_NO_KEY = 2**62
_KEPT = "\t"  # before the translation of a term that is to be kept as it is

_Change = Callable[[tf.Tensor], tf.Tensor]


class Matching(NamedTuple):
    """How terms are compared with a text."""

    normalised: _Change = tf.identity  # gives a term the spelling that the text has
    stems: _Change | None = None  # of words in lower case, if a term matches its other forms too


class Glossaries(NamedTuple):
    """The terms of one or more glossaries, sorted by their keys. The last entry has a key that nothing matches."""

    keys: tf.Tensor
    targets: tf.Tensor
    sizes: tf.Tensor  # the distinct lengths of the source terms, in units

    @classmethod
    def of(cls, sources: tf.Tensor, targets: tf.Tensor, numbers: tf.Tensor, matching: Matching) -> "Glossaries":
        """A term is kept as it is if its target is empty, or is the same and has a capital, as a name has."""
        is_lower = sources == tf.strings.lower(sources, "utf-8")
        is_kept = (targets == "") | ((targets == sources) & ~is_lower)
        targets = _without_slots(tf.where(is_kept, _KEPT + sources, targets))
        units, count = _units(matching.normalised(sources)), tf.size(sources)
        keys = _keys(join(_bare(units.text), units.owners, count, " "), numbers)
        if matching.stems:
            stem_keys = _keys("=" + join(matching.stems(_bare(units.text)), units.owners, count, " "), numbers)
            keys = tf.concat([keys, selected(stem_keys, is_lower & ~is_kept)], 0)
            targets = tf.concat([targets, selected(targets, is_lower & ~is_kept)], 0)
        order = tf.argsort(keys, stable=True)
        return cls(
            tf.concat([tf.gather(keys, order), [_NO_KEY]], 0),
            tf.concat([tf.gather(targets, order), [""]], 0),
            tf.unique(item_counts(units.owners, count)).y,
        )

    @classmethod
    def built_in(cls, terms: Mapping[str, str], matching: Matching) -> "Glossaries":
        """The export's own glossary, as NumPy arrays, which a graph takes as constants."""
        sources, targets = (valid_text(tf.constant(list(side), tf.string)) for side in (terms.keys(), terms.values()))
        return cls(*(field.numpy() for field in cls.of(sources, targets, tf.fill([len(terms)], _BUILT_IN), matching)))

    def look_up(self, spellings: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
        """`spellings` is [spellings, phrases]. Gives each phrase's target term by the first that has one, or ""."""
        keys = tf.reshape(_keys(spellings, numbers), [-1])
        places = count_below(self.keys, keys)
        found = tf.where(tf.gather(self.keys, places) == keys, tf.gather(self.targets, places), "")
        return first_filled(*tf.unstack(tf.reshape(found, [spellings.shape[0], tf.size(numbers)])))


class FoundTerms(NamedTuple):
    targets: tf.Tensor
    rows: tf.Tensor
    bounds: tf.Tensor  # [terms, 2]: the offsets at which each begins and ends
    is_kept: tf.Tensor  # it is not to be translated

    @classmethod
    def none(cls) -> "FoundTerms":
        """No terms. The shapes are left unknown, as when terms are found, so that later stages are traced only once."""
        fields = nothing(tf.string), nothing(), tf.zeros([0, 2], tf.int32), nothing(tf.bool)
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


def read_glossaries(text: tf.Tensor, matching: Matching) -> RequestGlossaries:
    """Each row has lines of source TAB target. An empty target means the source itself."""
    empty = Glossaries(tf.constant([_NO_KEY], tf.int64), tf.constant([""]), nothing())
    none = RequestGlossaries(empty, tf.zeros_like(text, tf.int32), tf.zeros_like(text))
    return only_if(tf.strings.length(text) > 0, lambda: _read_glossaries(text, matching), none)


def _read_glossaries(text: tf.Tensor, matching: Matching) -> RequestGlossaries:
    text, numbers = tf.unique(text)  # rows often share one glossary
    too_large = size_errors(text, "glossary")
    lines = cut(rewrite(valid_text(tf.where(too_large == "", text, "")), (r"^\x{FEFF}", ""), ("\r\n?", "\n")), "\n")
    kept = true_places(~tf.strings.regex_full_match(lines.text, f"[{SPACES}]*"))
    lines = Fragments(*(tf.gather(field, kept) for field in lines))
    sources, targets = (
        rewrite(lines.text, (other, ""), (f"[{BREAKS}▁]", " "), (f"^[{SPACES}]+|[{SPACES}]+$", ""))
        for other in ("\t.*", "^[^\t]*")
    )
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
        tf.gather(sources, good), tf.gather(targets, good), tf.gather(lines.owners, good), matching
    )
    return RequestGlossaries(glossaries, numbers, tf.gather(first_filled(too_large, malformed), numbers))


def find_terms(
    sentences: Sentences, built_in: Glossaries, requested: RequestGlossaries, matching: Matching
) -> FoundTerms:
    """The terms, in the text's order. Longer terms are matched first, and a request's terms before the export's.

    A term without capitals matches in any case.
    """
    has_any = tf.size(built_in.sizes) + tf.size(requested.glossaries.sizes) > 0
    return only_if(has_any, lambda: _found_terms(sentences, built_in, requested, matching), FoundTerms.none())


def _found_terms(
    sentences: Sentences, built_in: Glossaries, requested: RequestGlossaries, matching: Matching
) -> FoundTerms:
    units = _units(without_marks(sentences.segments))
    kept, lengths = true_places(_bare(units.text) != ""), visible_bytes(units.text)
    offsets = tf.pad(tf.gather(starts(lengths), kept), [[0, 1]], constant_values=tf.reduce_sum(lengths))
    words, segments = _bare(tf.gather(units.text, kept)), tf.gather(units.owners, kept)
    rows, count = tf.gather(sentences.segment_rows, segments), tf.size(words)
    is_break = tf.strings.regex_full_match(sentences.segments, f"(?s).*[{BREAKS}{BLOCK}].*")
    lines = rows + tf.gather(tf.cumsum(tf.cast(is_break, tf.int32)), segments)  # a term may hold a sentence's end
    sizes = tf.sort(tf.unique(tf.concat([built_in.sizes, requested.glossaries.sizes], 0)).y, direction="DESCENDING")
    spellings = [words, tf.strings.lower(words, "utf-8")]
    if matching.stems:
        spellings.append(matching.stems(spellings[1]))
    prefixes = tf.constant([[""], [""], ["="]][: len(spellings)])

    def match(turn: tf.Tensor, found: tf.Tensor, match_sizes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        size = sizes[turn]
        windows = tf.range(tf.maximum(count - size + 1, 0))[:, None] + tf.range(size)
        phrases = prefixes + tf.strings.reduce_join(tf.gather(spellings, windows, axis=1), 2, separator=" ")
        targets = requested.glossaries.look_up(phrases, tf.gather(requested.numbers, tf.gather(rows, windows[:, 0])))
        targets = tf.where(targets != "", targets, built_in.look_up(phrases, tf.fill(tf.shape(targets), _BUILT_IN)))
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
    targets = tf.gather(found, matches)
    is_kept = tf.strings.regex_full_match(targets, f"{_KEPT}.*")
    return FoundTerms(rewrite(targets, (_KEPT, "")), tf.gather(rows, matches), bounds, is_kept)


def place_terms(document: Document, terms: FoundTerms, tokenizer: Tokenizer) -> PlacedTerms:
    """Find the tokens of terms whose bounds are offsets in `document`."""
    none = PlacedTerms(terms.targets, terms.rows, terms.bounds)
    return only_if(tf.size(terms.targets) > 0, lambda: _placed(document, terms, tokenizer), none)


def _placed(document: Document, terms: FoundTerms, tokenizer: Tokenizer) -> PlacedTerms:
    targets, bounds = terms.targets, terms.bounds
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
    return rewrite(units, (f"[{SPACES}▁]", ""), ("’", "'"))


def _keys(phrases: tf.Tensor, numbers: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(tf.strings.as_string(numbers) + " " + phrases, _NO_KEY)
