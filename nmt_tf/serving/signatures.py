"""Tokeniser, model and search as one module. Validation, the command line and the export all run this."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.spans import BREAKS, SPACES
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.data.tokenizer import Tokenizer, with_prefixes
from nmt_tf.data.vocabulary import Vocabulary
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.common import IMPOSSIBLE, Hypotheses
from nmt_tf.search.top_k import take
from nmt_tf.serving.alignment import align_words
from nmt_tf.serving.document import Document, part_lengths, take_prefixes
from nmt_tf.serving.pipeline import Pipeline, Search, Searched
from nmt_tf.serving.spans import mask, without_marks
from nmt_tf.serving.text import first_error, rewrite, size_errors, valid_text

HOTTEST = 100.0

_Outputs = dict[str, tf.Tensor]


class TranslationModule(tf.Module):
    def __init__(
        self,
        model: TranslationModel,
        vocabulary: Vocabulary,
        config: SearchConfig,
        glossary: Mapping[str, str] | None = None,
        lexicon: Lexicon | None = None,
    ) -> None:
        super().__init__()
        # A graph session cannot initialise a tracked Keras model, so only its variables are attributes.
        self.model_variables = [variable.value for variable in model.weights]
        self.source_tokenizer = Tokenizer(vocabulary.source, vocabulary.ids)
        self.target_tokenizer = Tokenizer(vocabulary.target, vocabulary.ids)
        if lexicon:  # as a constant, it would be copied into every search
            self.candidates = tf.Variable(lexicon.candidates, trainable=False)
            lexicon = lexicon._replace(candidates=self.candidates)
        tokenizers = self.source_tokenizer, self.target_tokenizer
        self._pipeline = Pipeline(model, tokenizers, config, glossary or {}, lexicon)
        self._config = config

    def signature_functions(self) -> dict[str, Any]:
        """Each is traced when first used."""
        text, translation, glossary = (tf.TensorSpec([None], tf.string, n) for n in ("text", "translation", "glossary"))
        seed = tf.TensorSpec([None], tf.int64, "seed")
        temperature = tf.TensorSpec([None], tf.float32, "temperature")
        signatures = {
            "serving_default": (self._default, [text]),
            "greedy": (self._greedy, [text]),
            "alternatives": (self._alternatives, [text]),
            "sample": (self._sample, [text, seed, temperature]),
            "score": (self._score, [text, translation]),
            "align": (self._align, [text]),
            "with_glossary": (self._with_glossary, [text, glossary]),
        }
        return {
            name: tf.function(method, input_signature=inputs, autograph=False)
            for name, (method, inputs) in signatures.items()
        }

    def _default(self, text: tf.Tensor) -> _Outputs:
        return self._best(self._pipeline.translate(text, self._beam_search()))

    def _greedy(self, text: tf.Tensor) -> _Outputs:
        greedy = self._pipeline.searcher.greedy
        return self._best(self._pipeline.translate(text, lambda document, wanted: greedy(document.parts, wanted)))

    def _with_glossary(self, text: tf.Tensor, glossary: tf.Tensor) -> _Outputs:
        return self._best(self._pipeline.translate(text, self._beam_search(), glossary=glossary))

    def _sample(self, text: tf.Tensor, seed: tf.Tensor, temperature: tf.Tensor) -> _Outputs:
        def search(document: Document, wanted: tf.Tensor) -> Hypotheses:
            own = (tf.gather(column, document.part_rows) for column in (seed, tf.minimum(temperature, HOTTEST)))
            return self._pipeline.searcher.sample(document.parts, wanted, *own)

        outputs = self._best(self._pipeline.translate(text, search, errors=temperature_errors(temperature)))
        return {name: outputs[name] for name in ("translation", "error")}

    def _alternatives(self, text: tf.Tensor) -> _Outputs:
        n = self._config.n_best
        document, found, is_steered = self._pipeline.translate(text, self._beam_search(n), n_best=n)
        last = tf.maximum(tf.math.count_nonzero(found.log_probs > IMPOSSIBLE, 1, dtype=tf.int32) - 1, 0)
        ranks = tf.minimum(tf.range(n), last[:, None])

        def write(own_ranks: tf.Tensor) -> tf.Tensor:
            return self._pipeline.write(document, found.tokens_of(own_ranks), tf.zeros_like(is_steered)).translation

        translations = tf.map_fn(write, tf.transpose(ranks), fn_output_signature=tf.string, parallel_iterations=1)
        scores = take(found.scores(self._config.length_penalty), ranks)
        return {
            "translations": tf.reshape(tf.transpose(translations), [-1, n]),
            "scores": tf.math.unsorted_segment_mean(scores, document.part_rows, tf.size(text)),
            "error": document.errors,
        }

    def _align(self, text: tf.Tensor) -> _Outputs:
        document, found, is_steered = self._pipeline.translate(text, self._beam_search())
        written = self._pipeline.write(document, found.tokens_of(), tf.ones_like(is_steered))
        alignment = align_words(document, written.document, written.links, self._pipeline.tokenizers)
        lack = "" if self._pipeline.model.config.attends else "this model has no attention, and so no alignment"
        errors = first_error(document.errors, tf.fill(tf.shape(text), lack))
        columns = {"translation": written.translation, "alignment": alignment}
        return {**{name: tf.where(errors == "", column, "") for name, column in columns.items()}, "error": errors}

    def _score(self, text: tf.Tensor, translation: tf.Tensor) -> _Outputs:
        source, source_errors = as_one_sentence(text, "text", self.source_tokenizer, self._config.max_source_length)
        target, target_errors = as_one_sentence(
            translation, "translation", self.target_tokenizer, self._config.max_output_length
        )
        errors = first_error(source_errors, target_errors)
        log_probs = self._pipeline.link(source, target, errors == "").log_probs
        return {"log_prob": log_probs, "tokens": tf.where(errors == "", part_lengths(target) + 1, 0), "error": errors}

    def _beam_search(self, n_best: int = 1) -> Search:
        return lambda document, wanted: self._pipeline.beam(document.parts, wanted, tf.constant(n_best))

    def _best(self, searched: Searched) -> _Outputs:
        document, found, is_steered = searched
        written = self._pipeline.write(document, found.tokens_of(), is_steered)
        log_probs = tf.where(is_steered, written.links.log_probs, found.log_probs[:, 0])
        log_prob, count = (
            tf.math.unsorted_segment_sum(field, document.part_rows, tf.size(document.errors))
            for field in (log_probs, tf.cast(found.lengths[:, 0] + 1, tf.float32))
        )
        return {
            "translation": written.translation,
            "confidence": tf.where(document.errors == "", tf.exp(tf.math.divide_no_nan(log_prob, count)), 0.0),
            "error": document.errors,
        }


def temperature_errors(temperature: tf.Tensor) -> tf.Tensor:
    return tf.where(temperature >= 0, "", "the temperature must be a number, at least 0")  # NaN is not


def as_one_sentence(text: tf.Tensor, name: str, tokenizer: Tokenizer, most: int) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """Its tokens, without those of spans, and each row's error."""
    errors = size_errors(text, name)
    text = valid_text(tf.where(errors == "", text, ""))
    if tokenizer.has_prefixes:
        prefixes, text, errors = take_prefixes(text, errors, tokenizer)
    masked = mask(text)
    plain = rewrite(without_marks(masked.text), (f"[{BREAKS}]", " "), (f"^[{SPACES}]+|[{SPACES}]+$", ""))
    tokens = with_prefixes(tokenizer.encode(plain), prefixes) if tokenizer.has_prefixes else tokenizer.encode(plain)
    too_long = tf.where(part_lengths(tokens) > most, f"the {name} has over {most:,} tokens; send one sentence", "")
    return tokens, first_error(errors, masked.errors, too_long)
