"""Starts `python -m nmt_tf.export`."""

import sys

from nmt_tf.cli.export import COMMAND

if __name__ == "__main__":
    sys.exit(COMMAND.run(sys.argv[1:]))
