"""Write a run's model as the next version, EXPORT_DIR/N: one SavedModel, raw text in and raw text out."""

import dataclasses
import sys
from typing import Any

from nmt_tf.cli.command import Command, require
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.config.options import Options, option
from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.glossary import read_glossary
from nmt_tf.files import user_path
from nmt_tf.runs.exports import check_export_dir
from nmt_tf.runs.folder import WEIGHTS, RunFolder


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Export"""

    run_dir: str = option("", "The run to export. It may still be training.")
    export_dir: str = option("", "Where numbered exports go; RUN_DIR/export if not given.")
    format: str = option("saved_model", "What to write.", choices=("saved_model",))
    glossary: str = option("", "Terms to build in: source TAB target on each line, or a term alone to keep it.")
    weights: str = option("auto", "auto takes whichever validated better.", choices=("auto", *WEIGHTS))


def _export(given: dict[str, Any]) -> None:
    options = _Options.pick(given)
    require(options, "run_dir")
    run = RunFolder(user_path(options.run_dir))
    model_file = run.trained_model_file(options.weights)
    search = dataclasses.replace(run.config().search, **SearchConfig.among(given))
    export_dir = user_path(options.export_dir) if options.export_dir else run.export_dir
    check_export_dir(export_dir, run)
    data = run.config().data
    terms = read_glossary(user_path(options.glossary), data.source_lang, data.target_lang) if options.glossary else {}
    start_tensorflow()

    from nmt_tf.serving.saved_model import export_run

    print(export_run(run, model_file, export_dir, search, terms))


_COMMAND = Command("nmt_tf.export", __doc__, (_Options, SearchConfig), _export)

if __name__ == "__main__":
    sys.exit(_COMMAND.run(sys.argv[1:]))
