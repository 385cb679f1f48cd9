"""From raw text to the text that a model sees, by the settings of its policy.

This is graph code. Training runs the same ops that the export holds, so both show the model the same text.
"""

import tensorflow as tf

from nmt_tf.text import masking
from nmt_tf.text.accelerators import take_accelerators, without_accelerators
from nmt_tf.text.casing import KnownWords
from nmt_tf.text.document import Outlined, SeenSides, Sentences
from nmt_tf.text.masking import Masked, without_marks
from nmt_tf.text.normalizing import Normalizer, without_contractions
from nmt_tf.text.ops import first_filled, valid_text
from nmt_tf.text.policy import Normalised, Spans, Substitute, TextPolicy
from nmt_tf.text.sentences import split_text
from nmt_tf.text.slot_pairs import slot_pairs
from nmt_tf.text.slotting import SlottedTerms, TargetRows, item_pattern, slotted
from nmt_tf.text.spans import MARKS, SPACES
from nmt_tf.text.stand_ins import copied_pattern, stand_in_pairs, with_stand_ins
from nmt_tf.text.word_list import WordList
from nmt_tf.vocabulary.subwords import Subwords

_ONLY_A_NUMBER = rf"[^\pL{MARKS}]*\pN[^\pL{MARKS}]*"
_matches = tf.strings.regex_full_match


class Reader(tf.Module):
    def __init__(self, policy: TextPolicy, protect: str = "", subwords: Subwords | None = None) -> None:
        """`protect` is the user's own pattern for spans. What the source's `subwords` cannot spell is copied.

        They are not known yet while a new run reads the text that it learns them from.
        """
        super().__init__()
        self.policy, self.protect, words = policy, protect, policy.words
        if policy.substitute is Substitute.STAND_IN:
            assert subwords, "what gets a stand-in depends on what the vocabulary can spell"
            words, self._copied = WordList.of_pieces(subwords.all_pieces()), copied_pattern(subwords)
        if subwords and policy.has_slots:
            words = words.spelled_with(_characters(subwords))
        if policy.spans is Spans.SOFTWARE:
            self._normalizer, self._known = Normalizer(), KnownWords(words, folds_titles=not policy.is_pretrained)
        self._unknown_sign = _unknown_sign(subwords) if subwords and policy.has_slots else ""

    def mask(self, text: tf.Tensor) -> Masked:
        """`text`, [batch], with a mark for each span."""
        if self.policy.spans is Spans.SOFTWARE:
            return masking.mask_software(valid_text(text), self._normalizer, self.protect)
        return masking.mask(valid_text(text), self.protect)

    def normalised(self, text: tf.Tensor) -> tf.Tensor:
        """Source text, such as a glossary's terms, in the spelling that `sentences` gives."""
        if self.policy.normalised is Normalised.NOTHING:
            return text
        text = self._normalizer(text, keeps_punctuation=self.policy.normalised is Normalised.LETTERS)
        if self.policy.has_slots and self.policy.reads_english and not self.policy.is_pretrained:
            return without_contractions(text)
        return text

    def sentences(self, text: tf.Tensor, errors: tf.Tensor, splits_sentences: bool) -> Sentences:
        """The first stage of reading a request, after which a glossary's terms can be looked for.

        `errors` has a message for each row that was already refused, and "" for the others. Line breaks always end a
        sentence.
        """
        rows = self._whole_rows(text, errors)
        segments, segment_rows, _ = split_text(rows.segments, splits_sentences, self.policy.spans is Spans.SOFTWARE)
        is_translated = _has_letter(segments)
        if self.policy.substitute is Substitute.NOTHING:  # such a model may have been trained on rows of digits
            is_number = tf.gather(_matches(rows.segments, _ONLY_A_NUMBER), segment_rows)
            is_translated |= is_number & _matches(segments, _ONLY_A_NUMBER)
        sentences = rows._replace(segments=segments, segment_rows=segment_rows, is_translated=is_translated)
        if self.policy.substitute is Substitute.STAND_IN:
            return with_stand_ins(sentences, self._copied)
        return sentences

    def with_slots(
        self, sentences: Sentences, term_bounds: tf.Tensor, targets: TargetRows | None = None
    ) -> tuple[Sentences, SlottedTerms]:
        """The second stage, which changes nothing unless the policy has slots. The arguments are as for `slotted`."""
        if self.policy.has_slots:
            return slotted(sentences, term_bounds, self._known, self.policy, self._unknown_sign, targets=targets)
        return sentences, SlottedTerms(term_bounds, tf.ones_like(term_bounds[:, 0], tf.bool))

    def pairs(self, sources: tf.Tensor, targets: tf.Tensor, hides_numbers: bool = False) -> SeenSides:
        """Both sides, [batch], as the model learns from them. Each row is read as one sentence.

        With `hides_numbers`, numbers get their spare slots.
        """
        source, target = self._whole_rows(sources, tf.fill(tf.shape(sources), "")), self.mask(targets)
        if source.accelerators is not None:
            target = target._replace(text=without_accelerators(target.text, source.accelerators))
        if self.policy.has_slots:
            no_terms = tf.zeros([0, 2], tf.int32)
            source, _ = slotted(source, no_terms, self._known, self.policy, self._unknown_sign, keeps_capitals=True)
            source = source.with_spare_slots() if hides_numbers else source
            return slot_pairs(source, target, item_pattern(self.policy, self._unknown_sign))
        if self.policy.substitute is Substitute.STAND_IN:
            return stand_in_pairs(source, target, self._copied)
        return SeenSides(
            without_marks(source.segments),
            without_marks(target.text),
            tf.zeros_like(sources, tf.bool),
            first_filled(source.errors, target.errors),
            Outlined(target.text, target.spans),
        )

    def outlined_sources(self, sources: tf.Tensor) -> Outlined:
        """Each row as one sentence, with all that stands for its spans. For counting its words."""
        rows = self._whole_rows(sources, tf.fill(tf.shape(sources), ""))
        if self.policy.substitute is Substitute.STAND_IN:
            rows = with_stand_ins(rows, self._copied)
        return self.with_slots(rows, tf.zeros([0, 2], tf.int32))[0].outlined()

    def _whole_rows(self, text: tf.Tensor, errors: tf.Tensor) -> Sentences:
        """Each row as one segment: masked, normalised, and without its accelerator."""
        masked = self.mask(tf.where(errors == "", text, ""))
        segments, accelerators = self.normalised(masked.text), None
        if self.policy.spans is Spans.SOFTWARE:
            segments, accelerators = take_accelerators(segments, self._known.knows)
        errors, rows = first_filled(errors, masked.errors), tf.range(tf.size(text))
        return Sentences(errors, masked.spans, segments, rows, _has_letter(segments), accelerators)


def _characters(subwords: Subwords) -> set[str]:
    """Those that have a token of their own."""
    return {character for piece in subwords.all_pieces() if len(character := piece.removeprefix("▁")) == 1}


def _unknown_sign(subwords: Subwords) -> str:
    """A pattern for a sign that has no token of its own. Training never showed the model its bytes."""
    signs = "".join(rf"\x{{{ord(sign):X}}}" for sign in sorted(_characters(subwords)) if not sign.isalnum())
    return rf"[^\pL\pN\pM\p{{Cf}}{SPACES}▁{MARKS}{signs}]"


def _has_letter(segments: tf.Tensor) -> tf.Tensor:
    return _matches(segments, r"(?s).*\pL.*")
