"""Starts `python -m nmt_tf.analyze`."""

import sys

from nmt_tf.cli.analyze import COMMAND

if __name__ == "__main__":
    sys.exit(COMMAND.run(sys.argv[1:]))
