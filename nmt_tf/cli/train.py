"""Train a translator on parallel text, or a language model on plain text, and export it as one SavedModel.

Unless given, the model's size, the vocabulary, the optimiser and its rate, the batch, the warm-up, dropout and the
limit follow from the corpus, the run's length and the device, in place of the defaults below. Training prints them.

Run the same command again to resume. Raise a limit to continue a finished run.

All local GPUs are used, and all the workers that TF_CONFIG names.
"""

from typing import Any

import nmt_tf
from nmt_tf.cli.command import Command
from nmt_tf.cli.training_report import run_and_report
from nmt_tf.config.outputs import AfterTraining, Folders
from nmt_tf.config.run import OPTION_GROUPS


def _train(given: dict[str, Any]) -> None:
    run_and_report(nmt_tf.Run.train, given)


COMMAND = Command("nmt_tf.train", __doc__, (Folders, AfterTraining, *OPTION_GROUPS), _train)
