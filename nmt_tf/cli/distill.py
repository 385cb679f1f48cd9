"""Train a small, fast student on a teacher's translations, and export it with greedy search and a shortlist.

The student has the teacher's languages, memory, validation set and test set, unless flags give others. It has
--preset=student and --beam_size=1 in place of the defaults below. --max_minutes covers the whole command.

Run the same command again to resume.
"""

from typing import Any

import nmt_tf
from nmt_tf.cli.command import Command
from nmt_tf.cli.training_report import run_and_report
from nmt_tf.config.distillation import NOT_FOR_A_STUDENT, DistillationOptions
from nmt_tf.config.outputs import Folders
from nmt_tf.config.run import OPTION_GROUPS
from nmt_tf.config.tasks import TRANSLATION

_GROUPS = [group for group in OPTION_GROUPS if getattr(group, "TASK", TRANSLATION) == TRANSLATION]


def _distill(given: dict[str, Any]) -> None:
    run_and_report(nmt_tf.Run.distill, given)


COMMAND = Command(
    "nmt_tf.distill", __doc__, (DistillationOptions, Folders, *_GROUPS), _distill, hidden=NOT_FOR_A_STUDENT
)
