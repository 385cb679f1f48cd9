"""A second pass over finished translations: how likely they are, and which source tokens each token comes from."""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.search.forced import force
from nmt_tf.search.hosted import Network
from nmt_tf.tensors import divide_up, row_lengths, starts, true_places
from nmt_tf.vocabulary.tokenizer import with_end

_LINKS = 3  # kept for each target token, so that memory stays linear
_GROUP = 32
# The least that a source token's total attention counts as, or a token that was hardly read would win every link.
_LEAST_SHARE = 0.2


class Links(NamedTuple):
    log_probs: tf.Tensor  # [sentences], with the end token
    sources: tf.Tensor  # [target tokens, _LINKS]: places within the source sentence, strongest first
    weights: tf.Tensor  # [target tokens, _LINKS], which sum to 1
    token_log_probs: tf.Tensor  # [target tokens]


def link(
    model: Network,
    sources: tf.RaggedTensor,
    targets: tf.RaggedTensor,
    wanted: tf.Tensor,
    slot_tokens: range = range(0),
) -> Links:
    """Link the `wanted` sentences; the others get zeros."""
    source_lengths, target_lengths = row_lengths(sources), row_lengths(targets)
    first_tokens, order = starts(target_lengths), true_places(wanted)
    order = tf.gather(order, tf.argsort(tf.gather(target_lengths, order), stable=True))

    def add_group(number: tf.Tensor, links: Links) -> tuple[tf.Tensor, Links]:
        members = order[number * _GROUP : (number + 1) * _GROUP]
        source, target = (with_end(tf.gather(side, members), model.ids) for side in (sources, targets))
        source_length, target_length = (tf.gather(side, members)[:, None] for side in (source_lengths, target_lengths))
        forced, places = force(model, source, target, for_links=True), tf.range(tf.shape(target)[1])
        if model.config.attends:
            attention = forced.attention[:, :-1]
        else:
            attention = _in_proportion(source_length, target_length, tf.shape(source)[1])
        if slot_tokens:
            attention = _with_slots_paired(attention, source, target[:, :-1], slot_tokens)
        attention = tf.pad(_balanced(attention, source_length, target_length), [[0, 0], [0, 0], [0, _LINKS]])
        is_token = tf.where(places[:-1] < target_length)
        weights, linked = tf.math.top_k(tf.gather_nd(attention, is_token), _LINKS)
        tokens = tf.gather_nd(tf.gather(first_tokens, members)[:, None] + places[:-1], is_token)
        updates = Links(
            tf.reduce_sum(tf.where(places <= target_length, forced.log_probs, 0.0), 1),
            linked,
            tf.math.divide_no_nan(weights, tf.reduce_sum(weights, 1, keepdims=True)),
            tf.gather_nd(forced.log_probs, is_token),
        )
        fields = zip(links, (members, tokens, tokens, tokens), updates, strict=True)
        return number + 1, Links(*(tf.tensor_scatter_nd_update(old, rows[:, None], new) for old, rows, new in fields))

    shape = [tf.size(targets.values), _LINKS]
    empty = Links(
        tf.zeros_like(target_lengths, tf.float32), tf.zeros(shape, tf.int32), tf.zeros(shape), tf.zeros(shape[:1])
    )
    groups = divide_up(tf.size(order), _GROUP)
    return tf.while_loop(lambda number, _: number < groups, add_group, (0, empty), parallel_iterations=1)[1]


def _with_slots_paired(attention: tf.Tensor, source: tf.Tensor, target: tf.Tensor, slot_tokens: range) -> tf.Tensor:
    """A slot comes from the same slot of the source, wherever the model looked, and no other token does."""
    in_source, in_target = ((slot_tokens.start <= side) & (side < slot_tokens.stop) for side in (source, target))
    are_equal = tf.cast(target[:, :, None] == source[:, None], attention.dtype)
    return tf.where(in_target[:, :, None] | in_source[:, None], are_equal, attention)


def _balanced(attention: tf.Tensor, source_length: tf.Tensor, target_length: tf.Tensor) -> tf.Tensor:
    """Drop the attention to the end token, and weaken any source token that the whole translation attends to."""
    _, targets, sources = tf.unstack(tf.shape(attention))
    is_pair = (tf.range(targets) < target_length)[:, :, None] & (tf.range(sources) < source_length)[:, None]
    attention = tf.where(is_pair, attention + 1e-9, 0.0)
    attention = tf.math.divide_no_nan(attention, tf.reduce_sum(attention, 2, keepdims=True))
    return attention / (tf.reduce_sum(attention, 1, keepdims=True) + _LEAST_SHARE)


def _in_proportion(source_length: tf.Tensor, target_length: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    """For a model without attention: links along the diagonal. The lengths are [sentences, 1]."""
    places = (2 * tf.range(tf.reduce_max(target_length)) + 1) * source_length // tf.maximum(2 * target_length, 1)
    return tf.one_hot(places, width)
