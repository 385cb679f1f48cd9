"""Searching one group of sentences, under the rules that slots, the memory and the shortlist set."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.search.common import Hypotheses, Limits, Stepper
from nmt_tf.search.guard import Guarded
from nmt_tf.search.guide import Guided
from nmt_tf.search.one_language import InOneLanguage
from nmt_tf.search.repeats import Unrepeated
from nmt_tf.search.shortlist import Shortlisted

Search = Callable[[Stepper, tf.Tensor, Limits], Hypotheses]


class TokenRules(NamedTuple):
    """What a search must know of its vocabulary."""

    may_follow_term: np.ndarray  # for each token: it cannot continue a term's last word
    banned: Sequence[int] = ()  # tokens that are never written
    slot_tokens: range = range(0)  # tokens that a translation copies from its source
    spare_repeats: int = 0  # how much more than usual a translation may repeat itself
    foreign: Mapping[int, Sequence[int]] | None = None  # see `InOneLanguage`
    digits: np.ndarray | None = None  # for each token: `Group.bans_digits` rules it out


class Group(NamedTuple):
    """`Sources` for some sentences. Each text is [rows, time]: its tokens, the end token, and padding."""

    inputs: tf.Tensor
    longest: tf.Tensor  # [rows]: the most tokens of each translation
    tokens: tf.Tensor | None  # None if the model has no slots
    ordered_slots: tf.Tensor | None
    suggested: tf.Tensor | None
    bans_digits: tf.Tensor | None = None  # one flag for all the rows


def search_group(
    search: Search,
    model: Stepper,
    group: Group,
    rules: TokenRules,
    config: SearchConfig,
    steps: tf.Tensor | None = None,
) -> Hypotheses:
    """`steps` is as in `Limits`."""
    shortlisted = model if isinstance(model, Shortlisted) else None
    if rules.foreign:  # a multilingual model has no shortlist
        model = InOneLanguage(model, rules.foreign)
    if group.suggested is not None:
        model = Guided(model, shortlisted.in_own_ids(group.suggested) if shortlisted else group.suggested)
    if group.ordered_slots is not None:
        model = Guarded(model, group.tokens, group.ordered_slots, rules.spare_repeats, fixed_shapes=steps is not None)
    if config.stop_loops:
        source = group.inputs if group.tokens is None else group.tokens
        model = Unrepeated(model, source, fixed_shapes=steps is not None)
    banned = () if shortlisted else rules.banned  # which no shortlist has
    limits = Limits(group.longest, config.min_output_length, banned, steps)
    if rules.digits is not None and group.bans_digits is not None:
        digits = tf.gather(rules.digits, shortlisted.tokens) if shortlisted else rules.digits
        limits = limits._replace(also_banned=group.bans_digits & digits)
    found = search(model, group.inputs, limits)
    return shortlisted.in_the_models_ids(found) if shortlisted else found
