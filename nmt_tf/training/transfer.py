"""Giving a new model the weights of the model that it is fine-tuned or distilled from."""

import re
from collections.abc import Sequence

import numpy as np

from nmt_tf.models.base import TranslationModel
from nmt_tf.pretrained.adapting import FIRST_CHARACTER, old_tokens
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.subwords import Vocabulary

# An added token must differ from the old token that it starts as. The noise is a share of each column's own spread:
# some of T5's columns hardly vary and meet huge features, so even noise would make a token likely everywhere.
_NOISE = 0.3
_FADING = 0.2  # how far an added character starts towards the mean, so that "å" is at first less likely than "a"
_LAYER = re.compile(r"(encoder|decoder)_(\d+)/")
_BRANCH_ENDS = ("merge/kernel", "contract/kernel")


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
            characters = value[FIRST_CHARACTER : new.ids.added]
            characters += _FADING * (mean - characters)
            if value.ndim == 2:
                added = value[slots.FIRST_TOKEN : new.ids.added]
                added += rng.normal(0, _NOISE * value.std(0), added.shape)
        ours.assign(value)


def mix_into(original: TranslationModel, tuned: Sequence[np.ndarray], share: float) -> None:
    """Keep `share` of each of its weights, and take the rest from `tuned`. The added tokens had nothing to keep."""
    of_tokens = {id(weight) for _, weight in original.token_weights()}
    for weight, new in zip(original.weights, tuned, strict=True):
        mixed = share * weight.numpy() + (1 - share) * new
        if id(weight) in of_tokens:
            mixed[slots.FIRST_TOKEN : original.ids.added] = new[slots.FIRST_TOKEN : original.ids.added]
        weight.assign(mixed)


def shrink_into(teacher: TranslationModel, student: TranslationModel) -> None:
    """Copy the weights that have the same name and shape, if the embeddings do. Both models share a vocabulary.

    A shallower stack takes layers spread over the teacher's, with its first and last (Shleifer and Rush 2020), apart
    from any `SPARE_LAYERS`. The further layers of a deeper stack start by changing nothing.
    """
    theirs, ours = teacher.named_weights(), student.named_weights()
    if teacher.output_weights().table.shape != student.output_weights().table.shape:
        return

    def depth(weights: dict[str, object], stack: str) -> int:
        return max((int(found[2]) for found in map(_LAYER.match, weights) if found and found[1] == stack), default=0)

    for name, weight in ours.items():
        if layer := _LAYER.match(name):
            old, new, number = depth(theirs, layer[1]), depth(ours, layer[1]), int(layer[2])
            if new < old:
                last = old - teacher.config.SPARE_LAYERS if layer[1] == "decoder" else old
                number = last - round((new - number) * (last - 1) / max(1, new - 1))
            name = f"{layer[1]}_{number}/{name[layer.end() :]}"
            if type(teacher) is type(student) and number > old and name.endswith(_BRANCH_ENDS):
                weight.assign(np.zeros(weight.shape))
        if name in theirs and theirs[name].shape == weight.shape:
            weight.assign(theirs[name].numpy())
