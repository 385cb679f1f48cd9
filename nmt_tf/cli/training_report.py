"""What the commands that train show: a progress bar, the scores, and what to try next."""

import contextlib
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import nmt_tf
from nmt_tf.cli.progress_bar import ProgressBar
from nmt_tf.config.outputs import Folders

if TYPE_CHECKING:
    from nmt_tf.training.result import TrainingResult


def run_and_report(method: Callable[..., "TrainingResult"], given: dict[str, Any]) -> None:
    """`method` is one of `nmt_tf.Run`."""
    Folders.pick(given).require("run_dir")
    run = nmt_tf.Run(given.pop("run_dir"))
    with contextlib.closing(ProgressBar()) as bar:
        result = method(run, on_step=bar, **given)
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
    if result.standings:
        columns = "without memory or glossary", "BLEU", "chrF", "sentences a second", "MB"
        print("", tabulate(result.standings, columns, floatfmt=("", ".2f", ".2f", ",.0f", ",.1f")), sep="\n")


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
