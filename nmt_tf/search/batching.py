"""What becomes of a search's sentences once they are done: they leave the batch, or under XLA they idle in it."""

from typing import Any

import tensorflow as tf

from nmt_tf.layers.attention import with_room
from nmt_tf.search.common import Hypotheses, Limits, Stepper, gather_rows, keep_rows


class Shrinking:
    """The loop holds only the sentences that are not done. `live` has their rows in the batch."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def all_live(self) -> tf.Tensor:
        return tf.range(tf.size(self._limits.longest))

    def initial_state(self, model: Stepper, encoded: Any, beams: int) -> Any:
        return model.initial_state(encoded, beams)

    def goes_on(self, live: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
        return tf.size(live) > 0

    def of_live(self, structure: Any, live: tf.Tensor) -> Any:
        """From a structure that has a row for each sentence of the batch, one with a row for each in the loop."""
        return gather_rows(structure, live)

    def updated(self, results: Hypotheses, live: tf.Tensor, new: Hypotheses) -> Hypotheses:
        """The reverse of `of_live`."""
        fields = zip(results, new, strict=True)
        return Hypotheses(*(tf.tensor_scatter_nd_update(old, live[:, None], own) for old, own in fields))

    def without(self, is_done: tf.Tensor, live: tf.Tensor, structure: Any) -> tuple[tf.Tensor, Any]:
        """`live` and a structure with a row for each sentence in the loop, as the next step has them."""
        return keep_rows((live, structure), tf.cast(tf.where(~is_done)[:, 0], tf.int32), tf.size(is_done))

    def final(self, results: Hypotheses, live: tf.Tensor) -> Hypotheses:
        return results


class Fixed(Shrinking):
    """The loop holds all the sentences. `live` has a flag for each, and the others' results stay as they are."""

    def all_live(self) -> tf.Tensor:
        return tf.ones_like(self._limits.longest, tf.bool)

    def initial_state(self, model: Stepper, encoded: Any, beams: int) -> Any:
        return with_room(model.initial_state(encoded, beams), self._limits.steps)

    def goes_on(self, live: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
        return tf.reduce_any(live) & (position < self._limits.steps)

    def of_live(self, structure: Any, live: tf.Tensor) -> Any:
        return structure

    def updated(self, results: Hypotheses, live: tf.Tensor, new: Hypotheses) -> Hypotheses:
        flags = live[:, None, None], live[:, None], live[:, None]
        return Hypotheses(*map(tf.where, flags, new, results))

    def without(self, is_done: tf.Tensor, live: tf.Tensor, structure: Any) -> tuple[tf.Tensor, Any]:
        return live & ~is_done, structure

    def final(self, results: Hypotheses, live: tf.Tensor) -> Hypotheses:
        return results._replace(lengths=tf.where(live[:, None], 0, results.lengths))


def batching_for(limits: Limits) -> Shrinking:
    return Shrinking(limits) if limits.steps is None else Fixed(limits)


def written(history: tf.Tensor, position: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    """`history`, [live, n, time], with `tokens`, [live, n], at `position`."""
    return tf.where(tf.range(tf.shape(history)[2]) == position, tokens[:, :, None], history)
