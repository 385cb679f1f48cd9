"""The whole configuration of a run, and how flags, a preset and a stored run combine into one."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from nmt_tf.config.architecture import MODEL_CONFIGS, Architecture
from nmt_tf.config.data import FILE_OPTIONS, SPLITS, DataConfig, MemoryConfig, from_data_dir
from nmt_tf.config.fine_tuning import FineTuningConfig, is_hub_name
from nmt_tf.config.models import ModelConfig
from nmt_tf.config.options import Options, flag_value, parsed, rules_of, stored_options
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import Task
from nmt_tf.config.training import TrainingConfig
from nmt_tf.errors import UserError
from nmt_tf.files import user_path

OPTION_GROUPS: tuple[type[Options], ...] = (
    DataConfig,
    MemoryConfig,
    FineTuningConfig,
    Architecture,
    *MODEL_CONFIGS.values(),
    TrainingConfig,
    SearchConfig,
)
PATH_OPTIONS = {"data_dir", "prepared", "init_from", "encoder", *FILE_OPTIONS, "old_test"}


@dataclasses.dataclass(frozen=True)
class RunConfig:
    data: DataConfig
    architecture: Architecture
    model: ModelConfig
    training: TrainingConfig
    search: SearchConfig
    fine_tuning: FineTuningConfig
    memory: MemoryConfig

    @classmethod
    def from_options(cls, given: Mapping[str, Any]) -> "RunConfig":
        """Defaults, overridden by the preset, overridden by `given`."""
        architecture = Architecture.pick(given)
        model_config = MODEL_CONFIGS[architecture.model]
        given = model_config.TASK.with_usual_names(parsed(given, OPTION_GROUPS))
        values = {**model_config.PRESETS[architecture.preset], **_with_absolute_paths(given)}
        config = cls(
            DataConfig.pick(values),
            architecture,
            model_config.pick(values),
            TrainingConfig.pick(values),
            SearchConfig.pick(values),
            FineTuningConfig.pick(values),
            MemoryConfig.pick(values),
        )
        unused = sorted(given.keys() - config.options().keys())
        if config.training.xla and not model_config.COMPILES:
            unused.append("xla")
        if unused:
            raise UserError(f"--{unused[0]} does not apply to --model={architecture.model}", "remove it")
        if config.training.consistency and (getattr(config.model, "classes", 0) or not config.options().get("dropout")):
            raise UserError("--consistency needs --dropout above 0, and no --classes", "remove it")
        if getattr(config.model, "classes", 0) and config.training.label_smoothing:
            raise UserError("--label_smoothing does not go with --classes", "remove one")
        return config

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "RunConfig":
        """From the options in a run's config.json. Any that this release lacks for the run's model is left out."""
        model_config = MODEL_CONFIGS[Architecture.pick(stored).model]
        groups = [group for group in OPTION_GROUPS if group is model_config or not issubclass(group, ModelConfig)]
        idle = model_config.TASK.idle_options
        return cls.from_options(
            {name: value for name, value in stored_options(stored, groups).items() if name not in idle}
        )

    @property
    def task(self) -> Task:
        return self.model.TASK

    def options(self) -> dict[str, Any]:
        """Every option that applies to the model, by its flag's name."""
        idle = self.task.idle_options
        groups = dataclasses.asdict(self).values()
        return {name: value for group in groups for name, value in group.items() if name not in idle}

    def as_flags(self) -> dict[str, Any]:
        """As `options`, with each list written as its flag has it."""
        return {name: flag_value(value) for name, value in self.options().items()}

    def with_options(self, given: Mapping[str, Any]) -> "RunConfig":
        """Build a new run's configuration again from `given`, keeping the languages that were filled in."""
        return self.from_options({**given, "source_lang": self.data.source_lang, "target_lang": self.data.target_lang})

    def resumed_with(self, given: Mapping[str, Any]) -> "RunConfig":
        """This stored configuration, overridden by the flags of a later command."""
        values, given = self.options(), _with_absolute_paths(parsed(given, OPTION_GROUPS))
        for name in ("init_from", "encoder"):
            if given.get(name) and values.get(name, "").startswith("/"):  # even if that folder is gone
                given[name] = str(user_path(given[name]).absolute())
        fixed = {name for name, rules in rules_of(OPTION_GROUPS).items() if rules.fixed}
        for name in sorted((fixed | self.model.rules().keys() - {"dropout"}) & given.keys() & values.keys()):
            if given[name] != values[name]:
                raise UserError(
                    f"--{name}={flag_value(given[name])} contradicts the run folder, "
                    f"which has --{name}={flag_value(values[name])}",
                    "drop the flag or choose a new --run_dir",
                )
        # A set that is now given by other flags, such as --train for --train_source, loses its old flags.
        for split in SPLITS:
            names = DataConfig.file_options(split) + (("corpus", "prepared", "data_dir") if split == "train" else ())
            is_mixture = split == "train" and values["corpus_weights"] and not given.get("prepared")
            if given.keys() & set(names) - {"data_dir"} and not is_mixture:
                values |= {name: getattr(DataConfig(), name) for name in names}
        return self.from_options(values | dict(given))


def _with_absolute_paths(values: Mapping[str, Any]) -> dict[str, Any]:
    """Make the paths absolute, so that a run can be resumed from any working directory."""
    values = from_data_dir(values)
    return {name: _absolute(name, value) if name in PATH_OPTIONS and value else value for name, value in values.items()}


def _absolute(option: str, value: str | tuple[str, ...]) -> str | tuple[str, ...]:
    if isinstance(value, tuple):
        return tuple(str(user_path(name).absolute()) for name in value)
    if option in ("init_from", "encoder") and is_hub_name(value):
        return value
    return str(user_path(value).absolute())
