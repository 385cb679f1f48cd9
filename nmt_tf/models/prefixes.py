"""The tokens that tell a pretrained model its task, such as "translate English to French:" or a language's token.

A model puts them in front of its inputs by itself, so that training, the searches and analysis need not know of them.
"""

from collections.abc import Sequence

from keras import ops

from nmt_tf.config.data import TokenIds
from nmt_tf.layers.linear import Tensor


def behind(prefix: Sequence[int], tokens: Tensor) -> Tensor:
    """`tokens`, [batch, time], with `prefix` in front of each row."""
    for token in reversed(prefix):
        tokens = ops.pad(tokens, [(0, 0), (1, 0)], constant_values=token)
    return tokens


def source_attention(layers: list[Tensor], ids: TokenIds) -> tuple[Tensor, list[Tensor]]:
    """A step's attention to the source without its prefix: as one [batch, beams, source] tensor, and for each layer.

    Each of `layers` is [batch, heads, beams, prefix + source]. The upper half aligns words better than the last layer.
    """

    def on_source(weights: Tensor) -> Tensor:
        if not ids.source_prefix:
            return weights
        weights = weights[..., len(ids.source_prefix) :]
        return ops.divide_no_nan(weights, ops.sum(weights, axis=-1, keepdims=True))

    return on_source(ops.mean(ops.concatenate(layers[len(layers) // 2 :], 1), axis=1)), list(map(on_source, layers))
