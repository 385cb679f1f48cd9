"""Reading the text of a request, as graph code."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.text.document import Document, Sentences, part_lengths
from nmt_tf.text.masking import mask, unmask, without_marks
from nmt_tf.text.ops import first_error, join, rewrite, size_errors, split_into_parts, valid_text
from nmt_tf.text.sentences import join_text, split_text
from nmt_tf.text.spans import BREAKS, MARKS, SPACES
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer, with_prefixes

# A segment without a letter is copied. A row that is only a number is not, as a model may have been trained on those.
_NUMBER = rf"[^\pL{MARKS}]*\pN[^\pL{MARKS}]*"


class ReadTerms(NamedTuple):
    bounds: tf.Tensor  # [terms, 2]: the offsets in the document at which each begins and ends
    is_kept: tf.Tensor


class Reader(tf.Module):
    """Takes the protected spans out, and gives the tokens of what is left. Other policies' readers extend it.

    A request goes through `sentences` and `document`, then the search, and then `completed`, `written` and
    `translation`.
    """

    def __init__(self, vocabulary: Vocabulary, config: SearchConfig) -> None:
        super().__init__()
        self.source_tokenizer = Tokenizer(vocabulary.source, vocabulary.ids)
        self.target_tokenizer = Tokenizer(vocabulary.target, vocabulary.ids)
        self.banned_tokens: Sequence[int] = ()  # tokens that no search may write
        self.slot_tokens = range(0)  # tokens that a translation copies from its source
        self.spare_repeats = 0  # how much more than usual a search may repeat itself
        self._config = config

    def normalised(self, text: tf.Tensor) -> tf.Tensor:
        """Source text, such as a glossary's terms, in the spelling that `sentences` gives."""
        return text

    def sentences(self, text: tf.Tensor, errors: tf.Tensor) -> Sentences:
        """`errors` has a message for each row that was already refused, and "" for the others."""
        prefixes, text, errors = self.checked(text, errors)
        masked = mask(text, self._config.protect)
        segments, rows = self.split(masked.text)
        is_number = tf.gather(tf.strings.regex_full_match(masked.text, _NUMBER), rows)
        is_number &= tf.strings.regex_full_match(segments, _NUMBER)
        is_translated = ~tf.strings.regex_full_match(segments, r"\PL*") | is_number
        errors = first_error(errors, masked.errors)
        return Sentences(errors, masked.spans, segments, rows, is_translated, prefixes=prefixes)

    def checked(self, text: tf.Tensor, errors: tf.Tensor) -> tuple[tf.Tensor | None, tf.Tensor, tf.Tensor]:
        return _checked(text, first_error(size_errors(text), errors), self.source_tokenizer)

    def without_prefix(self, text: tf.Tensor) -> tf.Tensor:
        return self.source_tokenizer.take_prefixes(text)[1] if self.source_tokenizer.has_prefixes else text

    def split(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The segments, and the row of each."""
        return split_text(text, self._config.split_sentences)[:2]

    def document(self, sentences: Sentences, term_bounds: tf.Tensor) -> tuple[Document, ReadTerms]:
        """`term_bounds` is [terms, 2]: the offsets in `sentences` at which each glossary term begins and ends."""
        errors, spans, segments, rows, is_translated, _, prefixes = sentences
        tokens = self.source_tokenizer.encode(tf.where(is_translated, without_marks(segments), ""))
        parts, part_segments = split_into_parts(tokens, self.source_tokenizer, self._config.max_source_length)
        if prefixes is not None:
            parts = with_prefixes(parts, tf.gather(prefixes, tf.gather(rows, part_segments)))
        document = Document(
            errors, join(segments, rows, tf.size(errors)), spans, segments, rows, parts, part_segments, parts
        )
        return document, ReadTerms(term_bounds, tf.ones_like(term_bounds[:, 0], tf.bool))

    def ordered_slots(self, document: Document) -> tf.Tensor | None:
        """What a search must know of each part's slots; None if the policy has none."""
        return None

    def completed(self, document: Document, targets: tf.RaggedTensor, size: int) -> tf.RaggedTensor:
        """The tokens found for each part, with any unwritten slots added. `size` is the vocabulary's."""
        return targets

    def written(self, document: Document, segments: tf.Tensor, targets: tf.RaggedTensor) -> Document:
        """The translation, taken apart as `document` is. `segments` spell `targets`, and have their marks."""
        text = join_text(segments, document.segment_rows, tf.size(document.errors))
        return document._replace(text=text, segments=segments, parts=targets, inputs=targets)

    def was_completed(self, written: Document) -> tf.Tensor:
        """For each row, whether `written` had to add a span that the model left out."""
        return tf.zeros_like(written.errors, tf.bool)

    def copied(self, text: tf.Tensor, document: Document) -> tf.Tensor:
        """The output for a row that has nothing to translate: its own text, without any language prefix."""
        return unmask(document.text, document.spans)

    def translation(self, written: Document) -> tf.Tensor:
        return unmask(written.text, written.spans)

    def pair(self, text: tf.Tensor, translation: tf.Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor, tf.Tensor]:
        """The tokens of both sides, each read as one sentence, and each row's error."""
        source, source_errors = self._sentence(text, "text", self.source_tokenizer, self._config.max_source_length)
        target, target_errors = self.target_sentence(translation, "translation")
        return source, target, first_error(source_errors, target_errors)

    def target_sentence(self, text: tf.Tensor, name: str) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """The tokens of a text in the target language, and each row's error. `name` is what errors call the text."""
        return self._sentence(text, name, self.target_tokenizer, self._config.max_output_length)

    def _sentence(
        self, text: tf.Tensor, name: str, tokenizer: Tokenizer, most: int
    ) -> tuple[tf.RaggedTensor, tf.Tensor]:
        prefixes, text, errors = _checked(text, size_errors(text, name), tokenizer)
        masked = mask(text, self._config.protect)
        tokens = tokenizer.encode(
            rewrite(without_marks(masked.text), (f"[{BREAKS}]", " "), (f"^[{SPACES}]+|[{SPACES}]+$", ""))
        )
        tokens = tokens if prefixes is None else with_prefixes(tokens, prefixes)
        too_long = tf.where(part_lengths(tokens) > most, f"the {name} has over {most:,} tokens; send one sentence", "")
        return tokens, first_error(errors, masked.errors, too_long)


def _checked(text: tf.Tensor, errors: tf.Tensor, tokenizer: Tokenizer) -> tuple[tf.Tensor | None, tf.Tensor, tf.Tensor]:
    """Each row's language prefix if the model has any, the rest of its text as valid UTF-8, and its error."""
    text = valid_text(tf.where(errors == "", text, ""))
    if not tokenizer.has_prefixes:
        return None, text, errors
    prefixes, text = tokenizer.take_prefixes(text)
    is_unknown = tokenizer.is_unknown(prefixes)
    message = "the model does not know this >>language<< prefix; its model card lists those it does"
    return prefixes, tf.where(is_unknown, "", text), first_error(errors, tf.where(is_unknown, message, ""))
