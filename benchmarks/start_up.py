"""How long `export` takes, and `translate` for one line, in several checkouts of the project that take turns."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.processes import run


def _seconds(checkout: Path, command: str, *flags: str) -> float:
    began = time.perf_counter()
    run([sys.executable, "-P", "-m", f"nmt_tf.{command}", *flags], {"PYTHONPATH": str(checkout.absolute())})
    return time.perf_counter() - began


def _one_round(checkout: Path, run_dir: Path) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        (line := Path(folder, "line.txt")).write_text("A dog runs across the grass.\n", encoding="utf-8")
        return [
            _seconds(checkout, "export", f"--run_dir={run_dir}", f"--export_dir={folder}/export"),
            _seconds(checkout, "translate", f"--model={folder}/export", f"--input={line}"),
            _seconds(checkout, "translate", f"--model={run_dir}", f"--input={line}"),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--system", nargs=2, action="append", type=Path, required=True, metavar=("CHECKOUT", "RUN"))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rounds = [[_one_round(*system) for system in options.system] for _ in range(options.rounds)]
    print("| checkout, run | export, s | one line from the export | from the run folder |")
    for number, (checkout, run_dir) in enumerate(options.system):
        cells = (
            f"{statistics.median(each[number][task] for each in rounds):.1f} "
            f"({statistics.median(each[number][task] / each[0][task] for each in rounds):.2f})"
            for task in range(3)
        )
        print(f"| {checkout}, {run_dir} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
