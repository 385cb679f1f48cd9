"""The runs of an ensemble."""

from collections.abc import Sequence

from nmt_tf.config.lists import as_flag
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats.languages import are_same
from nmt_tf.runs.folder import RunFolder
from nmt_tf.vocabulary.subwords import Vocabulary


def ensemble_runs(first: str, others: Sequence[str]) -> list[RunFolder]:
    """`first` is the value of --model or --run_dir, and may be empty. `others` is that of --ensemble."""
    paths = [user_path(name) for name in ([first, *others] if first else others)]
    runs = [RunFolder(path) for path in {path.resolve(): path for path in paths}.values()]
    if len(runs) < 2:
        raise UserError(f"--ensemble={as_flag(others)} has only one run", "name two or more, separated by commas")
    check_members(runs)
    return runs


def check_members(runs: Sequence[RunFolder]) -> None:
    for run in runs:
        if not run.path.exists():
            raise UserError(f"{run.path} does not exist", "check the path")
        if not run.is_started():
            raise UserError(f"{run.path} is not a run folder", "give training's --run_dir, not an export")
        run.trained_model_file()
        run.config().task.require(TRANSLATION, run.path, "give a translator")
    first, vocabulary = runs[0], Vocabulary.load(runs[0].vocabulary_dir)
    for run in runs[1:]:
        for side in ("source_lang", "target_lang"):
            ours, theirs = (getattr(each.config().data, side) for each in (first, run))
            if ours and theirs and not are_same(ours, theirs):
                raise UserError(
                    f"{first.path} has --{side}={as_flag(ours)} and {run.path} {as_flag(theirs)}",
                    "give runs of one direction",
                )
        has_same_tokens = vocabulary.has_tokens_of(Vocabulary.load(run.vocabulary_dir))
        if not has_same_tokens or run.policy_name() != first.policy_name():
            raise UserError(
                f"{first.path} and {run.path} have different vocabularies",
                "train them on the same text, with the same --vocab_size, --vocab_type and --text_policy",
            )
