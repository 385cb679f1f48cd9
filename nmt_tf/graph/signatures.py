"""A translator's signatures. Each one reads, decodes, writes and checks."""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.graph.attempts import Attempts, Choice
from nmt_tf.graph.portions import Outputs, Signature, in_portions
from nmt_tf.graph.reading import Reading
from nmt_tf.graph.stages import TextStages, Translated
from nmt_tf.runs.exports import COMPILING
from nmt_tf.search.decoder import Decoder, Sources
from nmt_tf.search.groups import Found
from nmt_tf.search.links import Links
from nmt_tf.tensors import row_lengths, traced
from nmt_tf.text.alignment import align_words
from nmt_tf.text.document import Document
from nmt_tf.text.ops import first_filled
from nmt_tf.text.recall import matches_used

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
        functions["with_exact_glossary"] = functions["with_glossary"]
        if steps.stages.has_glossary_modes:
            functions["with_exact_glossary"] = in_portions(steps.with_exact_glossary, [TEXT, glossary])
        if steps.stages.reader.policy.has_slots:  # no other model was trained to read a match
            pair = (tf.TensorSpec([None], tf.string, name) for name in ("match_source", "match_target"))
            functions["with_match"] = in_portions(steps.with_match, [TEXT, glossary, *pair])
        if compiled := steps.decoder.compiled:

            def compile_shapes(text: tf.Tensor) -> Outputs:
                functions["serving_default"].get_concrete_function()
                return {"shapes": tf.fill(tf.shape(text), compiled.compile_all()), "error": tf.fill(tf.shape(text), "")}

            functions[COMPILING] = tf.function(compile_shapes, input_signature=[TEXT], autograph=False)
        return functions


class _Steps:
    """What each signature does with one portion of a request. It is no `tf.Module`, so its traces are not saved."""

    def __init__(self, stages: TextStages, decoder: Decoder, config: SearchConfig) -> None:
        self.stages, self.decoder, self.config, self._attempts = stages, decoder, config, Attempts(stages, decoder)

    def best(self, text: tf.Tensor) -> Outputs:
        reading = self.stages.read(text)
        return self._translate(reading, self._choose_best(reading))

    def greedy(self, text: tf.Tensor) -> Outputs:
        reading = self.stages.read(text)
        choice = self._attempts.choose(reading, lambda sources, wanted, *_: self.decoder.greedy(sources, wanted), 1)
        return self._translate(reading, choice)

    def with_glossary(self, text: tf.Tensor, glossary: tf.Tensor) -> Outputs:
        reading = self.stages.read(text, glossary=glossary)
        return self._translate(reading, self._choose_best(reading))

    def with_exact_glossary(self, text: tf.Tensor, glossary: tf.Tensor) -> Outputs:
        reading = self.stages.read(text, glossary=glossary, forces_terms=True)
        return self._translate(reading, self._choose_best(reading))

    def with_match(
        self, text: tf.Tensor, glossary: tf.Tensor, match_source: tf.Tensor, match_target: tf.Tensor
    ) -> Outputs:
        reading = self.stages.read(text, glossary=glossary, offer=self.stages.read_offer(match_source, match_target))
        return self._translate(reading, self._choose_best(reading))

    def sample(self, text: tf.Tensor, seed: tf.Tensor, temperature: tf.Tensor) -> Outputs:
        reading = self.stages.read(text, errors=temperature_errors(temperature))

        def search(sources: Sources, wanted: tf.Tensor, _: tf.Tensor, parts: tf.Tensor) -> Found:
            rows = tf.gather(reading.document.part_rows, parts)
            seeds, heats = (tf.gather(own, rows) for own in (seed, tf.minimum(temperature, HOTTEST)))
            return self.decoder.sample(sources, wanted, seeds, heats)

        outputs = self._translate(reading, self._attempts.choose(reading, search, 1))
        return {name: column for name, column in outputs.items() if name != "confidence"}

    def alternatives(self, text: tf.Tensor) -> Outputs:
        n, reading = self.config.n_best, self.stages.read(text)

        def search(sources: Sources, wanted: tf.Tensor, width: tf.Tensor, _: tf.Tensor) -> Found:
            return self.decoder.beam(sources, wanted, width)

        def write(rank: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            linked = self._write(reading, choice.candidates.tokens_of(rank), tf.zeros_like(reading.has_terms))
            written = linked.translated.written
            return tf.where(reading.errors == "", written.translation, ""), written.was_completed

        choice = self._attempts.choose(reading, search, self.config.beam_size, n)
        translations, were_completed = tf.map_fn(
            write, tf.range(n), fn_output_signature=(tf.string, tf.bool), parallel_iterations=1
        )
        scores = choice.candidates.scores(self.config.length_penalty)
        outputs = self._checked(reading, choice, translations[0], were_completed[0])
        return {
            "translations": tf.reshape(tf.transpose(translations), [-1, n]),
            "scores": tf.math.unsorted_segment_mean(scores, reading.document.part_rows, tf.size(text)),
            **{name: column for name, column in outputs.items() if name not in ("translation", "confidence")},
        }

    def align(self, text: tf.Tensor) -> Outputs:
        reading = self.stages.read(text)
        choice = self._choose_best(reading)
        linked = self._write(reading, choice.candidates.tokens_of(), tf.ones_like(reading.has_terms))
        written, targets = linked.translated
        alignment = align_words(reading.document, targets, written, self.stages.tokenizers)
        if not self.decoder.attends:
            lack = tf.fill(tf.shape(text), "this model has no attention, and so no alignment")
            reading = reading._replace(errors=first_filled(reading.errors, lack))
        choice = _unsteered(choice, reading, linked)
        outputs = self._checked(reading, choice, written.translation, written.was_completed)
        del outputs["confidence"]
        return outputs | {"alignment": tf.where(reading.errors == "", alignment, "")}

    def score(self, text: tf.Tensor, translation: tf.Tensor) -> Outputs:
        sources, targets, errors = self.stages.read_pair(text, translation)
        log_probs = self._links(sources, errors == "", targets).log_probs
        return {"log_prob": log_probs, "tokens": tf.where(errors == "", row_lengths(targets) + 1, 0), "error": errors}

    @traced
    def _choose_best(self, reading: Reading) -> Choice:
        def search(sources: Sources, wanted: tf.Tensor, width: tf.Tensor, _: tf.Tensor) -> Found:
            return self.decoder.best(sources, wanted, width)

        return self._attempts.choose(reading, search, self.config.beam_size)

    def _translate(self, reading: Reading, choice: Choice) -> Outputs:
        linked = self._write(reading, choice.candidates.tokens_of(), reading.has_terms)
        written = linked.translated.written
        choice = _unsteered(choice, reading, linked)
        return self._checked(reading, choice, written.translation, written.was_completed)

    def _write(self, reading: Reading, found: tf.RaggedTensor, needs_links: tf.Tensor) -> _Linked:
        """`needs_links` has a flag for each part. Those with marks to place get links anyway."""
        return self._traced_write(reading.document, reading.ready, found, needs_links)

    @traced
    def _traced_write(
        self, document: Document, ready: tf.Tensor, found: tf.RaggedTensor, needs_links: tf.Tensor
    ) -> _Linked:
        completed, sources = self.stages.complete(document, found), Sources(document.parts, document.parts)
        links = self._links(sources, completed.needs_links | needs_links, completed.tokens)
        return _Linked(self.stages.write(document, ready, completed, links), links.log_probs)

    def _links(self, sources: Sources, wanted: tf.Tensor, targets: tf.RaggedTensor) -> Links:
        of_parts, of_tokens = (tf.zeros_like(each, tf.float32) for each in (wanted, targets.values))
        none = Links(of_parts, tf.zeros_like(targets.values)[:, None], of_tokens[:, None], of_tokens)
        return tf.cond(tf.reduce_any(wanted), lambda: self.decoder.link(sources, wanted, targets), lambda: none)

    def _checked(self, reading: Reading, choice: Choice, translation: tf.Tensor, was_completed: tf.Tensor) -> Outputs:
        """The outputs of `serving_default`."""
        is_good, document, confidence = reading.errors == "", reading.document, _confidence(reading, choice)
        match, pairs = matches_used(reading.exact, reading.recalled, document, choice.has_match)
        warnings = self.stages.check(
            reading.text,
            translation,
            confidence,
            was_completed,
            match,
            choice.faults,
            document.part_rows,
        )
        texts = {"translation": translation, "match_source": pairs[:, 0], "match_target": pairs[:, 1]}
        return {name: tf.where(is_good, column, "") for name, column in (texts | {"warnings": warnings}).items()} | {
            "confidence": confidence,
            "match": tf.where(is_good, match, 0.0),
            "error": reading.errors,
        }


def _unsteered(choice: Choice, reading: Reading, linked: _Linked) -> Choice:
    """The search with terms gives steered probabilities, so those parts get the model's own."""
    return choice._replace(log_probs=tf.where(reading.has_terms, linked.log_probs, choice.log_probs))


def _confidence(reading: Reading, choice: Choice) -> tf.Tensor:
    log_prob, count = (
        tf.math.unsorted_segment_sum(field, reading.document.part_rows, tf.size(reading.errors))
        for field in (choice.log_probs, tf.cast(choice.candidates.lengths[:, 0] + 1, tf.float32))
    )
    return tf.where(reading.errors == "", tf.exp(tf.math.divide_no_nan(log_prob, count)), 0.0)


def temperature_errors(temperature: tf.Tensor) -> tf.Tensor:
    return tf.where(temperature >= 0, "", "the temperature must be a number, at least 0")  # NaN is not
