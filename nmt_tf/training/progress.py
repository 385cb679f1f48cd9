"""How far a run has come. This is the part of a checkpoint that is not tensors."""

import dataclasses
from typing import Any, NamedTuple

from nmt_tf.config.training import TrainingConfig
from nmt_tf.scoring.figures import Figures, quality

_GROW_SCALE_AFTER = 2000  # steps without an overflow


class Validation(NamedTuple):
    step: int
    seconds: float
    figures: Figures

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Validation":
        figures = dict(record)
        return cls(figures.pop("step"), figures.pop("seconds"), figures)

    def as_record(self) -> dict[str, float]:
        return {"step": self.step, "seconds": self.seconds, **self.figures}


@dataclasses.dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    epoch: int = 0
    pool: int = 0
    batch: int = 0
    loss_scale: float = 1.0
    steps_at_scale: int = 0
    skipped_steps: int = 0
    validations: list[Validation] = dataclasses.field(default_factory=list)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Progress":
        return cls(**{**content, "validations": list(map(Validation.from_record, content["validations"]))})

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"validations": [validation.as_record() for validation in self.validations]}

    def best(self, select_by: str) -> Validation:
        """The validation with the best scores. If several are tied, the latest."""
        return max(reversed(self.validations), key=lambda validation: quality(validation.figures, select_by))

    def validations_without_gain(self, select_by: str) -> int:
        qualities = [quality(validation.figures, select_by) for validation in self.validations]
        return len(qualities) - 1 - qualities.index(max(qualities)) if qualities else 0

    def validations_left(self, config: TrainingConfig) -> int:
        """How many more validations the run gets if none improves. A run's first always counts as an improvement."""
        if not self.validations:
            return config.patience + 1
        return config.patience - self.validations_without_gain(config.select_by)

    def limit_reached(self, config: TrainingConfig) -> str | None:
        """The flag that ends the run here, if one does."""
        if config.max_steps and self.step >= config.max_steps:
            return f"--max_steps={config.max_steps}"
        if config.max_minutes and self.seconds >= 60 * config.max_minutes:
            return f"--max_minutes={config.max_minutes:g}"
        if config.patience and self.validations_without_gain(config.select_by) >= config.patience:
            return f"--patience={config.patience}"
        return None

    def adjust_loss_scale(self, overflowed: bool) -> None:
        """Dynamic loss scaling (Micikevicius et al. 2018): halve on overflow, double after many steps without one."""
        self.steps_at_scale += 1
        if overflowed:
            self.skipped_steps += 1
            self.loss_scale, self.steps_at_scale = self.loss_scale / 2, 0
        elif self.steps_at_scale >= _GROW_SCALE_AFTER:
            self.loss_scale, self.steps_at_scale = self.loss_scale * 2, 0
