"""Tokeniser, model and search as one module. Validation, the command line and the export all run this."""

from typing import Any

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.common import IMPOSSIBLE, Hypotheses
from nmt_tf.search.top_k import take
from nmt_tf.serving.alignment import align_words
from nmt_tf.serving.built_in import BuiltIn
from nmt_tf.serving.pipeline import Pipeline, Search, SearchResult
from nmt_tf.text.document import Document, part_lengths
from nmt_tf.text.ops import first_error
from nmt_tf.text.vocabulary import Vocabulary

HOTTEST = 100.0

_Outputs = dict[str, tf.Tensor]


class TranslationModule(tf.Module):
    def __init__(
        self, model: TranslationModel, vocabulary: Vocabulary, config: SearchConfig, built_in: BuiltIn | None = None
    ) -> None:
        super().__init__()
        # A graph session cannot initialise a tracked Keras model, so only its variables are attributes.
        self.model_variables = [variable.value for variable in model.weights]
        self.reader, built_in = vocabulary.policy.reader(vocabulary, config), built_in or BuiltIn()
        if lexicon := built_in.lexicon:  # as a constant, it would be copied into every search
            self.candidates = tf.Variable(lexicon.candidates, trainable=False)
            lexicon = lexicon._replace(candidates=self.candidates)
        self._pipeline = Pipeline(model, self.reader, config, built_in.terms, lexicon)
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
        source, target, errors = self.reader.pair(text, translation)
        log_probs = self._pipeline.link(source, target, errors == "").log_probs
        return {"log_prob": log_probs, "tokens": tf.where(errors == "", part_lengths(target) + 1, 0), "error": errors}

    def _beam_search(self, n_best: int = 1) -> Search:
        return lambda document, wanted: self._pipeline.beam(document.parts, wanted, tf.constant(n_best))

    def _best(self, searched: SearchResult) -> _Outputs:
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
