"""Starts `python -m nmt_tf.prepare`."""

import sys

from nmt_tf.cli.prepare import COMMAND

if __name__ == "__main__":
    sys.exit(COMMAND.run(sys.argv[1:]))
