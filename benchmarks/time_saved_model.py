"""Print the seconds that a SavedModel takes over a file, 32 lines a call, in a graph session as in TF Serving.

Runs in each system's own environment: python time_saved_model.py EXPORT FILE
"""

import sys
import time
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401  (registers the SentencePiece ops)

_BATCH = 32
_PASSES = 2


def _feed(signature: Any, lines: list[str]) -> dict[str, Any]:
    if "text" in signature.inputs:
        return {signature.inputs["text"].name: lines}
    rows = [line.split(" ") for line in lines]
    longest = max(map(len, rows))
    return {
        signature.inputs["tokens"].name: [row + [""] * (longest - len(row)) for row in rows],
        signature.inputs["length"].name: [len(row) for row in rows],
    }


def main(export: str, file: str) -> None:
    lines = Path(file).read_text(encoding="utf-8").splitlines()
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signature = tf.compat.v1.saved_model.load(session, ["serve"], export).signature_def["serving_default"]
        fetches = [signature.outputs["translation" if "text" in signature.inputs else "tokens"].name]
        feeds = [_feed(signature, lines[start : start + _BATCH]) for start in range(0, len(lines), _BATCH)]
        for feed in feeds:  # the first pass optimises the graph and compiles kernels
            session.run(fetches, feed)
        began = time.perf_counter()
        for feed in feeds * _PASSES:
            session.run(fetches, feed)
        print((time.perf_counter() - began) / _PASSES)


if __name__ == "__main__":
    main(*sys.argv[1:])
