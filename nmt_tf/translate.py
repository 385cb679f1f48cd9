"""Starts `python -m nmt_tf.translate`."""

import sys

from nmt_tf.cli.translate import COMMAND

if __name__ == "__main__":
    sys.exit(COMMAND.run(sys.argv[1:]))
