"""Starts `python -m nmt_tf.train`."""

import sys

from nmt_tf.cli.train import COMMAND

if __name__ == "__main__":
    sys.exit(COMMAND.run(sys.argv[1:]))
