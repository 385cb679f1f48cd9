"""Reading a request under the slot policy, and putting the slots' texts into what the model wrote."""

import re

import numpy as np
import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.text import slots
from nmt_tf.text.accelerators import put_accelerators
from nmt_tf.text.document import Document, Sentences, Slots, part_lengths, token_parts
from nmt_tf.text.masking import unmask, without_marks
from nmt_tf.text.ops import counts_of, first_error, join, rewrite, size_errors, split_into_parts, true_places
from nmt_tf.text.reader import Reader, ReadTerms
from nmt_tf.text.slot_pairs import slot_pairs
from nmt_tf.text.slotting import Slotter
from nmt_tf.text.software_spans import LETTER
from nmt_tf.text.spans import BREAKS, MARKS, SPACES
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import with_prefixes

_SPACING_RULES = (
    (f"([{slots.OPENING}]+) +", r" \1"),
    (f" +([{slots.CLOSING}]+)", r"\1 "),
    (f"""([\\p{{Ps}}“‘¿¡]) ([{slots.OPENING}])""", r"\1\2"),
    (f"([{slots.CLOSING}]) ([,.](?: |$))", r"\1\2"),
    (" +", " "),
    ("^ | $", ""),
)
_TOUCHING = (
    rf"([{slots.WORD_LIKE}])({LETTER}|[{slots.WORD_LIKE}])",
    rf"({LETTER})([{slots.WORD_LIKE}])",
)
_NUMBERS = f"[{slots.CHARACTERS[slots.FIRST_NUMBER]}-{slots.CHARACTERS[slots.FIRST_OPENING - 1]}]"
# A model that has ended its sentence too early writes the missing slots straight after the full stop.
_AFTER_FULL_STOP = rf"\.([{slots.WORD_LIKE}](?: ?[{slots.WORD_LIKE}])*)\.$"
_ASCII_BYTE = re.compile(r"<0x([0-7][0-9A-F])>")


class SlotReader(Reader):
    def __init__(self, vocabulary: Vocabulary, config: SearchConfig, slotter: Slotter) -> None:
        super().__init__(vocabulary, config)
        self.slotter, pieces = slotter, vocabulary.target.all_pieces()
        self.banned_tokens = np.flatnonzero(list(map(_is_never_written, pieces))).tolist()
        self.banned_tokens += [token for token in vocabulary.target.control_tokens() if token >= slots.FIRST_TOKEN]
        self.slot_tokens = range(slots.FIRST_TOKEN, slots.FIRST_TOKEN + slots.COUNT)
        self.spare_repeats = 2 * all(len(piece) == 1 or piece[0] == "<" for piece in pieces)  # letters repeat more
        self._space = pieces.index("▁")

    def normalised(self, text: tf.Tensor) -> tf.Tensor:
        return self.slotter.normalizer(text)

    def sentences(self, text: tf.Tensor, errors: tf.Tensor) -> Sentences:
        prefixes, text, errors = self._prefixes(text, errors)
        return self.slotter.sentences(text, errors, self._config.split_sentences)._replace(prefixes=prefixes)

    def _prefixes(self, text: tf.Tensor, errors: tf.Tensor) -> tuple[tf.Tensor | None, tf.Tensor, tf.Tensor]:
        if self.source_tokenizer.has_prefixes:
            return self.checked(text, errors)
        return None, text, first_error(size_errors(text), errors)

    def document(self, sentences: Sentences, term_bounds: tf.Tensor) -> tuple[Document, ReadTerms]:
        prefixes, rows = sentences.prefixes, sentences.segment_rows
        targets = {language: prefixes == token for language, token in self.source_tokenizer.languages.items()}
        slotted = self.slotter.slotted(sentences, term_bounds, targets=targets)
        tokens = self.source_tokenizer.encode(tf.where(slotted.is_translated, without_marks(slotted.segments), ""))
        parts, part_segments = split_into_parts(tokens, self.source_tokenizer, self._config.max_source_length)
        if prefixes is not None:
            parts = with_prefixes(parts, tf.gather(prefixes, tf.gather(rows, part_segments)))
        text = join(slotted.segments, rows, tf.size(sentences.errors))
        document = Document(
            sentences.errors, text, slotted.spans, slotted.segments, rows, parts, part_segments, parts, slotted.slots
        )
        return document._replace(notes=sentences.notes), ReadTerms(slotted.term_bounds, slotted.is_whole_term)

    def pair(self, text: tf.Tensor, translation: tf.Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor, tf.Tensor]:
        """A span of the translation gets the slot of the source's span with the same text."""
        prefixes, text, errors = self._prefixes(text, size_errors(translation, "translation"))
        text, translation = (
            rewrite(tf.where(errors == "", side, ""), (f"[{BREAKS}]", " ")) for side in (text, translation)
        )
        source, target, _, span_errors, _ = slot_pairs(self.slotter, text, translation)
        sides, limits = [], (self._config.max_source_length, self._config.max_output_length)
        errors = first_error(errors, span_errors)
        tokenizers = self.source_tokenizer, self.target_tokenizer
        for name, side, tokenizer, most in zip(
            ("text", "translation"), (source, target), tokenizers, limits, strict=True
        ):
            sides.append(tokenizer.encode(rewrite(side, (f"^[{SPACES}]+|[{SPACES}]+$", ""))))
            too_long = f"the {name} has over {most:,} tokens; send one sentence"
            errors = first_error(errors, tf.where(part_lengths(sides[-1]) > most, too_long, ""))
        return sides[0] if prefixes is None else with_prefixes(sides[0], prefixes), sides[1], errors

    def ordered_slots(self, document: Document) -> tf.Tensor:
        """For each part, a bit for each slot that must keep its order. In a sentence cut into parts, all must."""
        places, indices = _slots_among(document.parts)
        bits = tf.bitwise.left_shift(tf.cast(document.slots.is_ordered, tf.int64), tf.cast(indices, tf.int64))
        owners, segments = tf.gather(token_parts(document.parts), places), document.part_segments
        is_cut = tf.gather(counts_of(tf.ones_like(segments), segments, tf.size(document.segments)), segments) > 1
        return tf.where(
            is_cut, tf.constant(-1, tf.int64), tf.math.unsorted_segment_sum(bits, owners, tf.size(segments))
        )

    def completed(self, document: Document, targets: tf.RaggedTensor, size: int) -> tf.RaggedTensor:
        """With the slots that a search ran out of room for. Each pair that is still open is closed in its turn."""
        count, (places, indices) = tf.size(document.part_segments), _slots_among(document.parts)
        owners = tf.gather(token_parts(document.parts), places)
        own_places, own_indices = _slots_among(targets.with_values(targets.values % size))
        keys = tf.gather(token_parts(targets), own_places) * slots.COUNT + own_indices
        is_written = tf.reshape(counts_of(tf.ones_like(keys), keys, count * slots.COUNT) > 0, [-1, slots.COUNT])
        missing = true_places(~tf.gather_nd(is_written, tf.stack([owners, indices], 1)))

        source_places = tf.scatter_nd(tf.stack([owners, indices], 1), places, [count, slots.COUNT])
        places, indices, owners = (tf.gather(field, missing) for field in (places, indices, owners))
        source_places, is_written = tf.gather(source_places, owners), tf.gather(is_written, owners)
        opening, closing = slice(slots.FIRST_OPENING, slots.FIRST_CLOSING), slice(slots.FIRST_CLOSING, None)
        is_inside = is_written[:, opening] & (source_places[:, opening] < places[:, None])
        is_inside &= places[:, None] <= source_places[:, closing]
        part_ends = tf.gather(tf.cast(document.parts.row_limits(), tf.int32), owners)[:, None] - 1
        order = tf.argsort(tf.reduce_min(tf.where(is_inside, source_places[:, closing], part_ends), 1), stable=True)
        added = tf.stack([tf.fill(tf.shape(order), self._space), slots.FIRST_TOKEN + tf.gather(indices, order)], 1)
        lengths = 2 * tf.cast(counts_of(tf.ones_like(owners), owners, count), tf.int64)
        return tf.concat(
            [targets, tf.RaggedTensor.from_row_lengths(tf.reshape(added, [-1]), lengths, validate=False)], 1
        )

    def written(self, document: Document, segments: tf.Tensor, targets: tf.RaggedTensor) -> Document:
        """The model decides the spaces around a slot, but a slot touches a word only if one did in the source."""
        may_follow_stop = tf.strings.regex_full_match(document.segments, rf"(?s).*\.[{slots.ANY}].*")
        segments = tf.where(may_follow_stop, segments, rewrite(segments, (_AFTER_FULL_STOP, r" \1.")))
        touching = f"(?s).*(?:{'|'.join(_TOUCHING)}).*"
        may_touch = tf.strings.regex_full_match(document.segments, touching)
        apart = rewrite(segments, *((pattern, r"\1 \2") for pattern in _TOUCHING * 2))
        spaced = tf.where(may_touch, rewrite(segments, *[(f"({_NUMBERS})({_NUMBERS})", r"\1 \2")] * 2), apart)
        has_slots = counts_of(tf.ones_like(document.slots.segments), document.slots.segments, tf.size(segments)) > 0
        segments = tf.where(has_slots, rewrite(spaced, *_SPACING_RULES), segments)
        segments = tf.where(document.slots.is_in_capitals, tf.strings.upper(segments, "utf-8"), segments)

        places, indices = _slots_among(targets)
        wanted = tf.gather(document.part_segments, tf.gather(token_parts(targets), places)) * slots.COUNT + indices
        keys = document.slots.segments * slots.COUNT + document.slots.indices
        order = tf.argsort(keys)
        found = tf.gather(order, tf.searchsorted(tf.gather(keys, order), wanted))
        *each_slots, is_in_capitals = document.slots._replace(texts=document.slots.translations)
        moved = Slots._make([*(tf.gather(field, found) for field in each_slots), is_in_capitals])
        return super().written(document, segments, targets)._replace(slots=moved)

    def copied(self, text: tf.Tensor, document: Document) -> tf.Tensor:
        return self.without_prefix(text)

    def translation(self, written: Document) -> tf.Tensor:
        text = put_accelerators(written.text, written.notes)
        return unmask(unmask(text, written.slots.texts, slots.ANY), written.spans, MARKS)


def _slots_among(tokens: tf.RaggedTensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The places of the slots among all the tokens, and their indices."""
    indices = tokens.values - slots.FIRST_TOKEN
    places = true_places((indices >= 0) & (indices < slots.COUNT))
    return places, tf.gather(indices, places)


def _is_never_written(piece: str) -> bool:
    """Digits come only from slots. Nor may bytes spell a digit, a guarded sign, or a slot, which begins with 0xF4."""
    if byte := _ASCII_BYTE.fullmatch(piece):
        return (character := chr(int(byte[1], 16))).isdecimal() or character in slots.GUARDED_SIGNS
    return piece in ("<0xF4>", *slots.MATCH_PIECES) or (not piece.startswith("<0x") and any(map(str.isdecimal, piece)))
