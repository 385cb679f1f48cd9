"""Starts `python -m nmt_tf.convert`."""

import sys

from nmt_tf.cli.convert import COMMAND

if __name__ == "__main__":
    sys.exit(COMMAND.run(sys.argv[1:]))
