"""Tokeniser, model and search as one module. Validation, the command line and the export all run this."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.data.tokenizer import Tokenizer, with_end
from nmt_tf.data.vocabulary import Vocabulary
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.beam import beam_search
from nmt_tf.search.common import Hypotheses, Limits
from nmt_tf.search.groups import search_in_groups
from nmt_tf.search.sampling import greedy_search, sample
from nmt_tf.serving.text import one_clean_line, size_errors, split_into_parts

_EXTRA_OUTPUT_TOKENS = 10
_HOTTEST = 100.0

_Outputs = dict[str, tf.Tensor]
_Search = Callable[[tf.Tensor, Limits, tf.Tensor], Hypotheses]  # of source, limits, and each sentence's row


class _Translated(NamedTuple):
    text: tf.Tensor
    log_prob: tf.Tensor
    tokens: tf.Tensor  # how many that is the log-probability of, as floats


class TranslationModule(tf.Module):
    def __init__(self, model: TranslationModel, vocabulary: Vocabulary, config: SearchConfig) -> None:
        super().__init__()
        # A graph session cannot initialise a tracked Keras model, so only its variables are attributes.
        self.model_variables = [variable.value for variable in model.weights]
        self.source_tokenizer = Tokenizer(vocabulary.source, vocabulary.ids)
        self.target_tokenizer = Tokenizer(vocabulary.target, vocabulary.ids)
        self._model = lambda: model
        self._config = config

    def signature_functions(self) -> dict[str, Any]:
        """Each is traced when first used."""
        text = tf.TensorSpec([None], tf.string, "text")
        seed = tf.TensorSpec([None], tf.int64, "seed")
        temperature = tf.TensorSpec([None], tf.float32, "temperature")
        return {
            "serving_default": tf.function(self._beam, input_signature=[text], autograph=False),
            "greedy": tf.function(self._greedy, input_signature=[text], autograph=False),
            "sample": tf.function(self._sample, input_signature=[text, seed, temperature], autograph=False),
        }

    def _beam(self, text: tf.Tensor) -> _Outputs:
        beams, penalty = self._config.beam_size, self._config.length_penalty
        return self._translate(
            text,
            size_errors(text),
            lambda source, limits, _: beam_search(self._model(), source, limits, beams, penalty),
            beams,
        )

    def _greedy(self, text: tf.Tensor) -> _Outputs:
        return self._translate(
            text, size_errors(text), lambda source, limits, _: greedy_search(self._model(), source, limits)
        )

    def _sample(self, text: tf.Tensor, seed: tf.Tensor, temperature: tf.Tensor) -> _Outputs:
        is_valid = temperature >= 0  # false for NaN too
        errors = tf.where(is_valid, size_errors(text), "the temperature must be a number, at least 0")
        temperature = tf.where(is_valid, tf.minimum(temperature, _HOTTEST), 1.0)

        def search(source: tf.Tensor, limits: Limits, rows: tf.Tensor) -> Hypotheses:
            # With the source in the seed, sentences that share a seed do not share their luck.
            seeds = tf.stack([tf.gather(seed, rows), _hash_rows(source, self._model().ids.pad)], 1)
            config = self._config
            return sample(
                self._model(), source, limits, seeds, tf.gather(temperature, rows), config.top_k, config.top_p
            )

        outputs = self._translate(text, errors, search)
        return {name: outputs[name] for name in ("translation", "error")}

    def _translate(self, text: tf.Tensor, errors: tf.Tensor, search: _Search, beams: int = 1) -> _Outputs:
        is_good = errors == ""
        tokens = self.source_tokenizer.encode(one_clean_line(tf.where(is_good, text, "")))
        parts, rows = split_into_parts(tokens, self.source_tokenizer, self._config.max_source_length)
        translated = self._search_parts(parts, rows, search, beams)

        batch = tf.size(text)
        joined = tf.strings.unsorted_segment_join(translated.text, rows, batch, separator=" ")
        log_prob, count = (tf.math.unsorted_segment_sum(field, rows, batch) for field in translated[1:])
        return {
            "translation": one_clean_line(joined),
            "confidence": tf.where(is_good, tf.exp(tf.math.divide_no_nan(log_prob, count)), 0.0),
            "error": errors,
        }

    def _search_parts(self, parts: tf.RaggedTensor, rows: tf.Tensor, search: _Search, beams: int) -> _Translated:
        ids, config = self._model().ids, self._config
        source, lengths = with_end(parts, ids), tf.cast(parts.row_lengths(), tf.int32)
        longest = tf.cast(tf.cast(lengths, tf.float32) * config.max_length_ratio, tf.int32) + _EXTRA_OUTPUT_TOKENS
        longest = tf.clip_by_value(longest, config.min_output_length, config.max_output_length)

        def search_group(members: tf.Tensor) -> Hypotheses:
            time = tf.reduce_max(tf.gather(lengths, members)) + 1
            limits = Limits(tf.gather(longest, members), config.min_output_length)
            return search(tf.gather(source, members)[:, :time], limits, tf.gather(rows, members))

        found = search_in_groups(search_group, lengths, Limits(longest), beams)
        text = self.target_tokenizer.decode(found.best_tokens())
        return _Translated(text, found.log_probs[:, 0], tf.cast(found.lengths[:, 0] + 1, tf.float32))


def _hash_rows(tokens: tf.Tensor, pad: int) -> tf.Tensor:
    """A number for each row of [batch, time] that padding does not change."""
    spelled = tf.where(tokens == pad, "", tf.strings.as_string(tokens) + " ")
    return tf.strings.to_hash_bucket_fast(tf.strings.reduce_join(spelled, 1), 2**62)
