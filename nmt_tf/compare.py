"""Starts `python -m nmt_tf.compare`."""

import sys

from nmt_tf.cli.compare import COMMAND

if __name__ == "__main__":
    sys.exit(COMMAND.run(sys.argv[1:]))
