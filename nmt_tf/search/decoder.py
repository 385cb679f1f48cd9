"""The decoder: token ids in; hypotheses, scores and links out. It knows nothing of text."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.data.lexicon import Lexicon
from nmt_tf.search.beam import beam_search
from nmt_tf.search.common import Hypotheses, Limits, Stepper
from nmt_tf.search.compiled import MOST_SENTENCES, TIMES, CompiledSearch
from nmt_tf.search.constrained import NO_TOKEN, Terms, constrained_search
from nmt_tf.search.groups import Found, Grouping, search_in_groups, together
from nmt_tf.search.hosted import HostedNetwork, Network
from nmt_tf.search.links import Links, link
from nmt_tf.search.rules import Group, TokenRules, search_group
from nmt_tf.search.sampling import greedy_search, hash_rows, sample
from nmt_tf.search.shortlist import Shortlist, Shortlisted
from nmt_tf.tensors import row_lengths, traced
from nmt_tf.vocabulary.tokenizer import with_end

_EXTRA_OUTPUT_TOKENS = 10
_FEWEST_CONSTRAINED_BEAMS = 8  # they are shared among the banks

# It takes a model, a group's input, its limits, and the numbers of its sentences.
_Search = Callable[[Stepper, tf.Tensor, Limits, tf.Tensor], Hypotheses]


class Sources(NamedTuple):
    """What a search is given. Each field has a row for each sentence."""

    tokens: tf.RaggedTensor
    inputs: tf.RaggedTensor  # what the model reads: those tokens with any terms among them, and then any match
    ordered_slots: tf.Tensor | None = None  # see `Guarded`; None if the model has no slots
    suggested: tf.RaggedTensor | None = None  # the translation of each match; None if there is no memory
    bans_digits: tf.Tensor | None = None  # one flag for all the sentences; see `TokenRules.digits`


class Decoder:
    """Each method takes `wanted`, a flag for each sentence. The results of the other sentences are 0."""

    def __init__(
        self,
        model: Network,
        config: SearchConfig,
        rules: TokenRules,
        lexicon: Lexicon | None = None,
        xla: bool = False,
    ) -> None:
        """With a `lexicon`, greedy and beam search use a shortlist. With `xla`, `best` is compiled."""
        self._model, self._config, self._rules = model, config, rules
        self.attends = model.config.attends  # without attention, links only follow the diagonal
        self.variables = [variable.value for variable in model.weights]
        # A host runs a whole graph on each core. Its weights are packed already, so small groups cost it little.
        self._grouping = Grouping(lanes=1, hypotheses=64) if isinstance(model, HostedNetwork) else Grouping()
        self._shortlist = Shortlist(model, lexicon, rules.banned, bool(rules.slot_tokens)) if lexicon else None
        self.variables += self._shortlist.variables if self._shortlist else []
        self.common_tokens = self._shortlist.common if self._shortlist else None
        self.compiled: CompiledSearch | None = None
        if xla:
            beam = functools.partial(beam_search, beams=config.beam_size, length_penalty=config.length_penalty)
            search = beam if config.beam_size > 1 else greedy_search
            self.compiled = CompiledSearch(search, model, rules, config, self._shortlist)
            self.variables += self.compiled.variables

    def best(self, sources: Sources, wanted: tf.Tensor, n_best: tf.Tensor) -> Found:
        """The translations of the configured search. `n_best` is at most its beam size."""
        search = self._compiled_best if self.compiled else self._plain_best
        return search(sources, wanted, n_best)

    @traced
    def greedy(self, sources: Sources, wanted: tf.Tensor) -> Found:
        def search(model: Stepper, source: tf.Tensor, limits: Limits, _: tf.Tensor) -> Hypotheses:
            return greedy_search(model, source, limits)

        return self._in_groups(search, sources, wanted, shortlist=self._shortlist)

    @traced
    def beam(self, sources: Sources, wanted: tf.Tensor, n_best: tf.Tensor) -> Found:
        beams, penalty = self._config.beam_size, self._config.length_penalty

        def search(model: Stepper, source: tf.Tensor, limits: Limits, _: tf.Tensor) -> Hypotheses:
            return beam_search(model, source, limits, beams, penalty, n_best)

        return self._in_groups(search, sources, wanted, beams, n_best, shortlist=self._shortlist)

    def sample(self, sources: Sources, wanted: tf.Tensor, seeds: tf.Tensor, temperatures: tf.Tensor) -> Found:
        """Each sentence has a seed and a temperature."""
        config = self._config

        def search(model: Stepper, source: tf.Tensor, limits: Limits, members: tf.Tensor) -> Hypotheses:
            # With the source in the seed, sentences that share a seed do not share their luck.
            pairs = tf.stack([tf.gather(seeds, members), hash_rows(source, model.ids.pad)], 1)
            return sample(model, source, limits, pairs, tf.gather(temperatures, members), config.top_k, config.top_p)

        return self._in_groups(search, sources, wanted)

    @traced
    def with_terms(self, sources: Sources, wanted: tf.Tensor, terms: Terms, n_best: tf.Tensor) -> Found:
        """Translations that hold `terms`, whose fields are ragged here. Their tokens hold roles."""
        beams, penalty = max(2 * self._config.beam_size, _FEWEST_CONSTRAINED_BEAMS), self._config.length_penalty

        def search(model: Stepper, source: tf.Tensor, limits: Limits, members: tf.Tensor) -> Hypotheses:
            own = Terms(*(tf.gather(field, members).to_tensor(NO_TOKEN) for field in terms))
            return constrained_search(model, source, own, limits, self._rules.may_follow_term, beams, penalty, n_best)

        return self._in_groups(search, sources, wanted, beams, n_best, room=row_lengths(terms.tokens.merge_dims(1, 2)))

    def link(self, sources: Sources, wanted: tf.Tensor, targets: tf.RaggedTensor) -> Links:
        """How likely each given translation is, and which source tokens each of its tokens comes from.

        The model is shown the sources alone, without terms or a match.
        """
        return self._link(sources.tokens, targets, wanted)

    @traced
    def _link(self, sources: tf.RaggedTensor, targets: tf.RaggedTensor, wanted: tf.Tensor) -> Links:
        return link(self._model, sources, targets, wanted, self._rules.slot_tokens)

    def _plain_best(self, sources: Sources, wanted: tf.Tensor, n_best: tf.Tensor) -> Found:
        if self._config.beam_size > 1:
            return self.beam(sources, wanted, n_best)
        return self.greedy(sources, wanted)

    @traced
    def _compiled_best(self, sources: Sources, wanted: tf.Tensor, n_best: tf.Tensor) -> Found:
        """What fits no compiled shape, or outlasts its steps, takes the plain graph."""
        compiled, longest, lengths = self.compiled, self._longest(sources), row_lengths(sources.inputs)
        assert compiled
        if sources.suggested is not None:
            lengths = tf.maximum(lengths, row_lengths(sources.suggested))
        wanted &= row_lengths(sources.tokens) > 0
        is_small = (tf.math.count_nonzero(wanted, dtype=tf.int32) <= MOST_SENTENCES) & (n_best == 1)
        if sources.bans_digits is not None:
            is_small &= ~sources.bans_digits
        found = search_in_groups(
            lambda members: compiled(self._group(sources, longest, members)._replace(bans_digits=None)),
            tf.where(wanted & is_small & (lengths < TIMES[-1]), lengths, 0),
            Limits(longest),
            self._config.beam_size,
            n_best,
            singly=True,
        )
        is_left = wanted & (found.lengths[:, 0] == 0)
        return tf.cond(
            tf.reduce_any(is_left), lambda: together([found, self._plain_best(sources, is_left, n_best)]), lambda: found
        )

    def _in_groups(
        self,
        search: _Search,
        sources: Sources,
        wanted: tf.Tensor,
        beams: int = 1,
        n_best: tf.Tensor | int = 1,
        room: tf.Tensor | int = 0,
        shortlist: Shortlist | None = None,
    ) -> Found:
        """`room` is how many further tokens each translation may have."""
        longest, lengths = self._longest(sources, room), tf.where(wanted, row_lengths(sources.tokens), 0)

        def search_members(members: tf.Tensor) -> Hypotheses:
            group = self._group(sources, longest, members)
            model = Shortlisted(shortlist, group.inputs) if shortlist else self._model

            def search_these(stepper: Stepper, source: tf.Tensor, limits: Limits) -> Hypotheses:
                return search(stepper, source, limits, members)

            return search_group(search_these, model, group, self._rules, self._config)

        return search_in_groups(search_members, lengths, Limits(longest), beams, n_best, grouping=self._grouping)

    def _longest(self, sources: Sources, room: tf.Tensor | int = 0) -> tf.Tensor:
        config, lengths = self._config, tf.cast(row_lengths(sources.tokens), tf.float32)
        longest = tf.cast(lengths * config.max_length_ratio, tf.int32) + _EXTRA_OUTPUT_TOKENS
        return tf.clip_by_value(longest + room, config.min_output_length, config.max_output_length)

    def _group(self, sources: Sources, longest: tf.Tensor, members: tf.Tensor) -> Group:
        def padded(tokens: tf.RaggedTensor | None) -> tf.Tensor | None:
            return None if tokens is None else with_end(tf.gather(tokens, members), self._model.ids)

        has_slots = sources.ordered_slots is not None
        return Group(
            inputs=padded(sources.inputs),
            longest=tf.gather(longest, members),
            tokens=padded(sources.tokens) if has_slots else None,
            ordered_slots=tf.gather(sources.ordered_slots, members) if has_slots else None,
            suggested=padded(sources.suggested),
            bans_digits=sources.bans_digits,
        )
