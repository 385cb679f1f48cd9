"""Train a translator on parallel text, or a language model on plain text, and export it as one SavedModel.

Unless given, --preset, --vocab_size, --batch_tokens, --warmup_steps, --dropout and --max_steps follow from the corpus's
size and the device, in place of the defaults below.

Run the same command again to resume. Raise a limit to continue a finished run.

All local GPUs are used, and all the workers that TF_CONFIG names.
"""

import contextlib
import dataclasses
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt_tf.cli.command import Command, require
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.config.cluster import Worker
from nmt_tf.config.options import Options, option
from nmt_tf.config.run import OPTION_GROUPS
from nmt_tf.files import user_path
from nmt_tf.runs.exports import check_export_dir
from nmt_tf.runs.folder import RunFolder

if TYPE_CHECKING:
    from nmt_tf.training.job import LanguageModelOutcome, Outcome

_SAMPLES = 3


@dataclasses.dataclass(frozen=True)
class _Folders(Options):
    """Folders"""

    run_dir: str = option("", "Where the run is kept: configuration, vocabulary, checkpoints, logs and scores.")
    export_dir: str = option("", "Where numbered exports go; RUN_DIR/export if not given.")


def _train(given: dict[str, Any]) -> None:
    from nmt_tf.training.job import Job, Outcome

    folders = _Folders.pick(given)
    require(folders, "run_dir")
    run = RunFolder(user_path(folders.run_dir))
    export_dir = user_path(folders.export_dir) if folders.export_dir else run.export_dir
    worker = Worker.from_environment()
    if worker.is_chief:
        check_export_dir(export_dir, run)
    with run.claimed() if worker.is_chief else contextlib.nullcontext():
        job = Job.prepare(run, {name: value for name, value in given.items() if name not in _Folders.rules()})
        start_tensorflow(job.config.training.cpu_shards)
        outcome = job.carry_out(export_dir, worker)
    if isinstance(outcome, Outcome):
        _report(outcome)
        _suggest(outcome.export, run, outcome.pairs.sources[0])
    elif outcome:
        _report_language_model(outcome)
        _suggest(outcome.export, run, outcome.prompt, " --sample")


def _report_language_model(outcome: "LanguageModelOutcome") -> None:
    print(*(f"sample: {sample}" for sample in outcome.samples), sep="\n")
    print(f"\nThe export on the {outcome.split} set:", outcome.perplexity, sep="\n")


def _report(outcome: "Outcome") -> None:
    from tabulate import tabulate

    for (source, reference), translation in list(zip(outcome.pairs, outcome.translations, strict=True))[:_SAMPLES]:
        print(f"source:      {source}\ntranslation: {translation}\nreference:   {reference}\n")
    print(f"The export on {len(outcome.pairs):,} {outcome.split} pairs, with 95% intervals:", *outcome.scores, sep="\n")
    if outcome.changes:
        headers = "domain", "pairs", "BLEU before", "chrF before", "BLEU after", "chrF after"
        print("", tabulate(outcome.changes, headers, floatfmt=".2f"), sep="\n")


def _suggest(export: Path, run: RunFolder, text: str, flags: str = "") -> None:
    python, sentence = shlex.quote(sys.executable), shlex.quote(text)
    mount = shlex.quote(f"{export.parent.absolute()}:/models/nmt")
    print(
        f"\nExported to {export}. Try next:",
        f"  echo {sentence} | {python} -m nmt_tf.translate --model={shlex.quote(str(export))}{flags}",
        f"  {python} -m tensorboard.main --logdir={shlex.quote(str(run.log_dir))}",
        f"  docker run -p 8501:8501 -v {mount} -e MODEL_NAME=nmt tensorflow/serving:2.20.0",
        sep="\n",
    )


_COMMAND = Command("nmt_tf.train", __doc__, (_Folders, *OPTION_GROUPS), _train)

if __name__ == "__main__":
    sys.exit(_COMMAND.run(sys.argv[1:]))
