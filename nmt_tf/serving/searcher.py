"""Searching for the translations of a document's parts."""

from collections.abc import Callable

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.models.base import TranslationModel
from nmt_tf.search.beam import beam_search
from nmt_tf.search.common import Hypotheses, Limits, Stepper
from nmt_tf.search.constrained import NO_TOKEN, Terms, constrained_search
from nmt_tf.search.groups import search_in_groups
from nmt_tf.search.sampling import greedy_search, sample
from nmt_tf.search.shortlist import Shortlisted
from nmt_tf.text.document import part_lengths
from nmt_tf.text.tokenizer import Tokenizer, with_end

_EXTRA_OUTPUT_TOKENS = 10
_FEWEST_CONSTRAINED_BEAMS = 8  # they are shared among the banks

_Search = Callable[[tf.Tensor, Limits, tf.Tensor], Hypotheses]  # of a group's source, limits, and parts' numbers


class Searcher:
    """Each search takes parts as [parts, (tokens)], and a flag for each. Its results are 0 for those not `wanted`."""

    def __init__(
        self, model: TranslationModel, target_tokenizer: Tokenizer, config: SearchConfig, lexicon: Lexicon | None
    ) -> None:
        self._model, self._target_tokenizer, self._config, self._lexicon = model, target_tokenizer, config, lexicon

    def beam(self, parts: tf.RaggedTensor, wanted: tf.Tensor, n_best: tf.Tensor) -> Hypotheses:
        beams, penalty = self._config.beam_size, self._config.length_penalty

        def search(model: Stepper, source: tf.Tensor, limits: Limits) -> Hypotheses:
            return beam_search(model, source, limits, beams, penalty, n_best)

        return self._in_groups(self._shortlisted(search), parts, wanted, beams, n_best)

    def greedy(self, parts: tf.RaggedTensor, wanted: tf.Tensor) -> Hypotheses:
        return self._in_groups(self._shortlisted(greedy_search), parts, wanted)

    def sample(self, parts: tf.RaggedTensor, wanted: tf.Tensor, seeds: tf.Tensor, heat: tf.Tensor) -> Hypotheses:
        """Each part has a seed and a temperature."""
        model, config = self._model, self._config

        def search(source: tf.Tensor, limits: Limits, members: tf.Tensor) -> Hypotheses:
            # With the source in the seed, sentences that share a seed do not share their luck.
            pairs = tf.stack([tf.gather(seeds, members), hash_rows(source, model.ids.pad)], 1)
            return sample(model, source, limits, pairs, tf.gather(heat, members), config.top_k, config.top_p)

        return self._in_groups(search, parts, wanted)

    def constrained(
        self, parts: tf.RaggedTensor, wanted: tf.Tensor, terms: Terms, room: tf.Tensor, n_best: tf.Tensor
    ) -> Hypotheses:
        """The fields of `terms` are ragged here, and `room` is how many tokens each part's terms have."""
        beams, penalty = max(2 * self._config.beam_size, _FEWEST_CONSTRAINED_BEAMS), self._config.length_penalty
        may_follow = self._target_tokenizer.leaves_word

        def search(source: tf.Tensor, limits: Limits, members: tf.Tensor) -> Hypotheses:
            own = Terms(*(tf.gather(field, members).to_tensor(NO_TOKEN) for field in terms))
            return constrained_search(self._model, source, own, limits, may_follow, beams, penalty, n_best)

        return self._in_groups(search, parts, wanted, beams, n_best, room)

    def _shortlisted(self, search: Callable[[Stepper, tf.Tensor, Limits], Hypotheses]) -> _Search:
        def search_group(source: tf.Tensor, limits: Limits, _: tf.Tensor) -> Hypotheses:
            if self._lexicon is None:
                return search(self._model, source, limits)
            model = Shortlisted(self._model, self._lexicon, source)
            return model.in_the_models_ids(search(model, source, limits))

        return search_group

    def _in_groups(
        self,
        search: _Search,
        parts: tf.RaggedTensor,
        wanted: tf.Tensor,
        beams: int = 1,
        n_best: tf.Tensor | int = 1,
        room: tf.Tensor | int = 0,
    ) -> Hypotheses:
        config, source, lengths = self._config, with_end(parts, self._model.ids), part_lengths(parts)
        longest = tf.cast(tf.cast(lengths, tf.float32) * config.max_length_ratio, tf.int32) + _EXTRA_OUTPUT_TOKENS
        longest = tf.clip_by_value(longest + room, config.min_output_length, config.max_output_length)

        def search_group(members: tf.Tensor) -> Hypotheses:
            time = tf.reduce_max(tf.gather(lengths, members)) + 1
            limits = Limits(tf.gather(longest, members), config.min_output_length)
            return search(tf.gather(source, members)[:, :time], limits, members)

        return search_in_groups(search_group, tf.where(wanted, lengths, 0), Limits(longest), beams, n_best)


def hash_rows(tokens: tf.Tensor, pad: int) -> tf.Tensor:
    """A number for each row of [batch, time] that padding does not change."""
    spelled = tf.where(tokens == pad, "", tf.strings.as_string(tokens) + " ")
    return tf.strings.to_hash_bucket_fast(tf.strings.reduce_join(spelled, 1), 2**62)
