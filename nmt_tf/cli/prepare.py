"""Audit text as nmt_tf.train does, without training: what would be dropped, and where files slip.

With --output_dir, it leaves shards for nmt_tf.train --prepared.
"""

import sys
from typing import Any

import nmt_tf
from nmt_tf.cli.command import Command
from nmt_tf.config.data import DataConfig
from nmt_tf.config.options import refuse_without
from nmt_tf.config.outputs import PreparationOptions


def _prepare(given: dict[str, Any]) -> None:
    from nmt_tf.corpus.report import RefusedCorpus

    refuse_without(given, "output_dir", "output_format")
    try:
        print(nmt_tf.audit(**given))
    except RefusedCorpus as error:
        print(error.report)
        raise
    if not given.get("output_dir"):
        print("Give --output_dir to have the sets and the dropped pairs written.", file=sys.stderr)


COMMAND = Command("nmt_tf.prepare", __doc__, (PreparationOptions, DataConfig), _prepare, hidden=["prepared"])
