"""Starts `python -m nmt_tf.distill`."""

import sys

from nmt_tf.cli.distill import COMMAND

if __name__ == "__main__":
    sys.exit(COMMAND.run(sys.argv[1:]))
