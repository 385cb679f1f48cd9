"""Compare trained runs on one test set: tables here, and a page that adds learning curves and examples.

Significance is measured against the first run.
"""

from typing import Any

import nmt_tf
from nmt_tf.cli.command import ARGUMENTS, Command
from nmt_tf.config.analysis import ComparisonOptions, TestSetOptions


def _compare(given: dict[str, Any]) -> None:
    print(nmt_tf.compare_runs(given.pop(ARGUMENTS), **{"output": ComparisonOptions().output} | given))


COMMAND = Command("nmt_tf.compare", __doc__, (ComparisonOptions, TestSetOptions), _compare, arguments="RUN RUN ...")
