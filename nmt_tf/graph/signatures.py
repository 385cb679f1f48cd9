"""A translator's signatures. Each one reads, decodes, writes and checks."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.graph.portions import Outputs, Signature, in_portions
from nmt_tf.graph.stages import Reading, TextStages, Translated
from nmt_tf.runs.exports import COMPILING
from nmt_tf.search.common import IMPOSSIBLE
from nmt_tf.search.decoder import Decoder, Sources
from nmt_tf.search.groups import Found, together
from nmt_tf.search.top_k import take
from nmt_tf.tensors import row_lengths, traced
from nmt_tf.text.alignment import align_words
from nmt_tf.text.document import Document
from nmt_tf.text.ops import first_error

HOTTEST = 100.0
TEXT = tf.TensorSpec([None], tf.string, "text")
SEED = tf.TensorSpec([None], tf.int64, "seed")
TEMPERATURE = tf.TensorSpec([None], tf.float32, "temperature")


class _Linked(NamedTuple):
    translated: Translated
    log_probs: tf.Tensor  # [parts]: the model's own, for the parts that were linked


class TranslationModule(tf.Module):
    def __init__(self, stages: TextStages, decoder: Decoder, config: SearchConfig) -> None:
        super().__init__()
        # A graph session cannot initialise a tracked Keras model, so only variables and tables are attributes.
        self.model_variables, self.tables = decoder.variables, stages.tables
        self._steps = _Steps(stages, decoder, config)

    def signature_functions(self) -> dict[str, Signature]:
        """Each is traced when first used."""
        steps = self._steps
        translation, glossary = (tf.TensorSpec([None], tf.string, name) for name in ("translation", "glossary"))
        functions = {
            "serving_default": in_portions(steps.best, [TEXT]),
            "greedy": in_portions(steps.greedy, [TEXT]),
            "alternatives": in_portions(steps.alternatives, [TEXT]),
            "sample": in_portions(steps.sample, [TEXT, SEED, TEMPERATURE]),
            "score": in_portions(steps.score, [TEXT, translation]),
            "align": in_portions(steps.align, [TEXT]),
            "with_glossary": in_portions(steps.with_glossary, [TEXT, glossary]),
        }
        if steps.config.beam_size == 1:
            functions["greedy"] = functions["serving_default"]
        if compiled := steps.decoder.compiled:

            def compile_shapes(text: tf.Tensor) -> Outputs:
                functions["serving_default"].get_concrete_function()
                return {"shapes": tf.fill(tf.shape(text), compiled.compile_all()), "error": tf.fill(tf.shape(text), "")}

            functions[COMPILING] = tf.function(compile_shapes, input_signature=[TEXT], autograph=False)
        return functions


class _Steps:
    """What each signature does with one portion of a request. It is no `tf.Module`, so its traces are not saved."""

    def __init__(self, stages: TextStages, decoder: Decoder, config: SearchConfig) -> None:
        self.stages, self.decoder, self.config = stages, decoder, config

    def best(self, text: tf.Tensor) -> Outputs:
        return self._translate(text, self.stages.read(text), self.decoder.best)

    def greedy(self, text: tf.Tensor) -> Outputs:
        return self._translate(text, self.stages.read(text), self.decoder.greedy)

    def with_glossary(self, text: tf.Tensor, glossary: tf.Tensor) -> Outputs:
        return self._translate(text, self.stages.read(text, glossary=glossary), self.decoder.best)

    def sample(self, text: tf.Tensor, seed: tf.Tensor, temperature: tf.Tensor) -> Outputs:
        reading = self.stages.read(text, errors=temperature_errors(temperature))
        seeds, heats = (tf.gather(own, reading.document.part_rows) for own in (seed, tf.minimum(temperature, HOTTEST)))
        outputs = self._translate(
            text, reading, lambda sources, wanted: self.decoder.sample(sources, wanted, seeds, heats)
        )
        return {name: column for name, column in outputs.items() if name != "confidence"}

    def alternatives(self, text: tf.Tensor) -> Outputs:
        n, reading = self.config.n_best, self.stages.read(text)
        found = self._decode(reading, lambda sources, wanted: self.decoder.beam(sources, wanted, tf.constant(n)), n)
        last = tf.maximum(tf.math.count_nonzero(found.log_probs > IMPOSSIBLE, 1, dtype=tf.int32) - 1, 0)
        ranks = tf.minimum(tf.range(n), last[:, None])

        def write(own_ranks: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            linked = self._write(reading, found.tokens_of(own_ranks), tf.zeros_like(reading.has_terms))
            written = linked.translated.written
            return tf.where(reading.errors == "", written.translation, ""), written.was_completed

        translations, were_completed = tf.map_fn(
            write, tf.transpose(ranks), fn_output_signature=(tf.string, tf.bool), parallel_iterations=1
        )
        scores = take(found.scores(self.config.length_penalty), ranks)
        confidence = _confidence(reading, found, found.log_probs[:, 0])
        return {
            "translations": tf.reshape(tf.transpose(translations), [-1, n]),
            "scores": tf.math.unsorted_segment_mean(scores, reading.document.part_rows, tf.size(text)),
            **self._check(text, reading, translations[0], confidence, were_completed[0]),
        }

    def align(self, text: tf.Tensor) -> Outputs:
        reading = self.stages.read(text)
        found = self._decode(reading, self.decoder.best)
        (written, targets), log_probs = self._write(reading, found.tokens_of(), tf.ones_like(reading.has_terms))
        alignment = align_words(reading.document, targets, written, self.stages.tokenizers)
        confidence = _confidence(reading, found, log_probs)
        if not self.decoder.attends:
            lack = tf.fill(tf.shape(text), "this model has no attention, and so no alignment")
            reading = reading._replace(errors=first_error(reading.errors, lack))
        return {
            "translation": tf.where(reading.errors == "", written.translation, ""),
            "alignment": tf.where(reading.errors == "", alignment, ""),
            **self._check(text, reading, written.translation, confidence, written.was_completed),
        }

    def score(self, text: tf.Tensor, translation: tf.Tensor) -> Outputs:
        sources, targets, errors = self.stages.read_pair(text, translation)
        log_probs = self.decoder.link(sources, errors == "", targets).log_probs
        return {"log_prob": log_probs, "tokens": tf.where(errors == "", row_lengths(targets) + 1, 0), "error": errors}

    def _translate(self, text: tf.Tensor, reading: Reading, search: Callable[[Sources, tf.Tensor], Found]) -> Outputs:
        found = self._decode(reading, search)
        # The search with terms gives steered probabilities, so those parts are scored again.
        (written, _), log_probs = self._write(reading, found.tokens_of(), reading.has_terms)
        confidence = _confidence(reading, found, tf.where(reading.has_terms, log_probs, found.log_probs[:, 0]))
        return {
            "translation": tf.where(reading.errors == "", written.translation, ""),
            "confidence": confidence,
            **self._check(text, reading, written.translation, confidence, written.was_completed),
        }

    def _decode(self, reading: Reading, search: Callable[[Sources, tf.Tensor], Found], n_best: int = 1) -> Found:
        """Each part's hypotheses: from the memory, from the search with terms, or else from `search`."""
        found = [search(reading.sources, reading.needs_search)]
        if self.stages.reuses_sentences:
            found.append(reading.reused(n_best))
        if reading.terms is not None:
            found.append(
                self.decoder.with_terms(reading.sources, reading.has_terms, reading.terms, tf.constant(n_best))
            )
        return together(found)

    def _write(self, reading: Reading, found: tf.RaggedTensor, needs_links: tf.Tensor) -> _Linked:
        """`needs_links` has a flag for each part. Those with marks to place get links anyway."""
        return self._traced_write(reading.document, reading.sources, reading.ready, found, needs_links)

    @traced
    def _traced_write(
        self, document: Document, sources: Sources, ready: tf.Tensor, found: tf.RaggedTensor, needs_links: tf.Tensor
    ) -> _Linked:
        completed = self.stages.complete(document, found)
        links = self.decoder.link(sources, completed.needs_links | needs_links, completed.tokens)
        return _Linked(self.stages.write(document, ready, completed, links), links.log_probs)

    def _check(
        self, text: tf.Tensor, reading: Reading, translation: tf.Tensor, confidence: tf.Tensor, was_completed: tf.Tensor
    ) -> Outputs:
        """The outputs that every signature which translates has."""
        is_good, match = reading.errors == "", reading.recalled.match
        warnings = self.stages.check(tf.where(is_good, text, ""), translation, confidence, was_completed, match)
        return {
            "match": tf.where(is_good, match, 0.0),
            "warnings": tf.where(is_good, warnings, ""),
            "error": reading.errors,
        }


def _confidence(reading: Reading, found: Found, log_probs: tf.Tensor) -> tf.Tensor:
    """Each row's confidence, from the log-probability of each part."""
    log_prob, count = (
        tf.math.unsorted_segment_sum(field, reading.document.part_rows, tf.size(reading.errors))
        for field in (log_probs, tf.cast(found.lengths[:, 0] + 1, tf.float32))
    )
    return tf.where(reading.errors == "", tf.exp(tf.math.divide_no_nan(log_prob, count)), 0.0)


def temperature_errors(temperature: tf.Tensor) -> tf.Tensor:
    return tf.where(temperature >= 0, "", "the temperature must be a number, at least 0")  # NaN is not
