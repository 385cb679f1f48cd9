"""What TensorBoard shows. Training and validation are two of its runs, so that they share their charts."""

import html
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams

from nmt_tf.files import atomic, remove_unfinished
from nmt_tf.graph.attention_maps import AttentionMap
from nmt_tf.vocabulary.projector import projector_files

TRAIN, VALIDATION = "train", "validation"  # as Keras names them
_SHADES, _SHADE_EDGES = ("", "░░░", "▒▒▒", "▓▓▓", "███"), (0.1, 0.25, 0.45, 0.7)


class Summaries:
    def __init__(self, folder: Path, options: Mapping[str, Any]) -> None:
        self._folder = folder
        self._writers = {run: tf.summary.create_file_writer(str(folder / run)) for run in (TRAIN, VALIDATION)}
        with self._writers[VALIDATION].as_default():
            hparams.hparams(dict(options))

    def scalars(self, run: str, step: int, values: Mapping[str, float]) -> None:
        with self._writers[run].as_default(step):
            for name, value in values.items():
                tf.summary.scalar(name, value)

    def texts(self, step: int, name: str, rows: Iterable[Mapping[str, str]]) -> None:
        """Show rows of labelled texts. They are indented, so that TensorBoard does not render Markdown or HTML."""
        lines = []
        for row in rows:
            for label, text in row.items():
                lines.append(f"    {label + ':':13}{' '.join(text.splitlines())}")
            lines.append("")
        with self._writers[VALIDATION].as_default(step):
            tf.summary.text(name, "\n".join(lines))

    def attention(self, step: int, maps: Iterable[AttentionMap]) -> None:
        with self._writers[VALIDATION].as_default(step):
            for number, each in enumerate(maps, 1):
                tf.summary.text(f"attention/{number}", attention_table(each))

    def embeddings(self, labels: list[str], vectors: np.ndarray) -> None:
        remove_unfinished(self._folder / VALIDATION)
        for name, text in projector_files(labels, vectors).items():
            with atomic(self._folder / VALIDATION / name) as scratch:
                scratch.write_text(text, encoding="utf-8")

    def flush(self) -> None:
        for writer in self._writers.values():
            writer.flush()


def attention_table(attention: AttentionMap) -> str:
    """As HTML, since an image would need a font for every script. TensorBoard drops colours, so signs shade it."""

    def heading(token: str) -> str:
        return f"<th><pre>{html.escape(token)}</pre></th>"  # or a narrow column would break it

    rows = ["<th></th>" + "".join(map(heading, attention.source))]
    for token, shades in zip(attention.target, np.digitize(attention.weights, _SHADE_EDGES), strict=True):
        rows.append(heading(token) + "".join(f"<td><pre>{_SHADES[shade]}</pre></td>" for shade in shades))
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
