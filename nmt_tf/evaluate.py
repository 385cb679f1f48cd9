"""Starts `python -m nmt_tf.evaluate`."""

import sys

from nmt_tf.cli.evaluate import COMMAND

if __name__ == "__main__":
    sys.exit(COMMAND.run(sys.argv[1:]))
