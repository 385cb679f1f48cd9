"""A model that may write only what its source allows: each slot once and in its place, and no endless repetition.

A hypothesis carries one number, with a bit for each slot that it has written and for each pair of tags that it is
inside. Every rule then has one form: a token is allowed if the bits that it cares about have the values that it wants.
"""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from nmt_tf.models.base import Step
from nmt_tf.search.common import Stepper
from nmt_tf.search.repeats import without
from nmt_tf.vocabulary import slots

GUARDED = slots.FIRST_TOKEN + slots.COUNT + len(slots.GUARDED_SIGNS)  # the rules are about the ids below this
_END = slots.FIRST_TOKEN - 1
_WRITTEN = 1 << np.arange(slots.COUNT, dtype=np.int64)
_INSIDE = 1 << np.arange(slots.COUNT, slots.COUNT + slots.PAIRS, dtype=np.int64)
_NEVER = np.int64(-1)  # as the bits that a token wants
_OPENING, _CLOSING = slice(slots.FIRST_OPENING, slots.FIRST_CLOSING), slice(slots.FIRST_CLOSING, slots.COUNT)
_PERIODS = 8  # the longest repeated stretch that is noticed, in tokens
_WISH_TO_END = 0.05  # the share of the end token's probability that goes to each slot that could be written instead


class _Rules(NamedTuple):
    cared: tf.Tensor  # [batch, 1, guarded tokens]
    wanted: tf.Tensor
    longest_runs: tf.Tensor  # [batch, 1, periods]


class _State(NamedTuple):
    model: Any
    bits: tf.Tensor  # [rows, 1]
    latest: tf.Tensor  # [rows, periods]: its last tokens, the newest first
    runs: tf.Tensor  # [rows, periods]: how many tokens in a row have equalled the one that many places before


class Guarded:
    def __init__(
        self, model: Stepper, source: tf.Tensor, ordered: tf.Tensor, spare_repeats: int = 0, fixed_shapes: bool = False
    ) -> None:
        """`source` is [batch, time], without any match from the memory.

        `ordered` has, for each row, a bit for each slot that must come after the earlier such slots. A stretch may be
        written twice in a row, or as often as the source repeats one; and `spare_repeats` times more.
        """
        self._model, self.ids, self._fixed_shapes = model, model.ids, fixed_shapes
        runs = (_repeats_in(source, model.ids.pad) + 1 + spare_repeats)[:, None, None] * tf.range(1, _PERIODS + 1)
        self._rules = _Rules(*_slot_rules(source, ordered), runs)

    def encode(self, source: tf.Tensor) -> tuple[Any, _Rules]:
        return self._model.encode(source), self._rules

    def initial_state(self, encoded: tuple[Any, _Rules], beams: int) -> _State:
        rows = tf.shape(encoded[1].cared)[0] * beams
        nothing = tf.zeros([rows, _PERIODS], tf.int32)
        return _State(self._model.initial_state(encoded[0], beams), tf.zeros([rows, 1], tf.int64), nothing, nothing)

    def step(self, tokens: tf.Tensor, position: tf.Tensor, state: _State, encoded: tuple[Any, _Rules]) -> Step:
        step, rules, beams = self._model.step(tokens, position, state.model, encoded[0]), encoded[1], tokens.shape[1]
        newest = tf.reshape(tokens, [-1, 1])
        bits = tf.bitwise.bitwise_xor(state.bits, tf.gather(_changed_bits(), tf.minimum(newest, GUARDED)))
        runs = tf.where(state.latest == newest, state.runs + 1, 0)
        latest = tf.concat([newest, state.latest[:, :-1]], 1)
        is_allowed = tf.bitwise.bitwise_and(tf.reshape(bits, [-1, beams, 1]), rules.cared) == rules.wanted
        is_stuck = tf.reshape(runs, [-1, beams, _PERIODS]) >= rules.longest_runs

        def restrict(probs: tf.Tensor) -> tf.Tensor:
            """Zero the forbidden tokens. The rest are not rescaled, or a hypothesis would gain by wanting a bad one."""
            guarded = tf.where(tf.reshape(is_allowed, [-1, GUARDED]), tf.matmul(probs[:, :GUARDED], _sharing()), 0.0)
            restricted = tf.raw_ops.TensorStridedSliceUpdate(  # in place, as the next update is
                input=probs, begin=[0, 0], end=[0, GUARDED], strides=[1, 1], value=guarded, end_mask=1
            )
            is_barred = tf.reshape(is_stuck, [-1, _PERIODS])
            restricted = without(restricted, latest, is_barred, self.ids.pad, self._fixed_shapes)
            return tf.ensure_shape(restricted, probs.shape)

        return step._replace(state=_State(step.state, bits, latest, runs), restrict=restrict)


def _changed_bits() -> np.ndarray:
    """The bits that each token flips. The last entry stands for all the tokens that are not guarded."""
    changed = _WRITTEN | np.concatenate([np.zeros(slots.FIRST_OPENING, np.int64), _INSIDE, _INSIDE])
    return np.pad(changed, (slots.FIRST_TOKEN, len(slots.GUARDED_SIGNS) + 1))


def _sharing() -> np.ndarray:
    """Give the slots some of the end token's probability: a model that may not end yet should write a missing slot."""
    matrix = np.eye(GUARDED, dtype=np.float32)
    matrix[_END, slots.FIRST_TOKEN : slots.FIRST_TOKEN + slots.COUNT] = _WISH_TO_END
    return matrix


def _slot_rules(source: tf.Tensor, ordered: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A slot stays inside the same tags as in the source, and a pair closes when all that it holds is written."""

    def as_bits(flags: tf.Tensor, bits: np.ndarray) -> tf.Tensor:
        return tf.reduce_sum(tf.cast(flags, tf.int64) * bits, -1)

    is_at = source[:, :, None] == tf.range(slots.FIRST_TOKEN, GUARDED)
    is_present, has_sign = tf.split(tf.reduce_any(is_at, 1), [slots.COUNT, len(slots.GUARDED_SIGNS)], 1)
    places = tf.argmax(tf.cast(is_at[:, :, : slots.COUNT], tf.int32), 1)
    is_paired = is_present[:, _OPENING] & is_present[:, _CLOSING]
    is_inside = (places[:, None, _OPENING] < places[:, :, None]) & (places[:, :, None] <= places[:, None, _CLOSING])
    is_inside &= is_paired[:, None] & is_present[:, :, None]  # [batch, slots, pairs]; a closing tag is inside its pair

    is_ordered = is_present & (tf.bitwise.bitwise_and(ordered[:, None], _WRITTEN) != 0)
    holds_ordered = tf.reduce_any(is_inside & is_ordered[:, :, None], 1)  # such a pair must wait for its turn too
    is_ordered |= tf.pad(holds_ordered, [[0, 0], [slots.FIRST_OPENING, slots.PAIRS]])
    needs = is_ordered[:, :, None] & is_ordered[:, None]
    needs |= tf.pad(tf.transpose(is_inside, [0, 2, 1]), [[0, 0], [slots.FIRST_CLOSING, 0], [0, 0]])
    needed = as_bits(needs & (places[:, None] < places[:, :, None]), _WRITTEN)

    everything = as_bits(is_present, _WRITTEN)[:, None]
    cared = needed + _WRITTEN + as_bits(is_paired, _INSIDE)[:, None]
    wanted = tf.where(is_present, needed + as_bits(is_inside, _INSIDE), _NEVER)
    signs = tf.where(has_sign, np.int64(0), _NEVER)
    return (
        tf.pad(tf.concat([everything, cared], 1), [[0, 0], [_END, len(slots.GUARDED_SIGNS)]])[:, None],
        tf.pad(tf.concat([everything, wanted, signs], 1), [[0, 0], [_END, 0]])[:, None],
    )


def _repeats_in(source: tf.Tensor, pad: int) -> tf.Tensor:
    """For each row, about how often it repeats one stretch."""
    periods = tf.range(1, _PERIODS + 1)
    later = tf.gather(tf.pad(source, [[0, 0], [0, _PERIODS]]), tf.range(tf.shape(source)[1])[:, None] + periods, axis=1)
    is_same = (source[:, :, None] == later) & (source != pad)[:, :, None]
    return tf.reduce_max(tf.reduce_sum(tf.cast(is_same, tf.int32), 1) // periods, 1)
