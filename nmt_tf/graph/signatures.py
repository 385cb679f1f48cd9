"""Tokeniser, model and search as one module. Validation, the command line and the export all run this."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.export.warmup import COMPILING
from nmt_tf.graph.alignment import align_words
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.graph.pipeline import Pipeline, SearchResult
from nmt_tf.graph.portions import in_portions
from nmt_tf.graph.review import warnings_about
from nmt_tf.graph.searcher import Sources
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.common import IMPOSSIBLE
from nmt_tf.search.groups import Found
from nmt_tf.search.guard import GUARDED
from nmt_tf.search.top_k import take
from nmt_tf.text.document import Document, part_lengths
from nmt_tf.text.ops import first_error, valid_text
from nmt_tf.text.reader import Reader
from nmt_tf.text.slots import FIRST_TOKEN
from nmt_tf.vocabulary.subwords import Vocabulary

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
            lexicon = _for_reader(lexicon, self.reader, model.ids.pad)
            self.candidates = tf.Variable(lexicon.candidates, trainable=False)
            lexicon = lexicon._replace(candidates=self.candidates)
        self.memory = vocabulary.policy.memory(built_in.memory, config.protect) if built_in.memory else None
        self._pipeline = Pipeline(model, self.reader, config, built_in.terms, lexicon, self.memory, built_in.xla)
        if compiled := self._pipeline.searcher.compiled:
            self.compiled_variables = compiled.variables
        self._warnings = tf.function(warnings_about, autograph=False)
        self._config = config

    def signature_functions(self) -> dict[str, Any]:
        """Each is traced when first used."""
        text, translation, glossary = (tf.TensorSpec([None], tf.string, n) for n in ("text", "translation", "glossary"))
        seed = tf.TensorSpec([None], tf.int64, "seed")
        temperature = tf.TensorSpec([None], tf.float32, "temperature")
        signatures: dict[str, tuple[Callable[..., _Outputs], list[tf.TensorSpec]]] = {
            "serving_default": (self._default, [text]),
            "greedy": (self._greedy, [text]),
            "alternatives": (self._alternatives, [text]),
            "sample": (self._sample, [text, seed, temperature]),
            "score": (self._score, [text, translation]),
            "align": (self._align, [text]),
            "with_glossary": (self._with_glossary, [text, glossary]),
        }
        functions = {name: in_portions(method, inputs) for name, (method, inputs) in signatures.items()}
        if self._config.beam_size == 1:
            functions["greedy"] = functions["serving_default"]
        if compiled := self._pipeline.searcher.compiled:

            def compile_shapes(text: tf.Tensor) -> _Outputs:
                functions["serving_default"].get_concrete_function()
                return {"shapes": tf.fill(tf.shape(text), compiled.compile_all()), "error": tf.fill(tf.shape(text), "")}

            functions[COMPILING] = tf.function(compile_shapes, input_signature=[text], autograph=False)
        return functions

    def _default(self, text: tf.Tensor) -> _Outputs:
        return self._best(text, self._pipeline.translate(text, self._own_search))

    def _greedy(self, text: tf.Tensor) -> _Outputs:
        greedy = self._pipeline.searcher.greedy
        return self._best(text, self._pipeline.translate(text, lambda _, sources, wanted: greedy(sources, wanted)))

    def _with_glossary(self, text: tf.Tensor, glossary: tf.Tensor) -> _Outputs:
        return self._best(text, self._pipeline.translate(text, self._own_search, glossary=glossary))

    def _sample(self, text: tf.Tensor, seed: tf.Tensor, temperature: tf.Tensor) -> _Outputs:
        def search(document: Document, sources: Sources, wanted: tf.Tensor) -> Found:
            own = (tf.gather(column, document.part_rows) for column in (seed, tf.minimum(temperature, HOTTEST)))
            return self._pipeline.searcher.sample(sources, wanted, *own)

        outputs = self._best(text, self._pipeline.translate(text, search, errors=temperature_errors(temperature)))
        return {name: column for name, column in outputs.items() if name != "confidence"}

    def _alternatives(self, text: tf.Tensor) -> _Outputs:
        n, beam = self._config.n_best, self._pipeline.searcher.beam
        searched = self._pipeline.translate(text, lambda _, *given: beam(*given, tf.constant(n)), n_best=n)
        document, found, is_steered, ready, _ = searched
        last = tf.maximum(tf.math.count_nonzero(found.log_probs > IMPOSSIBLE, 1, dtype=tf.int32) - 1, 0)
        ranks = tf.minimum(tf.range(n), last[:, None])

        def write(own_ranks: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            written = self._pipeline.write(document, found.tokens_of(own_ranks), tf.zeros_like(is_steered), ready)
            return written.translation, written.was_completed

        types = tf.string, tf.bool
        translations, were_completed = tf.map_fn(
            write, tf.transpose(ranks), fn_output_signature=types, parallel_iterations=1
        )
        scores = take(found.scores(self._config.length_penalty), ranks)
        confidence = _confidence(searched, found.log_probs[:, 0])
        return {
            "translations": tf.reshape(tf.transpose(translations), [-1, n]),
            "scores": tf.math.unsorted_segment_mean(scores, document.part_rows, tf.size(text)),
            **self._reviewed(text, searched, translations[0], confidence, were_completed[0]),
        }

    def _align(self, text: tf.Tensor) -> _Outputs:
        searched = self._pipeline.translate(text, self._own_search)
        document = searched.document
        written = self._pipeline.write(
            document, searched.found.tokens_of(), tf.ones_like(searched.is_steered), searched.ready
        )
        alignment = align_words(document, written.document, written.links, self._pipeline.tokenizers)
        lack = "" if self._pipeline.model.config.attends else "this model has no attention, and so no alignment"
        errors = first_error(document.errors, tf.fill(tf.shape(text), lack))
        confidence = _confidence(searched, written.links.log_probs)
        searched = searched._replace(document=document._replace(errors=errors))
        columns = {"translation": written.translation, "alignment": alignment}
        return {
            **{name: tf.where(errors == "", column, "") for name, column in columns.items()},
            **self._reviewed(text, searched, written.translation, confidence, written.was_completed),
        }

    def _score(self, text: tf.Tensor, translation: tf.Tensor) -> _Outputs:
        source, target, errors = self.reader.pair(text, translation)
        log_probs = self._pipeline.link(source, part_lengths(source), target, errors == "").log_probs
        return {"log_prob": log_probs, "tokens": tf.where(errors == "", part_lengths(target) + 1, 0), "error": errors}

    def _own_search(self, _: Document, sources: Sources, wanted: tf.Tensor) -> Found:
        return self._pipeline.searcher.best(sources, wanted)

    def _best(self, text: tf.Tensor, searched: SearchResult) -> _Outputs:
        document, found, is_steered, ready, _ = searched
        written = self._pipeline.write(document, found.tokens_of(), is_steered, ready)
        confidence = _confidence(searched, tf.where(is_steered, written.links.log_probs, found.log_probs[:, 0]))
        review = self._reviewed(text, searched, written.translation, confidence, written.was_completed)
        return {"translation": written.translation, "confidence": confidence, **review}

    def _reviewed(
        self,
        text: tf.Tensor,
        searched: SearchResult,
        translation: tf.Tensor,
        confidence: tf.Tensor,
        was_completed: tf.Tensor,
    ) -> _Outputs:
        """The outputs that every signature which translates has."""
        errors = searched.document.errors
        source = self.reader.without_prefix(valid_text(tf.where(errors == "", text, "")))
        warnings = self._warnings(source, translation, confidence, was_completed, searched.match)
        return {
            "match": tf.where(errors == "", searched.match, 0.0),
            "warnings": tf.where(errors == "", warnings, ""),
            "error": errors,
        }


def _for_reader(lexicon: Lexicon, reader: Reader, pad: int) -> Lexicon:
    """Without the tokens that are never written. The guarded ones come first, so a shortlist keeps their numbers."""
    if not reader.banned_tokens:
        return lexicon
    candidates, frequent = (np.where(np.isin(tokens, reader.banned_tokens), pad, tokens) for tokens in lexicon)
    guarded = np.arange(FIRST_TOKEN, GUARDED if reader.slot_tokens else 0, dtype=np.int32)
    return Lexicon(candidates, np.concatenate([guarded, frequent]))


def _confidence(searched: SearchResult, log_probs: tf.Tensor) -> tf.Tensor:
    """Each row's confidence, from the log-probability of each part."""
    document = searched.document
    log_prob, count = (
        tf.math.unsorted_segment_sum(field, document.part_rows, tf.size(document.errors))
        for field in (log_probs, tf.cast(searched.found.lengths[:, 0] + 1, tf.float32))
    )
    return tf.where(document.errors == "", tf.exp(tf.math.divide_no_nan(log_prob, count)), 0.0)


def temperature_errors(temperature: tf.Tensor) -> tf.Tensor:
    return tf.where(temperature >= 0, "", "the temperature must be a number, at least 0")  # NaN is not
