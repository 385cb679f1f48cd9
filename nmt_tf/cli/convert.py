"""Turn a pretrained T5, OPUS-MT, M2M-100 or NLLB-200 model into a run folder, to translate with or export."""

from typing import Any

import nmt_tf
from nmt_tf.cli.command import Command
from nmt_tf.config.outputs import ConversionOptions


def _convert(given: dict[str, Any]) -> None:
    ConversionOptions.pick(given).require("model", "run_dir")
    folder = given.pop("run_dir")
    nmt_tf.Run(folder).convert(**given)
    print(folder)


COMMAND = Command("nmt_tf.convert", __doc__, (ConversionOptions,), _convert)
