"""What TensorBoard shows."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams

_PIXELS = 12  # for each token of an attention image


class Summaries:
    def __init__(self, folder: Path, options: Mapping[str, Any]) -> None:
        self._writer = tf.summary.create_file_writer(str(folder))
        with self._writer.as_default():
            hparams.hparams(dict(options))

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        with self._writer.as_default(step):
            for name, value in values.items():
                tf.summary.scalar(name, value)

    def texts(self, step: int, name: str, rows: Iterable[Mapping[str, str]]) -> None:
        """Show rows of labelled texts. They are indented, so that TensorBoard does not render Markdown or HTML."""
        lines = []
        for row in rows:
            for label, text in row.items():
                lines.append(f"    {label + ':':13}{' '.join(text.splitlines())}")
            lines.append("")
        with self._writer.as_default(step):
            tf.summary.text(name, "\n".join(lines))

    def attention(self, step: int, maps: Iterable[np.ndarray]) -> None:
        """Each map is [target, source]."""
        with self._writer.as_default(step):
            for number, weights in enumerate(maps, 1):
                image = np.kron(weights / weights.max(), np.ones((_PIXELS, _PIXELS), np.float32))
                tf.summary.image(f"attention/{number}", image[None, :, :, None])

    def flush(self) -> None:
        self._writer.flush()
