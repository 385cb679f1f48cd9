"""Translating each sentence until its translation passes the checks. Nearly all pass at the first attempt.

1. The sentence as it was read, with its terms and its match from the memory.
2. With the match hidden from the model, but its wording still favoured by the search.
3. Without the match, and of all the beam's hypotheses the best that has the fewest faults.
4. With slots for its numbers and a ban on digits, if a number was lost or invented.
5. Clause by clause, if content was lost.

The attempt with the least faults wins. They are turns of one loop, so that the graph holds the search only once.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.graph.reading import Reading
from nmt_tf.graph.stages import Pieces, TextStages
from nmt_tf.search.candidates import Candidates
from nmt_tf.search.common import IMPOSSIBLE, while_true
from nmt_tf.search.constrained import Terms
from nmt_tf.search.decoder import Decoder, Sources
from nmt_tf.search.groups import Found, together
from nmt_tf.tensors import counts_of, nothing, row_lengths, traced, value_rows
from nmt_tf.text.checks import Fault
from nmt_tf.text.tables import is_among, keys_in_rows

_AS_READ, _WITH_THE_WORDING, _WITHOUT_THE_MATCH, _WITH_NUMBER_SLOTS, _IN_CLAUSES = range(5)
_STALE_TOKEN = 2.0  # by how much a token's log-probability may be higher under the match's source
_UNEXPLAINED_TOKEN = -8.0  # a log-probability
_ROUNDING = 0.01  # or a tie, as when both sources read alike, would be decided by the batch
_GRAVE, _UNUSABLE = int(Fault.NEGATION_LOST), 2**30  # as faults

# It takes the sources, which of them are wanted, how many hypotheses, and the part that each source comes from.
Search = Callable[[Sources, tf.Tensor, tf.Tensor, tf.Tensor], Found]


class Choice(NamedTuple):
    """The best attempt for each part."""

    candidates: Candidates
    log_probs: tf.Tensor  # of its first candidate, without the help of a match
    faults: tf.Tensor
    has_match: tf.Tensor  # the memory's match went into it


class _Loop(NamedTuple):
    attempt: tf.Tensor
    is_open: tf.Tensor  # [parts]
    best: Choice


class Attempts:
    def __init__(self, stages: TextStages, decoder: Decoder) -> None:
        self._stages, self._decoder = stages, decoder

    def choose(self, reading: Reading, search: Search, beams: int, n_best: int = 1) -> Choice:
        """`search` keeps `beams` hypotheses. The choice has `n_best` candidates for each part."""
        is_open, has_match = reading.needs_search | reading.has_terms, reading.has_match

        def attempt(loop: _Loop) -> _Loop:
            is_first, is_aided = loop.attempt == _AS_READ, loop.attempt < _WITHOUT_THE_MATCH
            is_new = is_first | tf.where(is_aided, reading.has_wording, has_match | (beams > 1))
            faults, wanted = tf.where(loop.is_open, loop.best.faults, 0), loop.is_open & is_new
            ways = [
                lambda: self._stages.as_read(reading, wanted, shows_match=is_first, favours_wording=is_aided),
                lambda: self._stages.with_number_slots(reading, faults),
                lambda: self._stages.in_clauses(reading, faults),
            ]
            pieces = tf.switch_case(tf.maximum(loop.attempt - _WITHOUT_THE_MATCH, 0), ways)

            def tried() -> Choice:
                width = tf.where(is_aided, n_best, max(n_best, beams))
                found = Candidates.of(self._search(reading, search, pieces, width))
                found = found.joined(pieces.parts, tf.size(is_open))
                new = self._judged(reading, pieces, found, tf.where(is_aided, 1, width), n_best)
                if reading.recalled is not None:
                    new = self._without_stale(reading, new, pieces.is_tried & has_match & is_aided)
                new = tf.cond(loop.attempt == _WITH_NUMBER_SLOTS, lambda: self._completed(new, pieces), lambda: new)
                return _where(pieces.is_tried & (is_first | (new.faults < loop.best.faults)), new, loop.best)

            best = tf.cond(tf.reduce_any(pieces.is_tried), tried, lambda: loop.best)
            return _Loop(loop.attempt + 1, is_open & (best.faults != 0), best)

        last = _IN_CLAUSES if self._stages.tries_again else _AS_READ
        start = _Loop(tf.constant(_AS_READ), is_open, _from_the_memory(reading, n_best))
        return while_true(lambda loop: (loop.attempt <= last) & tf.reduce_any(loop.is_open), attempt, start).best

    def _search(self, reading: Reading, search: Search, pieces: Pieces, width: tf.Tensor) -> Found:
        """A part with terms to force takes the search with terms instead."""
        wanted, has_terms = (tf.gather(flags, pieces.parts) for flags in (pieces.is_tried, reading.has_terms))
        if (forced := reading.forced) is None:
            return search(pieces.sources, wanted, width, pieces.parts)
        is_free, is_forced = wanted & ~has_terms, wanted & has_terms

        def with_terms() -> Found:
            terms = Terms(*(tf.gather(field, pieces.parts) for field in forced))
            return self._decoder.with_terms(pieces.sources, is_forced, terms, width)

        zeros = tf.zeros([tf.size(wanted), width], tf.int32)
        none = Found(zeros[:0], tf.zeros_like(pieces.parts), zeros, tf.cast(zeros, tf.float32))
        free = tf.cond(
            tf.reduce_any(is_free), lambda: search(pieces.sources, is_free, width, pieces.parts), lambda: none
        )
        return together([free, tf.cond(tf.reduce_any(is_forced), with_terms, lambda: none)])

    def _judged(self, reading: Reading, pieces: Pieces, found: Candidates, among: tf.Tensor, n_best: int) -> Choice:
        """Of each part's first `among` candidates, the first with the least faults.

        The other `n_best` are those after it, unless they have a grave fault that it lacks.
        """
        width, longest = tf.shape(found.lengths)[1], self._stages.config.max_output_length
        faults = self._stages.faults(pieces, reading.shown_terms, found.rows(), width)
        faults = tf.where((found.log_probs > IMPOSSIBLE) & (found.lengths <= longest), faults, _UNUSABLE + faults)
        least, first = tf.reduce_min(faults[:, :among], 1), tf.argmin(faults[:, :among], 1, tf.int32)
        allowed = tf.maximum(least, _GRAVE - 1 if self._stages.tries_again else _UNUSABLE - 1)
        is_kept = (tf.range(width) >= first[:, None]) & (faults <= allowed[:, None])
        chosen = found.among(is_kept, n_best)
        return Choice(chosen, chosen.log_probs[:, 0], least, tf.zeros_like(pieces.is_tried))

    def _completed(self, choice: Choice, pieces: Pieces) -> Choice:
        """Only this attempt knows of the slots for numbers, so it must add those that the search left out."""
        found = choice.candidates
        sources = tf.gather(pieces.sources.tokens, tf.range(tf.size(found.lengths)) // tf.shape(found.lengths)[1])
        rows = self._stages.with_all_slots(sources, found.rows())
        lengths = tf.reshape(row_lengths(rows), tf.shape(found.lengths))
        return choice._replace(candidates=Candidates(rows.values, lengths, found.log_probs))

    def _without_stale(self, reading: Reading, choice: Choice, wanted: tf.Tensor) -> Choice:
        """A match may lend its wording, but not its meaning."""
        recalled = reading.recalled
        assert recalled is not None
        tokens = self._stages.without_roles(choice.candidates.tokens_of())
        log_probs, is_stale = tf.cond(
            tf.reduce_any(wanted),
            lambda: self._compared(reading.unaided, recalled.old_sources, recalled.shown, tokens, wanted),
            lambda: (choice.log_probs, wanted),
        )
        faults = choice.faults + tf.where(wanted & is_stale, int(Fault.STALE), 0)
        return Choice(choice.candidates, tf.where(wanted, log_probs, choice.log_probs), faults, wanted)

    @traced
    def _compared(
        self,
        new: tf.RaggedTensor,
        old: tf.RaggedTensor,
        shown: tf.RaggedTensor,
        translations: tf.RaggedTensor,
        wanted: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Each translation's log-probability under the `new` source, and whether it is stale.

        It is if the `old` source explains it better, or one token much better; or if it has a token that neither the
        new source nor the `shown` match explains.
        """
        both, count = tf.concat([new, old], 0), tf.size(wanted)
        twice = tf.gather(translations, tf.tile(tf.range(count), [2]))
        links = self._decoder.link(Sources(both, both), tf.tile(wanted, [2]), twice)
        (ours, theirs), (our_tokens, their_tokens) = tf.split(links.log_probs, 2), tf.split(links.token_log_probs, 2)
        own_keys, lent_keys = (
            keys_in_rows(tf.strings.as_string(side.values), value_rows(side)) for side in (translations, shown)
        )
        is_stale = their_tokens - our_tokens > _STALE_TOKEN
        is_stale |= (our_tokens < _UNEXPLAINED_TOKEN) & ~is_among(own_keys, lent_keys)
        return ours, (theirs > ours + _ROUNDING) | (counts_of(is_stale, value_rows(translations), count) > 0)


def _from_the_memory(reading: Reading, n_best: int) -> Choice:
    """The translations that the memory holds, each with probability 1. The other parts have none yet."""
    zeros, recalled = tf.zeros_like(reading.needs_search, tf.int32), reading.recalled
    log_probs = tf.cast(zeros, tf.float32)
    if recalled is None:
        lengths = tf.zeros([tf.size(zeros), n_best], tf.int32)
        return Choice(Candidates(nothing(), lengths, tf.cast(lengths, tf.float32)), log_probs, zeros, zeros > 0)
    candidates = Candidates(recalled.reused.values, row_lengths(recalled.reused)[:, None], log_probs[:, None])
    return Choice(candidates.among(zeros[:, None] == 0, n_best), log_probs, zeros, recalled.is_reused)


def _where(flags: tf.Tensor, one: Choice, other: Choice) -> Choice:
    others = (tf.where(flags, own, theirs) for own, theirs in zip(one[1:], other[1:], strict=True))
    return Choice(one.candidates.where(flags, other.candidates), *others)
