"""Giving a new model the weights of the model that it is fine-tuned from."""

import numpy as np

from nmt_tf.models.base import TranslationModel
from nmt_tf.text import slots
from nmt_tf.text.adapting import old_tokens
from nmt_tf.text.vocabulary import Vocabulary

_NOISE = 0.3  # times the table's deviation, so that an added token differs from the old token that it starts as


def transfer_weights(
    old: TranslationModel, old_vocabulary: Vocabulary, new: TranslationModel, vocabulary: Vocabulary, seed: int
) -> None:
    sides = {id(weight): side for side, weight in new.token_weights() if new.ids.added != old.ids.added}
    rng = np.random.default_rng(seed)
    for theirs, ours in zip(old.weights, new.weights, strict=True):
        value = theirs.numpy()
        if id(ours) in sides:
            sources, mean = old_tokens(old_vocabulary, vocabulary, sides[id(ours)]), value.mean(0)
            value = np.stack([value[tokens].mean(0) if tokens else mean for tokens in sources])
            if value.ndim == 2:
                added = value[slots.FIRST_TOKEN : new.ids.added]
                added += rng.normal(0, _NOISE * value.std(), added.shape)
        ours.assign(value)
