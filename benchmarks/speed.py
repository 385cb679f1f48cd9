"""Training and SavedModel decoding speed against OpenNMT-tf, on Multi30k English-German, at one shape.

Installs OpenNMT-tf in an environment of its own, and runs the systems in turn, one process at a time.
"""

import dataclasses
import json
import platform
import re
import shutil
import statistics
import sys
from pathlib import Path
from typing import Any

from benchmarks.systems import SHAPES, NmtTf, OpenNmtTf, System, Workload
from nmt_tf.cli.command import Command
from nmt_tf.config.options import Options, option
from nmt_tf.config.training import usable_cores


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Benchmark"""

    data_dir: str = option("", "A local folder that holds Multi30k; without it the corpus is downloaded.")
    work_dir: str = option("runs/benchmark", "Where the peer's environment and the runs go.")
    model: str = option("transformer", "The tiny Transformer, or Luong's RNN.", choices=tuple(SHAPES))
    rounds: int = option(3, "Times that each system is measured; the median is reported.", minimum=1)


def _compare(given: dict[str, Any]) -> None:
    options = _Options.pick(given)
    work_dir = Path(options.work_dir).absolute()
    workload = Workload.prepare(work_dir, options.data_dir, options.model)
    systems: list[System] = [NmtTf(workload), OpenNmtTf(workload, tuned=False), OpenNmtTf(workload, tuned=True)]
    speeds: dict[str, list[tuple[float, float]]] = {system.name: [] for system in systems}
    for number in range(1, options.rounds + 1):
        for system in systems:
            folder = work_dir / "benchmark_run"
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            training, decoding = system.train(folder), system.decode(folder)
            speeds[system.name].append((training, decoding))
            print(f"round {number}, {system.name}: trains {training:,.0f}, decodes {decoding:,.0f}", file=sys.stderr)
    (work_dir / f"speed_{options.model}.json").write_text(json.dumps(speeds, indent=2))
    _print_table(speeds)


def _print_table(speeds: dict[str, list[tuple[float, float]]]) -> None:
    print(f"{_cpu_name()}, {usable_cores()} cores. Target tokens a second: median (range).\n")
    print("| system | training | our ratio | beam-4 decoding | our ratio |\n|---|---|---|---|---|")
    ours = [statistics.median(column) for column in zip(*speeds[NmtTf.name], strict=True)]
    for name, rounds in speeds.items():
        cells = [name]
        for our_speed, column in zip(ours, zip(*rounds, strict=True), strict=True):
            median = statistics.median(column)
            cells += [f"{median:,.0f} ({min(column):,.0f} to {max(column):,.0f})", f"{our_speed / median:.2f}"]
        print(f"| {' | '.join(cells)} |")


def _cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return match[1] if match else platform.machine()


if __name__ == "__main__":
    sys.exit(Command("benchmarks.speed", __doc__, (_Options,), _compare).run(sys.argv[1:]))
