"""See what a model has learned, or what a text is like."""

from nmt_tf.analyze import align, attention, cells, embeddings, segment, vocabulary
from nmt_tf.cli.command import Subcommands

_COMMAND = Subcommands(
    "nmt_tf.analyze", __doc__, [each.COMMAND for each in (attention, embeddings, cells, vocabulary, align, segment)]
)
