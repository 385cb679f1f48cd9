"""The two tasks that a model can have: translating, and modelling one language.

This file says how their options differ.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from nmt_tf.config.data import SPLITS, DataConfig
from nmt_tf.config.fine_tuning import FineTuningConfig
from nmt_tf.config.search import SearchConfig
from nmt_tf.errors import UserError


@dataclasses.dataclass(frozen=True)
class Task:
    noun: str  # what messages call such a model
    sides: tuple[str, ...]  # the sides of a pair that it is trained on
    metrics: tuple[str, ...]  # the scores that a validation gives
    validation_method: str
    idle_options: frozenset[str]  # the options that mean nothing for this task
    with_usual_names: Callable[[Mapping[str, Any]], dict[str, Any]]  # for options that it takes under two names

    def require(self, wanted: "Task", model: object, remedy: str) -> None:
        """Refuse `model`, which has this task, unless the caller `wanted` this task."""
        if self != wanted:
            raise UserError(f"{model} is {self.noun}", remedy)

    def refuse_idle(self, options: Iterable[str]) -> None:
        if idle := self.idle_options.intersection(options):
            raise UserError(f"--{min(idle)} does not apply to {self.noun}", "remove it")


def _as_one_side(given: Mapping[str, Any]) -> dict[str, Any]:
    """A language model's text may be named by --train or by --train_target, and likewise the other sets."""
    values = dict(given)
    for both, source, target in map(DataConfig.file_options, SPLITS):
        if values.get(source):
            raise UserError(f"--{source} does not apply to a language model, which has no source", f"give --{both}")
        if values.get(target):
            if values.get(both):
                raise UserError(f"--{both} and --{target} name the same text", "give one of them")
            values[both] = values.pop(target)
    return values


_FOR_TRANSLATORS = {
    *FineTuningConfig.rules(),
    *SearchConfig.rules(),
    "glossary",
    "shortlist",
    "memory",
    "encoder",
    "text_policy",
    "select_by",
    "tokenize",
}

TRANSLATION = Task(
    noun="a translator",
    sides=("source", "target"),
    metrics=("bleu", "chrf"),
    validation_method="greedy search, sacrebleu on raw text",
    idle_options=frozenset(),
    with_usual_names=dict,
)
LANGUAGE_MODELLING = Task(
    noun="a language model",
    sides=("target",),
    metrics=("perplexity",),
    validation_method="per word",
    idle_options=frozenset(_FOR_TRANSLATORS - {"top_k", "top_p", "max_output_length"}),
    with_usual_names=_as_one_side,
)
