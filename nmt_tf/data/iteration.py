"""How a tf.data dataset is read."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf


def untuned_iterator(dataset: tf.data.Dataset) -> Iterator[Any]:
    """An iterator without tf.data's autotuning, for a dataset whose threads and buffers are all given.

    Deleting an iterator waits for its tuning thread, which can miss the signal to stop and sleep for up to a minute.
    Training deletes an iterator after every pool, so after every epoch of a small corpus.
    """
    options = tf.data.Options()
    options.autotune.enabled = False
    return iter(dataset.with_options(options))
