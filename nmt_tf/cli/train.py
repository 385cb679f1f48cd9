"""Train a translator on parallel text, or a language model on plain text, and export it as one SavedModel.

Unless given, --preset, --vocab_size, --batch_tokens, --warmup_steps, --dropout and --max_steps follow from the corpus's
size and the device, in place of the defaults below.

Run the same command again to resume. Raise a limit to continue a finished run.

All local GPUs are used, and all the workers that TF_CONFIG names.
"""

import contextlib
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import nmt_tf
from nmt_tf.cli.command import Command
from nmt_tf.cli.progress_bar import ProgressBar
from nmt_tf.config.outputs import Folders
from nmt_tf.config.run import OPTION_GROUPS

if TYPE_CHECKING:
    from nmt_tf.training.result import TrainingResult


def _train(given: dict[str, Any]) -> None:
    Folders.pick(given).require("run_dir")
    run = nmt_tf.Run(given.pop("run_dir"))
    with contextlib.closing(ProgressBar()) as bar:
        result = run.train(on_step=bar, **given)
    if result:
        _report(result)
        _suggest(result, run.log_dir)


def _report(result: "TrainingResult") -> None:
    from tabulate import tabulate

    for example in result.examples:
        print(*(f"{label + ':':13}{text}" for label, text in example.items()), "", sep="\n")
    print(f"The export on {result.scored_on}:\n{result}")
    if result.changes:
        headers = "domain", "pairs", "BLEU before", "chrF before", "BLEU after", "chrF after"
        print("", tabulate(result.changes, headers, floatfmt=".2f"), sep="\n")


def _suggest(result: "TrainingResult", log_dir: Path) -> None:
    python, sentence, export = shlex.quote(sys.executable), shlex.quote(result.text_to_try), result.export
    mount = shlex.quote(f"{export.parent.absolute()}:/models/nmt")
    print(
        f"\nExported to {export}. Try next:",
        f"  echo {sentence} | {python} -m nmt_tf.translate --model={shlex.quote(str(export))}{result.flags_to_try}",
        f"  {python} -m tensorboard.main --logdir={shlex.quote(str(log_dir))}",
        f"  docker run -p 127.0.0.1:8501:8501 -v {mount} -e MODEL_NAME=nmt tensorflow/serving:2.20.0",
        sep="\n",
    )


COMMAND = Command("nmt_tf.train", __doc__, (Folders, *OPTION_GROUPS), _train)
