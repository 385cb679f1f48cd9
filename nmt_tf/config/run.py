"""The whole configuration of a run, and how flags, a preset and a stored run combine into one."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from nmt_tf.config.data import SPLITS, DataConfig
from nmt_tf.config.models import MODEL_CONFIGS, Architecture, ModelConfig
from nmt_tf.config.options import Options
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.training import TrainingConfig
from nmt_tf.errors import UserError
from nmt_tf.files import user_path

OPTION_GROUPS: tuple[type[Options], ...] = (
    DataConfig,
    Architecture,
    *MODEL_CONFIGS.values(),
    TrainingConfig,
    SearchConfig,
)
PATH_OPTIONS = {"data_dir", *(name for split in SPLITS for name in DataConfig.file_options(split))}


@dataclasses.dataclass(frozen=True)
class RunConfig:
    data: DataConfig
    architecture: Architecture
    model: ModelConfig
    training: TrainingConfig
    search: SearchConfig

    @classmethod
    def from_options(cls, given: Mapping[str, Any]) -> "RunConfig":
        """Defaults, overridden by the preset, overridden by `given`."""
        architecture = Architecture.pick(given)
        model_config = MODEL_CONFIGS[architecture.model]
        values = {**model_config.PRESETS[architecture.preset], **_with_absolute_paths(given)}
        config = cls(
            DataConfig.pick(values),
            architecture,
            model_config.pick(values),
            TrainingConfig.pick(values),
            SearchConfig.pick(values),
        )
        if unused := sorted(given.keys() - config.options().keys()):
            raise UserError(f"--{unused[0]} does not apply to --model={architecture.model}; remove it")
        return config

    def options(self) -> dict[str, Any]:
        """Every option, by its flag's name."""
        return {name: value for group in dataclasses.asdict(self).values() for name, value in group.items()}

    def resumed_with(self, given: Mapping[str, Any]) -> "RunConfig":
        """This stored configuration with the flags of a later command."""
        values = self.options()
        fixed = {name for group in OPTION_GROUPS for name, rules in group.rules().items() if rules.fixed}
        for name in sorted((fixed | self.model.rules().keys()) & given.keys() & values.keys()):
            if given[name] != values[name]:
                raise UserError(
                    f"--{name}={given[name]} contradicts the run folder, which has --{name}={values[name]}; "
                    "drop the flag or choose a new --run_dir"
                )
        for split in SPLITS:  # data named in a new way replaces the old name
            names = DataConfig.file_options(split) + (("corpus", "data_dir") if split == "train" else ())
            if given.keys() & set(names) - {"data_dir"}:
                values |= dict.fromkeys(names, "")
        return self.from_options(values | dict(given))


def _with_absolute_paths(values: Mapping[str, Any]) -> dict[str, Any]:
    """A run can then be resumed from any working directory."""
    return {
        name: str(user_path(value).absolute()) if name in PATH_OPTIONS and value else value
        for name, value in values.items()
    }
