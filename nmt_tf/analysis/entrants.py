"""The runs to compare, and whether comparing them is fair. Nothing here needs TensorFlow."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from nmt_tf.config.data import DataConfig
from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.loading import load_corpus, read_split
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.runs.folder import RunFolder

_TIME_TOLERANCE = 1.1  # the longest training over the shortest


@dataclasses.dataclass(frozen=True)
class Entrant:
    name: str
    run: RunFolder
    config: RunConfig
    validations: list[dict[str, Any]]

    @property
    def minutes(self) -> float:
        return self.validations[-1]["seconds"] / 60

    @property
    def steps(self) -> int:
        return self.validations[-1]["step"]


def find_entrants(paths: Sequence[Path]) -> list[Entrant]:
    """Each is named by its folder, or by its whole path where folders share a name."""
    names = [path.resolve().name for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    entrants = []
    for name, run in zip(names, map(RunFolder, paths), strict=True):
        run.trained_model_file()
        if not run.config().model.TRANSLATES:
            raise UserError(f"{run.path} is a language model; compare those by perplexity, with nmt_tf.evaluate")
        if not (validations := run.scores().get("validations")):
            raise UserError(f"{run.scores_file} is missing or has no validation; restore it, or let training go on")
        entrants.append(Entrant(name, run, run.config(), validations))
    return entrants


def common_pairs(entrants: Sequence[Entrant], split: str, test_files: Mapping[str, str]) -> Pairs:
    """The one set that all the runs have as `split`, or that `test_files` name instead."""
    agreed: dict[str, Any] = {}
    for side in ("source_lang", "target_lang"):
        if len(languages := {getattr(entrant.config.data, side).lower() for entrant in entrants} - {""}) > 1:
            raise UserError(f"the runs differ in --{side} ({', '.join(sorted(languages))}); compare one language pair")
        agreed[side] = max(languages, default="")
    if test_files:
        files: dict[str, Any] = dict.fromkeys((*DataConfig.file_options("test"), "columns", "sheet"), "") | dict(
            test_files
        )
        return _pairs(dataclasses.replace(entrants[0].config.data, **files, **agreed), "test")
    sets: dict[DataConfig, Pairs] = {}
    for entrant in entrants:
        if (data := entrant.config.data) not in sets:
            try:
                sets[data] = _pairs(data, split)
            except (UserError, OSError) as error:
                cause = str(error).partition(";")[0]  # its remedy is a flag of the train command
                raise UserError(
                    f"{entrant.name}: {cause}; give a test set with --test, or use another --split"
                ) from None
        if sets[data] != sets[entrants[0].config.data]:
            raise UserError(
                f"{entrants[0].name} and {entrant.name} have different {split} sets, so their scores do not compare; "
                "give one for all with --test, or with --test_source and --test_target"
            )
    return sets[entrants[0].config.data]


def _pairs(data: DataConfig, split: str) -> Pairs:
    pairs = load_corpus(data).valid if split == "valid" else read_split(data, split)
    if pairs is None:
        raise UserError("it has no test set")
    return pairs


def inequalities(entrants: Sequence[Entrant]) -> list[str]:
    """What differs between the runs, other than their models, and may explain a difference in scores."""

    def listed(describe: Callable[[Entrant], str]) -> str:
        return ", ".join(f"{entrant.name} {describe(entrant)}" for entrant in entrants)

    found = []
    minutes = [entrant.minutes for entrant in entrants]
    if max(minutes) > _TIME_TOLERANCE * min(minutes):
        found.append(f"Unequal budgets, in minutes of training: {listed(lambda entrant: f'{entrant.minutes:.1f}')}.")
    if len({entrant.run.corpus_fingerprint() for entrant in entrants}) > 1:
        found.append("Unequal data: the runs did not all have the same training and validation text.")
    for name in ("beam_size", "length_penalty"):
        values = {entrant.name: f"{getattr(entrant.config.search, name):g}" for entrant in entrants}
        if len(set(values.values())) > 1:
            found.append(f"Unequal search, in --{name}: {', '.join(map(' '.join, values.items()))}.")
    return found
