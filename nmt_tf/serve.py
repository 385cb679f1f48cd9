"""Starts `python -m nmt_tf.serve`."""

import sys

from nmt_tf.cli.serve import COMMAND

if __name__ == "__main__":
    sys.exit(COMMAND.run(sys.argv[1:]))
