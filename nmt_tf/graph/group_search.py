"""Searching one group of sentences, under the rules that the text policy, the memory and the shortlist set."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.search.common import Hypotheses, Limits, Stepper
from nmt_tf.search.guard import Guarded
from nmt_tf.search.guide import Guided
from nmt_tf.search.repeats import Unrepeated
from nmt_tf.search.shortlist import Shortlisted
from nmt_tf.text.reader import Reader

Search = Callable[[Stepper, tf.Tensor, Limits], Hypotheses]


class Group(NamedTuple):
    """`Sources` for some parts. Each text is [rows, time]: its tokens, the end token, and padding."""

    inputs: tf.Tensor
    longest: tf.Tensor  # [rows]: the most tokens of each translation
    parts: tf.Tensor | None  # None if the policy has no slots
    ordered_slots: tf.Tensor | None
    suggested: tf.Tensor | None


def search_group(
    search: Search, model: Stepper, group: Group, reader: Reader, config: SearchConfig, steps: tf.Tensor | None = None
) -> Hypotheses:
    """`steps` is as in `Limits`."""
    shortlisted = model if isinstance(model, Shortlisted) else None
    if group.suggested is not None:
        model = Guided(model, shortlisted.in_own_ids(group.suggested) if shortlisted else group.suggested)
    if group.ordered_slots is not None:
        model = Guarded(model, group.parts, group.ordered_slots, reader.spare_repeats, fixed_shapes=steps is not None)
    if config.stop_loops:
        source = group.inputs if group.parts is None else group.parts
        model = Unrepeated(model, source, fixed_shapes=steps is not None)
    banned = () if shortlisted else reader.banned_tokens  # which no shortlist has
    found = search(model, group.inputs, Limits(group.longest, config.min_output_length, banned, steps))
    return shortlisted.in_the_models_ids(found) if shortlisted else found
