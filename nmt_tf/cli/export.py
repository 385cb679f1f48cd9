"""Write a run's model as the next version, EXPORT_DIR/N: one SavedModel, raw text in and raw text out."""

from typing import Any

import nmt_tf
from nmt_tf.cli.command import Command
from nmt_tf.config.outputs import ExportOptions
from nmt_tf.config.search import SearchConfig


def _export(given: dict[str, Any]) -> None:
    options = ExportOptions.pick(given)
    if not options.ensemble:
        options.require("run_dir")
    print(nmt_tf.Run(given.pop("run_dir", "") or options.ensemble[0]).export(**given))


COMMAND = Command("nmt_tf.export", __doc__, (ExportOptions, SearchConfig), _export)
