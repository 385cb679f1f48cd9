"""An export in a graph session, as TF Serving runs it: latency by settings, many threads at once, and large rows."""

import concurrent.futures
import contextlib
import dataclasses
import functools
import multiprocessing
import os
import random
import resource
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.processes import PROCESS_SETTINGS
from nmt_tf.cli.command import Command
from nmt_tf.config.options import Options, option
from nmt_tf.config.search import MAX_ROW_BYTES
from nmt_tf.errors import UserError
from nmt_tf.formats.lines import read_lines
from nmt_tf.runs.exports import find_model

_OURS = PROCESS_SETTINGS | {"TF_NUM_INTRAOP_THREADS": "1", "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "2048"}
_SETTINGS = {
    "the server's defaults": {},
    "ours": _OURS,
    "ours, with oneDNN off": _OURS | {"TF_ENABLE_ONEDNN_OPTS": "0"},
}
_REQUESTS = {1: 400, 32: 100}  # sentences in a request: how many such requests are timed
_TURNS = 20
_THREADS = 8
_ROW_BYTES = (MAX_ROW_BYTES // 10, MAX_ROW_BYTES, 10 * MAX_ROW_BYTES)  # the last is refused


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Benchmark"""

    model: str = option("", "An export, or a folder of numbered exports.")
    input: str = option("", "Source sentences, one on each line.")
    requests: int = option(10_000, f"Requests of one sentence that {_THREADS} threads send.", minimum=100)


@functools.cache
def open_export(export: Path) -> Callable[[list[str]], list[bytes]]:
    import tensorflow as tf
    import tensorflow_text  # noqa: F401  (registers the SentencePiece ops)

    tf.get_logger().setLevel("ERROR")
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        signature = tf.compat.v1.saved_model.load(session, ["serve"], str(export)).signature_def["serving_default"]
    fetches = {name: info.name for name, info in signature.outputs.items()}
    return lambda texts: list(session.run(fetches, {signature.inputs["text"].name: texts})["translation"])


def _milliseconds(export: Path, requests: list[list[str]]) -> list[float]:
    translate, times = open_export(export), []
    for request in requests:
        began = time.perf_counter()
        translate(request)
        times.append(1000 * (time.perf_counter() - began))
    return times


def _latencies(export: Path, lines: list[str]) -> dict[str, list[float]]:
    """The settings take turns, so that a busy machine slows all alike."""
    figures: dict[str, list[float]] = {name: [] for name in _SETTINGS}
    with contextlib.ExitStack() as stack:
        processes = {name: stack.enter_context(_new_process(settings)) for name, settings in _SETTINGS.items()}
        for process in processes.values():
            process.submit(_milliseconds, export, [lines[:1]]).result()  # as the warm-up file does
        rng = random.Random(0)
        for size, count in _REQUESTS.items():
            times: dict[str, list[float]] = {name: [] for name in processes}
            for _ in range(_TURNS):
                requests = [rng.choices(lines, k=size) for _ in range(count // _TURNS)]
                for name, process in processes.items():
                    times[name] += process.submit(_milliseconds, export, requests).result()
            for name, own in times.items():
                figures[name] += [statistics.median(own), statistics.quantiles(own, n=20)[-1]]
    return figures


def _under_load(export: Path, lines: list[str], requests: int) -> str:
    translate = open_export(export)
    alone = [translate([line]) for line in lines]
    differing, peaks = 0, []
    with concurrent.futures.ThreadPoolExecutor(_THREADS) as threads:
        for fifth in range(5):
            numbers = [number % len(lines) for number in range(fifth * requests // 5, (fifth + 1) * requests // 5)]
            differing += sum(threads.map(lambda number: translate([lines[number]]) != alone[number], numbers))
            peaks.append(f"{peak_mib():,.0f}")
    return (
        f"{_THREADS} threads, {requests:,} requests: {differing} differ from one thread's. "
        f"Peak MiB after each fifth: {', '.join(peaks)}."
    )


def _growth(export: Path, text: str) -> str:
    """Seconds, and MiB added to the peak, for a row of `text` repeated to each size."""
    translate, cells = open_export(export), []
    translate([text[:1000]])
    before = peak_mib()
    for size in _ROW_BYTES:
        row = (text * (size // len(text) + 1)).encode()[:size].decode(errors="ignore")
        began = time.perf_counter()
        translate([row])
        cells.append(f"{time.perf_counter() - began:.2f} s, {peak_mib() - before:.0f} MiB")
    return " | ".join(cells)


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _new_process(settings: Mapping[str, str]) -> concurrent.futures.Executor:
    """Start a process with `settings` in its environment, as malloc reads its settings only at start-up."""
    environment = {name: value for name, value in os.environ.items() if name not in _OURS}
    with mock.patch.dict(os.environ, {"TF_CPP_MIN_LOG_LEVEL": "3", **environment, **settings}, clear=True):
        process = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        process.submit(int).result()  # starts it
    return process


def in_new_process(work: Callable[..., str], *arguments: Any) -> str:
    with _new_process(_OURS) as process:
        return process.submit(work, *arguments).result()


def _measure(given: dict[str, Any]) -> None:
    options = _Options.pick(given)
    options.require("model", "input")
    export, lines = find_model(Path(options.model)), read_lines(Path(options.input))
    if not isinstance(export, Path) or not lines:
        raise UserError("give --model an export, not a run folder, and --input a file with sentences")
    columns = [f"{size} a request, {figure} ms" for size in _REQUESTS for figure in ("median", "95th percentile")]
    print(f"| settings | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name, figures in _latencies(export, lines).items():
        print(f"| {name} | {' | '.join(f'{figure:.0f}' for figure in figures)} |", flush=True)
    print(f"\n{in_new_process(_under_load, export, lines, options.requests)}")
    texts = {
        "sentences": " ".join(lines),
        "with tags": " ".join(f"<b>{line.replace(' ', '</b> {x} ', 1)}" for line in lines),
        "one word": "".join(filter(str.isalpha, "".join(lines))),
    }
    print(f"\n| one row | {' | '.join(f'{size:,} bytes' for size in _ROW_BYTES)} |\n|---|{'---|' * len(_ROW_BYTES)}")
    for name, text in texts.items():
        print(f"| {name} | {in_new_process(_growth, export, text)} |", flush=True)


if __name__ == "__main__":
    sys.exit(Command("benchmarks.latency", __doc__, (_Options,), _measure).run(sys.argv[1:]))
