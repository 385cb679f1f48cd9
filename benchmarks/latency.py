"""An export in a graph session, as TF Serving runs it: latency under several settings, then many threads at once."""

import concurrent.futures
import dataclasses
import multiprocessing
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.systems import PROCESS_SETTINGS
from nmt_tf.cli.command import Command, require
from nmt_tf.config.options import Options, option
from nmt_tf.corpus.lines import read_lines
from nmt_tf.errors import UserError
from nmt_tf.runs.exports import find_model

_OURS = PROCESS_SETTINGS | {"TF_NUM_INTRAOP_THREADS": "1"}
_SETTINGS = {
    "the server's defaults": {},
    "ours": _OURS,
    "ours, with oneDNN off": _OURS | {"TF_ENABLE_ONEDNN_OPTS": "0"},
}
_REQUESTS = {1: 300, 32: 30}  # how many are timed, by their sentences
_THREADS = 8


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Benchmark"""

    model: str = option("", "An export, or a folder of numbered exports.")
    input: str = option("", "Source sentences, one on each line.")
    requests: int = option(10_000, f"Requests of one sentence that {_THREADS} threads send.", minimum=100)


def _open(export: Path) -> Callable[[list[str]], list[bytes]]:
    import tensorflow as tf
    import tensorflow_text  # noqa: F401  (registers the SentencePiece ops)

    tf.get_logger().setLevel("ERROR")
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        signature = tf.compat.v1.saved_model.load(session, ["serve"], str(export)).signature_def["serving_default"]
    fetches = {name: info.name for name, info in signature.outputs.items()}
    return lambda texts: list(session.run(fetches, {signature.inputs["text"].name: texts})["translation"])


def _latencies(export: Path, lines: list[str]) -> str:
    translate, cells = _open(export), []
    translate(lines[:1])  # as the warm-up file does
    for size, count in _REQUESTS.items():
        times = []
        for start in range(0, size * count, size):
            began = time.perf_counter()
            translate([lines[number % len(lines)] for number in range(start, start + size)])
            times.append(1000 * (time.perf_counter() - began))
        cells += [statistics.median(times), statistics.quantiles(times, n=20)[-1]]
    return " | ".join(f"{cell:.0f}" for cell in cells)


def _under_load(export: Path, lines: list[str], requests: int) -> str:
    translate = _open(export)
    alone = [translate([line]) for line in lines]
    differing, peaks = 0, []
    with concurrent.futures.ThreadPoolExecutor(_THREADS) as threads:
        for fifth in range(5):
            numbers = [number % len(lines) for number in range(fifth * requests // 5, (fifth + 1) * requests // 5)]
            differing += sum(threads.map(lambda number: translate([lines[number]]) != alone[number], numbers))
            peaks.append(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f}")
    return (
        f"{_THREADS} threads, {requests:,} requests: {differing} differ from one thread's. "
        f"Peak MiB after each fifth: {', '.join(peaks)}."
    )


def _in_new_process(settings: Mapping[str, str], work: Callable[..., str], *arguments: Any) -> str:
    """malloc reads its settings as a process starts."""
    environment = {name: value for name, value in os.environ.items() if name not in _OURS}
    with (
        mock.patch.dict(os.environ, {"TF_CPP_MIN_LOG_LEVEL": "3", **environment, **settings}, clear=True),
        concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        return process.submit(work, *arguments).result()


def _measure(given: dict[str, Any]) -> None:
    options = _Options.pick(given)
    require(options, "model", "input")
    export, lines = find_model(Path(options.model)), read_lines(Path(options.input))
    if not isinstance(export, Path) or not lines:
        raise UserError("give --model an export, not a run folder, and --input a file with sentences")
    columns = [f"{size} a request, {figure} ms" for size in _REQUESTS for figure in ("median", "95th percentile")]
    print(f"| settings | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name, settings in _SETTINGS.items():
        print(f"| {name} | {_in_new_process(settings, _latencies, export, lines)} |", flush=True)
    print(f"\n{_in_new_process(_OURS, _under_load, export, lines, options.requests)}")


if __name__ == "__main__":
    sys.exit(Command("benchmarks.latency", __doc__, (_Options,), _measure).run(sys.argv[1:]))
