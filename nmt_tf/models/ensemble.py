"""Several models that share a vocabulary, searched as one.

Their logits are averaged, which is the geometric mean of their probabilities, as in Marian. The result is again one
linear layer over all their features, so a shortlist applies as it does to one model.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
from keras import ops

from nmt_tf.layers.linear import Tensor
from nmt_tf.models import load_model
from nmt_tf.models.base import Step, TranslationModel


class Ensemble(TranslationModel):
    """Its `config` is that of its first member which attends, and that member's attention places tags and terms."""

    def __init__(self, members: Sequence[TranslationModel]) -> None:
        self.members = list(members)
        self._lead = next((number for number, member in enumerate(members) if member.config.attends), 0)
        for number, member in enumerate(members):
            member.name = f"member_{number + 1}"  # Keras wants the parts of a model to differ in name
        inputs = [keras.Input((None,), dtype="int32", name=name) for name in ("source", "target")]
        logits = _mean([member(inputs) for member in members])
        super().__init__(members[self._lead].config, members[0].ids, inputs, logits, logits)

    def output_rows(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        tables, biases = zip(*(member.output_rows(tokens) for member in self.members), strict=True)
        return ops.concatenate(tables, 1) / len(tables), _mean(biases)

    def encode(self, source: Tensor) -> tuple[Any, ...]:
        return tuple(member.encode(source) for member in self.members)

    def initial_state(self, encoded: tuple[Any, ...], beams: int) -> tuple[Any, ...]:
        return tuple(member.initial_state(own, beams) for member, own in zip(self.members, encoded, strict=True))

    def step(self, tokens: Tensor, position: Tensor, state: tuple[Any, ...], encoded: tuple[Any, ...]) -> Step:
        steps = [member.step(tokens, position, *own) for member, *own in zip(self.members, state, encoded, strict=True)]
        return steps[self._lead]._replace(
            logits=_mean([step.logits for step in steps]),
            state=tuple(step.state for step in steps),
            features=ops.concatenate([step.features for step in steps], 1),
        )


def load_models(paths: Sequence[Path]) -> TranslationModel:
    """One saved model, or the ensemble of several."""
    models = list(map(load_model, paths))
    return Ensemble(models) if len(models) > 1 else models[0]


def _mean(tensors: Sequence[Tensor]) -> Tensor:
    return sum(tensors[1:], tensors[0]) / len(tensors)
