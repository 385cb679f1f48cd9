"""Training and decoding speed beside OpenNMT-tf, Marian, Sockeye and CTranslate2, on Multi30k English-German.

Installs each peer in an environment of its own, and runs the systems in turn, one process at a time.
"""

import collections
import dataclasses
import functools
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks import decoders, trainers
from benchmarks.machine import cpu_name
from benchmarks.processes import PROCESS_SETTINGS, run
from benchmarks.trainers import Measure
from benchmarks.workload import SHAPES, Workload
from nmt_tf.cli.command import Command
from nmt_tf.config.options import Options, option

_OURS, _TUNED = "nmt_tf", ", our settings"
_Results = dict[str, dict[str, list[Measure]]]  # by task and system, for each round


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Benchmark"""

    data_dir: str = option("", "A local folder that holds Multi30k; without it the corpus is downloaded.")
    work_dir: str = option("runs/benchmark", "Where the peers' environments and the runs go.")
    shape: str = option("tiny", "A Transformer preset, or Luong's RNN.", choices=tuple(SHAPES))
    training: bool = option(True, "Measure training.")
    decoding: bool = option(True, "Measure decoding.")
    rounds: int = option(3, "Times that each system is measured; the median is reported.", minimum=1)
    gpu: bool = option(False, "Run on the first visible GPU, and measure nmt_tf with mixed precision and XLA as well.")


def _compare(given: dict[str, Any]) -> None:
    options = _Options.pick(given)
    workload = Workload.prepare(Path(options.work_dir).absolute(), options.data_dir, SHAPES[options.shape], options.gpu)
    peak = float(run([sys.executable, "-m", "benchmarks.machine"], workload.device_settings).log.split()[-1])
    print(f"{cpu_name()}; peak {peak:,.0f} GFLOPS. Target tokens a second: median (range).")
    for is_wanted, measure in ((options.training, _training), (options.decoding, _decoding)):
        results: _Results = collections.defaultdict(lambda: collections.defaultdict(list))
        for task, system, result in measure(workload, options.rounds) if is_wanted else ():
            print(f"{task}, {system}: {result.speed:,.0f}", file=sys.stderr)
            results[task][system].append(result)
        for task, systems in results.items():
            _print_table(task, systems)
            if task == "training":
                share = _median(systems[_OURS]) * workload.training_flops / 1e9 / peak
                print(
                    f"\nAt {workload.training_flops / 1e6:.1f} MFLOP a token, nmt_tf reaches {share:.0%} of the peak."
                )


def _training(workload: Workload, rounds: int) -> Iterator[tuple[str, str, Measure]]:
    is_transformer = workload.shape.model == "transformer"
    peers = {"OpenNMT-tf": trainers.train_opennmt}
    if is_transformer:
        peers |= {"Marian": trainers.train_marian, "Sockeye": trainers.train_sockeye}
    systems: dict[str, tuple[Callable[..., Measure], dict[str, str]]] = {_OURS: (trainers.train_nmt_tf, {})}
    if workload.on_gpu:
        mixed = functools.partial(trainers.train_nmt_tf, precision="auto")
        systems[f"{_OURS}, mixed precision"] = mixed, {}
        if is_transformer:
            systems[f"{_OURS}, mixed precision and XLA"] = functools.partial(mixed, xla=True), {}
    for name, peer in peers.items():
        systems |= {name: (peer, {}), name + _TUNED: (peer, PROCESS_SETTINGS)}
    for _ in range(rounds):
        for name, (train, settings) in systems.items():
            with tempfile.TemporaryDirectory(dir=workload.folder) as folder:
                yield "training", name, train(workload, Path(folder), workload.device_settings | settings)


def _decoding(workload: Workload, rounds: int) -> Iterator[tuple[str, str, Measure]]:
    with tempfile.TemporaryDirectory(dir=workload.folder) as folder:
        ours = decoders.export_nmt_tf(workload, Path(folder, "ours"))
        opennmt = decoders.export_opennmt(workload, Path(folder, "opennmt"))
        systems = {
            _OURS: (ours, PROCESS_SETTINGS | {"TF_NUM_INTRAOP_THREADS": "1"}),
            f"{_OURS}, no settings": (ours, {}),
            "OpenNMT-tf": (opennmt, {}),
            "OpenNMT-tf" + _TUNED: (opennmt, PROCESS_SETTINGS),
        }
        if workload.shape.model == "transformer":
            systems["CTranslate2"] = decoders.export_ctranslate2(workload, Path(folder, "ours")), {}
        for beams in decoders.BEAMS * rounds:
            search = f"beam {beams}" if beams > 1 else "greedy"
            for name, (decoder, settings) in systems.items():
                batched, single = decoder.measure(beams, workload.device_settings | settings)
                yield f"{search}, 32 a call", name, batched
                yield f"{search}, one a call", name, single


def _median(rounds: list[Measure]) -> float:
    return statistics.median(result.speed for result in rounds)


def _print_table(task: str, systems: dict[str, list[Measure]]) -> None:
    print(f"\n| {task} | tokens a second | our ratio | peak GB |\n|---|---|---|---|")
    for name, rounds in systems.items():
        speeds, peaks = zip(*rounds, strict=True)
        speed = f"{_median(rounds):,.0f} ({min(speeds):,.0f} to {max(speeds):,.0f})"
        print(f"| {name} | {speed} | {_median(systems[_OURS]) / _median(rounds):.2f} | {max(peaks):.1f} |", flush=True)


if __name__ == "__main__":
    sys.exit(Command("benchmarks.speed", __doc__, (_Options,), _compare).run(sys.argv[1:]))
