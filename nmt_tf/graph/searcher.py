"""Searching for the translations of a document's parts."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.graph.compiled_search import MOST_SENTENCES, TIMES, CompiledSearch
from nmt_tf.graph.group_search import Group, search_group
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.beam import beam_search
from nmt_tf.search.common import Hypotheses, Limits, Stepper
from nmt_tf.search.constrained import NO_TOKEN, Terms, constrained_search
from nmt_tf.search.groups import Found, search_in_groups, together
from nmt_tf.search.sampling import greedy_search, sample
from nmt_tf.search.shortlist import Shortlisted
from nmt_tf.text.document import part_lengths
from nmt_tf.text.reader import Reader
from nmt_tf.vocabulary.tokenizer import with_end

_EXTRA_OUTPUT_TOKENS = 10
_FEWEST_CONSTRAINED_BEAMS = 8  # they are shared among the banks


class Sources(NamedTuple):
    """What a search is given. Each field has a row for each part of a document."""

    parts: tf.RaggedTensor
    inputs: tf.RaggedTensor  # the parts, each with its match from the memory if it has one
    ordered_slots: tf.Tensor | None  # see `Guarded`; None if the policy has no slots
    suggested: tf.RaggedTensor | None = None  # the translation of each part's match; None if there is no memory


# It takes a model, a group's input, its limits, and the numbers of its parts.
_Search = Callable[[Stepper, tf.Tensor, Limits, tf.Tensor], Hypotheses]


class Searcher:
    """Each search takes a flag for each part. Its results are 0 for those that are not `wanted`."""

    def __init__(
        self, model: TranslationModel, reader: Reader, config: SearchConfig, lexicon: Lexicon | None, xla: bool = False
    ) -> None:
        self._model, self._reader, self._config, self._lexicon = model, reader, config, lexicon
        self.beam, self.greedy, self.best = (
            tf.function(search, autograph=False) for search in (self._beam, self._greedy, self._best)
        )
        beam = functools.partial(beam_search, beams=config.beam_size, length_penalty=config.length_penalty)
        own = beam if config.beam_size > 1 else greedy_search
        self.compiled = CompiledSearch(own, model, reader, config, lexicon) if xla else None

    def _best(self, sources: Sources, wanted: tf.Tensor) -> Found:
        """The configured search, for one translation. What fits no compiled shape takes the plain graph."""

        def plain(wanted: tf.Tensor) -> Found:
            return (
                self.beam(sources, wanted, tf.constant(1))
                if self._config.beam_size > 1
                else self.greedy(sources, wanted)
            )

        if not (compiled := self.compiled):
            return plain(wanted)
        texts, longest = (
            [each for each in (sources.inputs, sources.suggested) if each is not None],
            self._longest(sources),
        )
        lengths = tf.reduce_max(list(map(part_lengths, texts)), 0)
        wanted &= part_lengths(sources.parts) > 0
        is_small = tf.math.count_nonzero(wanted, dtype=tf.int32) <= MOST_SENTENCES
        found = search_in_groups(
            lambda members: compiled(self._group(sources, longest, members)),
            tf.where(wanted & is_small & (lengths < TIMES[-1]), lengths, 0),
            Limits(longest),
            self._config.beam_size,
            singly=True,
        )
        is_left = wanted & (found.lengths[:, 0] == 0)
        return tf.cond(tf.reduce_any(is_left), lambda: together([found, plain(is_left)]), lambda: found)

    def _beam(self, sources: Sources, wanted: tf.Tensor, n_best: tf.Tensor) -> Found:
        beams, penalty = self._config.beam_size, self._config.length_penalty

        def search(model: Stepper, source: tf.Tensor, limits: Limits, _: tf.Tensor) -> Hypotheses:
            return beam_search(model, source, limits, beams, penalty, n_best)

        return self._in_groups(search, sources, wanted, beams, n_best, lexicon=self._lexicon)

    def _greedy(self, sources: Sources, wanted: tf.Tensor) -> Found:
        return self._in_groups(lambda *given: greedy_search(*given[:3]), sources, wanted, lexicon=self._lexicon)

    def sample(self, sources: Sources, wanted: tf.Tensor, seeds: tf.Tensor, heat: tf.Tensor) -> Found:
        """Each part has a seed and a temperature."""
        config = self._config

        def search(model: Stepper, source: tf.Tensor, limits: Limits, members: tf.Tensor) -> Hypotheses:
            # With the source in the seed, sentences that share a seed do not share their luck.
            pairs = tf.stack([tf.gather(seeds, members), hash_rows(source, model.ids.pad)], 1)
            return sample(model, source, limits, pairs, tf.gather(heat, members), config.top_k, config.top_p)

        return self._in_groups(search, sources, wanted)

    def constrained(
        self, sources: Sources, wanted: tf.Tensor, terms: Terms, room: tf.Tensor, n_best: tf.Tensor
    ) -> Found:
        """The fields of `terms` are ragged here, and `room` is how many tokens each part's terms have."""
        beams, penalty = max(2 * self._config.beam_size, _FEWEST_CONSTRAINED_BEAMS), self._config.length_penalty
        may_follow = self._reader.target_tokenizer.leaves_word

        def search(model: Stepper, source: tf.Tensor, limits: Limits, members: tf.Tensor) -> Hypotheses:
            own = Terms(*(tf.gather(field, members).to_tensor(NO_TOKEN) for field in terms))
            return constrained_search(model, source, own, limits, may_follow, beams, penalty, n_best)

        return self._in_groups(search, sources, wanted, beams, n_best, room)

    def _in_groups(
        self,
        search: _Search,
        sources: Sources,
        wanted: tf.Tensor,
        beams: int = 1,
        n_best: tf.Tensor | int = 1,
        room: tf.Tensor | int = 0,
        lexicon: Lexicon | None = None,
    ) -> Found:
        longest, lengths = self._longest(sources, room), tf.where(wanted, part_lengths(sources.parts), 0)

        def search_members(members: tf.Tensor) -> Hypotheses:
            group = self._group(sources, longest, members)
            model = Shortlisted(self._model, lexicon, group.inputs) if lexicon else self._model
            return search_group(
                lambda model, source, limits: search(model, source, limits, members),
                model,
                group,
                self._reader,
                self._config,
            )

        return search_in_groups(search_members, lengths, Limits(longest), beams, n_best)

    def _longest(self, sources: Sources, room: tf.Tensor | int = 0) -> tf.Tensor:
        config, lengths = self._config, tf.cast(part_lengths(sources.parts), tf.float32)
        longest = tf.cast(lengths * config.max_length_ratio, tf.int32) + _EXTRA_OUTPUT_TOKENS
        return tf.clip_by_value(longest + room, config.min_output_length, config.max_output_length)

    def _group(self, sources: Sources, longest: tf.Tensor, members: tf.Tensor) -> Group:
        def text(tokens: tf.RaggedTensor | None) -> tf.Tensor | None:
            return None if tokens is None else with_end(tf.gather(tokens, members), self._model.ids)

        has_slots = sources.ordered_slots is not None
        return Group(
            inputs=text(sources.inputs),
            longest=tf.gather(longest, members),
            parts=text(sources.parts) if has_slots else None,
            ordered_slots=tf.gather(sources.ordered_slots, members) if has_slots else None,
            suggested=text(sources.suggested),
        )


def hash_rows(tokens: tf.Tensor, pad: int) -> tf.Tensor:
    """A number for each row of [batch, time] that padding does not change."""
    spelled = tf.where(tokens == pad, "", tf.strings.as_string(tokens) + " ")
    return tf.strings.to_hash_bucket_fast(tf.strings.reduce_join(spelled, 1), 2**62)
