"""Searching for the translations of a document's parts."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.beam import beam_search
from nmt_tf.search.common import Hypotheses, Limits, Stepper
from nmt_tf.search.constrained import NO_TOKEN, Terms, constrained_search
from nmt_tf.search.groups import Found, search_in_groups
from nmt_tf.search.guard import Guarded
from nmt_tf.search.guide import Guided
from nmt_tf.search.sampling import greedy_search, sample
from nmt_tf.search.shortlist import Shortlisted
from nmt_tf.text.document import part_lengths
from nmt_tf.text.reader import Reader
from nmt_tf.text.tokenizer import with_end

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

    def __init__(self, model: TranslationModel, reader: Reader, config: SearchConfig, lexicon: Lexicon | None) -> None:
        self._model, self._reader, self._config, self._lexicon = model, reader, config, lexicon

    def beam(self, sources: Sources, wanted: tf.Tensor, n_best: tf.Tensor) -> Found:
        beams, penalty = self._config.beam_size, self._config.length_penalty

        def search(model: Stepper, source: tf.Tensor, limits: Limits, _: tf.Tensor) -> Hypotheses:
            return beam_search(model, source, limits, beams, penalty, n_best)

        return self._in_groups(search, sources, wanted, beams, n_best, lexicon=self._lexicon)

    def greedy(self, sources: Sources, wanted: tf.Tensor) -> Found:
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
        config, ids, lengths = self._config, self._model.ids, part_lengths(sources.parts)
        longest = tf.cast(tf.cast(lengths, tf.float32) * config.max_length_ratio, tf.int32) + _EXTRA_OUTPUT_TOKENS
        longest = tf.clip_by_value(longest + room, config.min_output_length, config.max_output_length)

        def search_group(members: tf.Tensor) -> Hypotheses:
            source = with_end(tf.gather(sources.inputs, members), ids)
            shortlisted = Shortlisted(self._model, lexicon, source) if lexicon else None
            model: Stepper = shortlisted or self._model
            if sources.suggested is not None:
                suggested = with_end(tf.gather(sources.suggested, members), ids)
                model = Guided(model, shortlisted.in_own_ids(suggested) if shortlisted else suggested)
            if sources.ordered_slots is not None:
                own = with_end(tf.gather(sources.parts, members), ids), tf.gather(sources.ordered_slots, members)
                model = Guarded(model, *own, self._reader.spare_repeats)
            banned = () if lexicon else self._reader.banned_tokens  # which no shortlist has
            found = search(
                model, source, Limits(tf.gather(longest, members), config.min_output_length, banned), members
            )
            return shortlisted.in_the_models_ids(found) if shortlisted else found

        return search_in_groups(search_group, tf.where(wanted, lengths, 0), Limits(longest), beams, n_best)


def hash_rows(tokens: tf.Tensor, pad: int) -> tf.Tensor:
    """A number for each row of [batch, time] that padding does not change."""
    spelled = tf.where(tokens == pad, "", tf.strings.as_string(tokens) + " ")
    return tf.strings.to_hash_bucket_fast(tf.strings.reduce_join(spelled, 1), 2**62)
