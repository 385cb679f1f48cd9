"""Reading the text of a request, as graph code."""

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.text.document import Document, part_lengths
from nmt_tf.text.masking import mask, without_marks
from nmt_tf.text.ops import first_error, rewrite, size_errors, split_into_parts, valid_text
from nmt_tf.text.sentences import split_text
from nmt_tf.text.spans import BREAKS, MARKS, SPACES
from nmt_tf.text.tokenizer import Tokenizer, with_prefixes
from nmt_tf.text.vocabulary import Vocabulary

# A segment without a letter is copied. A row that is only a number is not, as a model may have been trained on those.
_NUMBER = rf"[^\pL{MARKS}]*\pN[^\pL{MARKS}]*"


class Reader(tf.Module):
    """Takes the protected spans out, and gives the tokens of what is left."""

    def __init__(self, vocabulary: Vocabulary, config: SearchConfig) -> None:
        super().__init__()
        self.source_tokenizer = Tokenizer(vocabulary.source, vocabulary.ids)
        self.target_tokenizer = Tokenizer(vocabulary.target, vocabulary.ids)
        self._config = config

    def document(self, text: tf.Tensor, errors: tf.Tensor) -> Document:
        """`errors` has a message for each row that was already refused, and "" for the others."""
        tokenizer = self.source_tokenizer
        prefixes, text, errors = _checked(text, first_error(size_errors(text), errors), tokenizer)
        masked = mask(text)
        segments = split_text(masked.text, self._config.split_sentences)
        is_number = tf.gather(tf.strings.regex_full_match(masked.text, _NUMBER), segments.owners)
        is_number &= tf.strings.regex_full_match(segments.text, _NUMBER)
        is_copied = tf.strings.regex_full_match(segments.text, r"\PL*") & ~is_number
        tokens = tokenizer.encode(tf.where(is_copied, "", without_marks(segments.text)))
        parts, part_segments = split_into_parts(tokens, tokenizer, self._config.max_source_length)
        if prefixes is not None:
            parts = with_prefixes(parts, tf.gather(prefixes, tf.gather(segments.owners, part_segments)))
        errors = first_error(errors, masked.errors)
        return Document(errors, masked.text, masked.spans, segments.text, segments.owners, parts, part_segments)

    def pair(self, text: tf.Tensor, translation: tf.Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor, tf.Tensor]:
        """The tokens of both sides, each read as one sentence, and each row's error."""
        source, source_errors = _sentence(text, "text", self.source_tokenizer, self._config.max_source_length)
        target, target_errors = self.target_sentence(translation, "translation")
        return source, target, first_error(source_errors, target_errors)

    def target_sentence(self, text: tf.Tensor, name: str) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """The tokens of a text in the target language, and each row's error. `name` is what errors call the text."""
        return _sentence(text, name, self.target_tokenizer, self._config.max_output_length)


def _checked(text: tf.Tensor, errors: tf.Tensor, tokenizer: Tokenizer) -> tuple[tf.Tensor | None, tf.Tensor, tf.Tensor]:
    """Each row's language prefix if the model has any, the rest of its text as valid UTF-8, and its error."""
    text = valid_text(tf.where(errors == "", text, ""))
    if not tokenizer.has_prefixes:
        return None, text, errors
    prefixes, text = tokenizer.take_prefixes(text)
    is_unknown = tokenizer.is_unknown(prefixes)
    message = "the model does not know this >>language<< prefix; its model card lists those it does"
    return prefixes, tf.where(is_unknown, "", text), first_error(errors, tf.where(is_unknown, message, ""))


def _sentence(text: tf.Tensor, name: str, tokenizer: Tokenizer, most: int) -> tuple[tf.RaggedTensor, tf.Tensor]:
    prefixes, text, errors = _checked(text, size_errors(text, name), tokenizer)
    masked = mask(text)
    tokens = tokenizer.encode(
        rewrite(without_marks(masked.text), (f"[{BREAKS}]", " "), (f"^[{SPACES}]+|[{SPACES}]+$", ""))
    )
    tokens = tokens if prefixes is None else with_prefixes(tokens, prefixes)
    too_long = tf.where(part_lengths(tokens) > most, f"the {name} has over {most:,} tokens; send one sentence", "")
    return tokens, first_error(errors, masked.errors, too_long)
