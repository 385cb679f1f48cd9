"""The runs to compare, and whether comparing them is fair. Nothing here needs TensorFlow."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from nmt_tf.config.analysis import TestSetOptions
from nmt_tf.config.data import DataConfig
from nmt_tf.config.run import RunConfig
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.corpus.audit import CorpusView
from nmt_tf.corpus.loading import load_corpus, read_split
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.corpus.store import Store
from nmt_tf.errors import UserError, cause_of
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.policy import policy_named

_TIME_TOLERANCE = 1.1  # the longest training over the shortest


@dataclasses.dataclass(frozen=True)
class ComparedRun:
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


def find_runs(paths: Sequence[Path]) -> list[ComparedRun]:
    """Each is named by its folder, or by its whole path where folders share a name."""
    names = [path.resolve().name for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    runs = []
    for name, run in zip(names, map(RunFolder, paths), strict=True):
        run.trained_model_file()
        run.config().task.require(TRANSLATION, run.path, "compare those by perplexity, with nmt_tf.evaluate")
        if run.config().data.is_multilingual:
            raise UserError(f"{run.path} has several pairs of languages", "score it with nmt_tf.evaluate")
        if not (validations := run.scores().get("validations")):
            raise UserError(f"{run.scores_file} is missing or has no validation", "restore it, or let training go on")
        runs.append(ComparedRun(name, run, run.config(), validations))
    return runs


def common_pairs(runs: Sequence[ComparedRun], split: str, test_files: Mapping[str, Any]) -> Pairs:
    """The one set that all the runs have as `split`, or that `test_files` name instead."""
    view = policy_named(runs[0].run.policy_name()).corpus_view
    agreed: dict[str, Any] = {}
    for side in ("source_lang", "target_lang"):
        if len(languages := {code.lower() for compared in runs for code in getattr(compared.config.data, side)}) > 1:
            raise UserError(
                f"the runs differ in --{side} ({', '.join(sorted(languages))})", "compare one language pair"
            )
        agreed[side] = tuple(languages)
    if test_files:
        files = vars(TestSetOptions.pick(test_files))
        return _pairs(dataclasses.replace(runs[0].config.data, **files, **agreed), "test", view)
    sets: dict[DataConfig, Pairs] = {}
    for compared in runs:
        if (data := compared.config.data) not in sets:
            try:
                sets[data] = _pairs(data, split, view, compared.run.shards())
            except (UserError, OSError) as error:
                cause = cause_of(error)  # its remedy is a flag of the train command
                raise UserError(
                    f"{compared.name}: {cause}", "give a test set with --test, or use another --split"
                ) from None
        if sets[data] != sets[runs[0].config.data]:
            raise UserError(
                f"{runs[0].name} and {compared.name} have different {split} sets, so their scores do not compare",
                "give one for all with --test, or with --test_source and --test_target",
            )
    return sets[runs[0].config.data]


def _pairs(data: DataConfig, split: str, view: CorpusView, store: Store | None = None) -> Pairs:
    pairs = load_corpus(data, view, store=store).valid if split == "valid" else read_split(data, split, view)
    if pairs is None:
        raise UserError("it has no test set", "give one")
    return pairs


def inequalities(runs: Sequence[ComparedRun]) -> list[str]:
    """What differs between the runs, other than their models, and may explain a difference in scores."""

    def listed(describe: Callable[[ComparedRun], str]) -> str:
        return ", ".join(f"{compared.name} {describe(compared)}" for compared in runs)

    found = []
    minutes = [compared.minutes for compared in runs]
    if max(minutes) > _TIME_TOLERANCE * min(minutes):
        found.append(f"Unequal budgets, in minutes of training: {listed(lambda compared: f'{compared.minutes:.1f}')}.")
    if len({compared.run.corpus_fingerprint() for compared in runs}) > 1:
        found.append("Unequal data: the runs did not all have the same training and validation text.")
    if len({compared.config.memory for compared in runs}) > 1:
        found.append("Unequal memories: the runs do not all have the same --memory.")
    for name in ("beam_size", "length_penalty"):
        values = {compared.name: f"{getattr(compared.config.search, name):g}" for compared in runs}
        if len(set(values.values())) > 1:
            found.append(f"Unequal search, in --{name}: {', '.join(map(' '.join, values.items()))}.")
    return found
