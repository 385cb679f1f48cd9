"""Reading a request for a pretrained model, which has no slots but copies a short code faithfully.

`Copy %s to {disk}` reaches the model as `Copy X1 to X2`. The search is free, and a stand-in that it leaves out is added
at the sentence's end. Tags, and spans that touch a word, stay marks, which attention places.
"""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.text.accelerators import Accelerators, put_accelerators, take_accelerators
from nmt_tf.text.document import Document, Sentences
from nmt_tf.text.masking import unmask
from nmt_tf.text.ops import Fragments, counts_of, cut, first_error, join, rewrite, running_counts, true_places
from nmt_tf.text.reader import Reader, ReadTerms
from nmt_tf.text.slotting import Slotter
from nmt_tf.text.software_spans import LETTER, ORDERED, UNSEEN
from nmt_tf.text.spans import CLOSE, CUT, GLUE, KEPT_DOT, MARKS, OPEN, SPACES, WORD
from nmt_tf.text.word_list import WordList
from nmt_tf.vocabulary.subwords import Vocabulary

_COUNT = 8  # stand-ins in a sentence
_STAND_INS = [f"X{number + 1}" for number in range(_COUNT)]
_STAND_IN = rf"\bX[1-{_COUNT}]\b"
_IN_A_WORD = r"[\p{Lu}\p{Ll}\pM\d]"
_JOINED = rf"(?:{WORD}(?:[A-Za-z]{{1,2}}\b)?)+"  # placeholders side by side or with a unit, as in %dx%d and {n}px
_WHOLE = f"{OPEN}{_JOINED}{CLOSE}|{_JOINED}"  # with any tags that hold nothing else
_TOUCHES = rf"(?:{LETTER}|[\pN\pM_{WORD}{GLUE}])"
_TAGS = f"[{OPEN}{CLOSE}]*"
_BODY_AND_ENDING = rf"(?s)^(.*?)((?:[{SPACES}]*[.!?:…。！？]+)?)$"
_MONEY = r"(?s)\$\d(?:[.,]\d| (?:m|b|tr)illion).*"  # a bare $1 stays a placeholder
_NONE = -1
_matches = tf.strings.regex_full_match


class _Notes(NamedTuple):
    accelerators: Accelerators
    text: tf.Tensor  # [batch], with a mark after each stand-in
    segments: tf.Tensor  # of each span
    numbers: tf.Tensor  # of each span's stand-in, or `_NONE`
    is_ordered: tf.Tensor  # for each span: it has a stand-in, and must keep its order as a bare %s must
    was_completed: tf.Tensor | None = None  # [batch], of a translation


class StandInReader(Reader):
    def __init__(self, vocabulary: Vocabulary, config: SearchConfig) -> None:
        super().__init__(vocabulary, config)
        words = (piece[1:] for piece in vocabulary.source.all_pieces() if piece[0] == "▁" and piece[1:].isalpha())
        self.slotter = Slotter(WordList({word.lower(): word for word in words}), ("", ""), config.protect)
        self.banned_tokens = vocabulary.target.control_tokens()
        self._copied = "|".join([_STAND_IN, *_unreadable(vocabulary.source.known_characters())])

    def normalised(self, text: tf.Tensor) -> tf.Tensor:
        return self.slotter.normalizer(text, keeps_punctuation=True)

    def sentences(self, text: tf.Tensor, errors: tf.Tensor) -> Sentences:
        prefixes, text, errors = self.checked(text, errors)
        masked = self.slotter.mask(text)
        labels, accelerators = take_accelerators(self.normalised(masked.text), self.slotter.known.knows)
        segments, rows = self.split(labels)
        segments, spans, is_ordered = self._regrouped(segments, masked.spans)
        count, is_translated = tf.size(segments), _matches(segments, r"(?s).*\pL.*")

        fragments, places, marks, owners = _items(segments, f"[{MARKS}]")
        is_fit = (marks == WORD) & ~_matches(spans, UNSEEN) & tf.gather(is_translated, owners)
        is_fit &= ~_touches_a_word(fragments, places)
        is_fit &= running_counts(is_fit, owners, count) < _COUNT
        # Marks keep their order, but not among stand-ins. So all of a sentence's ordered spans are of one sort.
        is_fit &= ~(is_ordered & tf.gather(counts_of(is_ordered & ~is_fit, owners, count) > 0, owners))
        numbers = tf.where(is_fit, running_counts(is_fit, owners, count), _NONE)
        stand_ins = tf.gather(["", *_STAND_INS], numbers + 1)
        seen = _replaced(fragments, places, tf.where(is_fit, stand_ins, marks), count)
        outline = join(_replaced(fragments, places, stand_ins + marks, count), rows, tf.size(text))
        notes = _Notes(accelerators, outline, owners, numbers, is_ordered & is_fit)
        return Sentences(first_error(errors, masked.errors), spans, seen, rows, is_translated, notes, prefixes)

    def _regrouped(self, segments: tf.Tensor, spans: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The segments and spans as the model is to meet them, and whether each span must keep its order.

        What is best copied as a whole becomes one span. What the vocabulary cannot spell becomes a span too, as does
        text that could be taken for a stand-in. A price becomes text again.
        """
        fragments, places, items, _ = _items(segments, f"{_WHOLE}|[{MARKS}]|{self._copied}")
        mark_counts = tf.strings.length(rewrite(items, (f"[^{MARKS}]+", "")), unit="UTF8_CHAR")
        owners = tf.searchsorted(tf.cumsum(mark_counts), tf.range(tf.size(spans)), side="right")
        is_ordered, spans = counts_of(_matches(spans, ORDERED), owners, tf.size(items)) > 0, unmask(items, spans)
        is_glued = (mark_counts == 0) & _touches_a_word(fragments, places)
        marks = tf.where(_matches(items, f"[{MARKS}]"), items, tf.where(is_glued, GLUE, WORD))
        is_text = _matches(spans, r"\$[\d.,]+") & _matches(spans + tf.gather(fragments.text, places + 1), _MONEY)
        if self._config.protect:
            is_text &= ~_matches(spans, self._config.protect)
        segments = _replaced(fragments, places, tf.where(is_text, spans, marks), tf.size(segments))
        return segments, tf.boolean_mask(spans, ~is_text), tf.boolean_mask(is_ordered, ~is_text)

    def document(self, sentences: Sentences, term_bounds: tf.Tensor) -> tuple[Document, ReadTerms]:
        document, terms = super().document(sentences, term_bounds)
        return document._replace(text=sentences.notes.text, notes=sentences.notes), terms

    def written(self, document: Document, segments: tf.Tensor, targets: tf.RaggedTensor) -> Document:
        """With a mark after each stand-in, and the spans in the order of the translation."""
        notes, count = document.notes, tf.size(segments)
        own = true_places(notes.numbers != _NONE)
        own_segments, own_numbers = tf.gather(notes.segments, own), tf.gather(notes.numbers, own)
        # Every stand-in is appended, and only its first occurrence is kept. That mends a missing and a repeated one.
        body, ending = (rewrite(segments, (_BODY_AND_ENDING, group)) for group in (r"\1", r"\2"))
        segments = body + join(" " + tf.gather(_STAND_INS, own_numbers), own_segments, count) + ending
        fragments, places, items, owners = _items(segments, f"[{MARKS}]| ?{_STAND_IN}")
        is_mark = _matches(items, f"[{MARKS}]")
        numbers = tf.strings.to_number(tf.where(is_mark, "1", tf.strings.substr(items, -1, 1)), tf.int32) - 1
        keys, order = tf.where(is_mark, count * _COUNT, owners * _COUNT + numbers), tf.range(tf.size(items))
        span_of_key = tf.scatter_nd((own_segments * _COUNT + own_numbers)[:, None], own + 1, [count * _COUNT + 1]) - 1
        sources = tf.gather(span_of_key, keys)
        is_first = order == tf.gather(tf.math.unsorted_segment_min(order, keys, count * _COUNT + 1), keys)
        is_kept = (sources != _NONE) & is_first
        is_added = is_kept & (tf.gather(counts_of(~is_mark, keys, count * _COUNT + 1), keys) == 1)
        was_completed = counts_of(is_added, tf.gather(document.segment_rows, owners), tf.size(document.errors)) > 0
        items = tf.where(is_kept, items + WORD, tf.where(sources == _NONE, items, ""))

        is_ordered = is_kept & tf.gather(tf.pad(notes.is_ordered, [[1, 0]]), sources + 1)
        for flags, source_flags in ((is_mark, notes.numbers == _NONE), (is_ordered, notes.is_ordered)):
            sources = tf.tensor_scatter_nd_update(sources, true_places(flags)[:, None], true_places(source_flags))
        spans = tf.gather(document.spans, tf.gather(sources, true_places(is_mark | is_kept)))
        written = super().written(document, _replaced(fragments, places, items, count), targets)
        return written._replace(spans=spans, notes=notes._replace(was_completed=was_completed))

    def was_completed(self, written: Document) -> tf.Tensor:
        return written.notes.was_completed

    def copied(self, text: tf.Tensor, document: Document) -> tf.Tensor:
        return self.without_prefix(text)

    def translation(self, written: Document) -> tf.Tensor:
        text = rewrite(written.text, (_STAND_IN + WORD, WORD))
        return unmask(put_accelerators(text, written.notes.accelerators), written.spans)


def _unreadable(known: str | None) -> list[str]:
    """Patterns for a word with a letter that the vocabulary lacks, and for other characters that it lacks."""
    if known is None:
        return []
    letter = rf"(?:[^\PL{known}]|[^\PN{known}]|[^\PM{known}])"
    return [rf"{_IN_A_WORD}*(?:{letter}{_IN_A_WORD}*)+", rf"[^\pL\pN\pM{known}{SPACES}{OPEN}-{KEPT_DOT}]+"]


def _items(segments: tf.Tensor, pattern: str) -> tuple[Fragments, tf.Tensor, tf.Tensor, tf.Tensor]:
    """The segments cut around each match; and each match's place among the fragments, its text and its segment."""
    fragments = cut(rewrite(segments, (pattern, rf"{CUT}\0{CUT}")))
    places = true_places(fragments.places % 2 == 1)
    return fragments, places, tf.gather(fragments.text, places), tf.gather(fragments.owners, places)


def _replaced(fragments: Fragments, places: tf.Tensor, texts: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    return join(tf.tensor_scatter_nd_update(fragments.text, places[:, None], texts), fragments.owners, count)


def _touches_a_word(fragments: Fragments, places: tf.Tensor) -> tf.Tensor:
    """Whether each item touches a word or another word-like span. Tags between them are no gap to the model."""
    is_tag = _matches(fragments.text, _TAGS)
    texts = tf.pad(tf.boolean_mask(fragments.text, ~is_tag), [[1, 1]], constant_values="")
    owners = tf.pad(tf.boolean_mask(fragments.owners, ~is_tag), [[1, 1]], constant_values=_NONE)
    own = tf.gather(tf.cumsum(tf.cast(~is_tag, tf.int32)), places)

    def neighbour(step: int) -> tf.Tensor:
        beside = tf.minimum(tf.maximum(own + step, 0), tf.size(texts) - 1)
        return tf.where(tf.gather(owners, beside) == tf.gather(fragments.owners, places), tf.gather(texts, beside), "")

    return _matches(neighbour(-1), f"(?s).*{_TOUCHES}") | _matches(neighbour(1), f"(?s){_TOUCHES}.*")
