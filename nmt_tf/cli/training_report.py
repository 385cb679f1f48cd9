"""What the commands that train show: a progress bar, the scores, and what to try next."""

import contextlib
import shlex
import sys
from collections.abc import Callable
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
        _suggest(result, run)


def _report(result: "TrainingResult") -> None:
    from tabulate import tabulate

    for example in result.examples:
        print(*(f"{label + ':':13}{text}" for label, text in example.items()), "", sep="\n")
    print(f"The {'export' if result.export else 'selected weights'} on {result.scored_on}:\n{result}")
    if result.changes:
        headers = "domain", "pairs", "BLEU before", "chrF before", "BLEU after", "chrF after"
        print("", tabulate(result.changes, headers, floatfmt=".2f"), sep="\n")
    if result.standings:
        columns = "without memory or glossary", "BLEU", "chrF", "sentences a second", "MB"
        print("", tabulate(result.standings, columns, floatfmt=("", ".2f", ".2f", ",.0f", ",.1f")), sep="\n")


def _suggest(result: "TrainingResult", run: "nmt_tf.Run") -> None:
    python, sentence = shlex.quote(sys.executable), shlex.quote(result.text_to_try)
    model = shlex.quote(str(result.export or run.path))
    if result.export:
        mount = shlex.quote(f"{result.export.parent.absolute()}:/models/nmt")
        outcome = f"Exported to {result.export}"
        last = f"docker run -p 127.0.0.1:8501:8501 -v {mount} -e MODEL_NAME=nmt tensorflow/serving:2.20.0"
    else:
        outcome, last = "Nothing was exported", f"{python} -m nmt_tf.export --run_dir={model}"
    print(
        f"\n{outcome}. Try next:",
        f"  echo {sentence} | {python} -m nmt_tf.translate --model={model}{result.flags_to_try}",
        f"  {python} -m tensorboard.main --logdir={shlex.quote(str(run.log_dir))}",
        f"  {last}",
        sep="\n",
    )
