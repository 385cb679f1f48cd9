"""Print how many sentences a second a model translates, with 32 in a call and then with one in a call.

Usage: python time_decoding.py MODEL FILE BEAMS STEPS. A SavedModel has its number of steps built in, and a peer's
SavedModel also has its beam size built in.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

_BATCH = 32
_PASSES = 2
_SINGLY = 8  # one in so many sentences is also sent alone

_Translate = Callable[[list[str]], Any]


def _saved_model(export: str, beams: int) -> Iterator[_Translate]:
    """In a graph session, as in TF Serving."""
    import tensorflow as tf
    import tensorflow_text  # noqa: F401  (registers the SentencePiece ops)

    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], export).signature_def
    signature = signatures["greedy" if beams == 1 and "greedy" in signatures else "serving_default"]
    inputs, outputs = signature.inputs, signature.outputs

    def translate(lines: list[str]) -> Any:
        if "text" in inputs:
            return session.run(outputs["translation"].name, {inputs["text"].name: lines})
        rows = [line.split(" ") for line in lines]
        lengths = [len(row) for row in rows]
        tokens = [row + [""] * (max(lengths) - len(row)) for row in rows]
        return session.run(outputs["tokens"].name, {inputs["tokens"].name: tokens, inputs["length"].name: lengths})

    yield translate


def _ctranslate2(model: str, beams: int, steps: int) -> Iterator[_Translate]:
    """A translating function for each way of dividing the cores among translators and their threads."""
    import ctranslate2

    def on(translators: int, threads: int) -> _Translate:
        engine = ctranslate2.Translator(model, "auto", inter_threads=translators, intra_threads=threads)
        options = {"beam_size": beams, "min_decoding_length": steps, "max_decoding_length": steps}
        share = -(-_BATCH // translators)
        return lambda lines: engine.translate_batch([x.split(" ") for x in lines], max_batch_size=share, **options)

    cores = len(os.sched_getaffinity(0))
    return (on(count, cores // count) for count in range(1, cores + 1) if cores % count == 0)


def _speed(translate: _Translate, calls: list[list[str]]) -> float:
    for lines in calls:  # the first pass optimises the graph and compiles kernels
        translate(lines)
    began = time.perf_counter()
    for lines in calls * _PASSES:
        translate(lines)
    return _PASSES * sum(map(len, calls)) / (time.perf_counter() - began)


def main(model: str, file: str, beams: int, steps: int) -> None:
    lines = Path(file).read_text(encoding="utf-8").splitlines()
    batches = [lines[start : start + _BATCH] for start in range(0, len(lines), _BATCH)]
    singles = [[line] for line in lines[::_SINGLY]]
    ways = _ctranslate2(model, beams, steps) if Path(model, "model.bin").exists() else _saved_model(model, beams)
    speeds = [(_speed(translate, batches), _speed(translate, singles)) for translate in ways]
    print("sentences a second:", *map(max, zip(*speeds, strict=True)))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
