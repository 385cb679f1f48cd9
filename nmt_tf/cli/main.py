"""Neural machine translation: parallel text in, one SavedModel out. `nmt-tf train` is `python -m nmt_tf.train`."""

import sys

from nmt_tf.cli import analyze, compare, convert, distill, evaluate, export, prepare, serve, train, translate
from nmt_tf.cli.command import Subcommands

COMMAND = Subcommands(
    "nmt_tf",
    __doc__,
    [each.COMMAND for each in (prepare, train, distill, translate, evaluate, export, serve, convert, compare, analyze)],
)


def main() -> int:
    return COMMAND.run(sys.argv[1:])
