"""Starts `python -m nmt_tf`, which is the same as `nmt-tf`."""

import sys

from nmt_tf.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
