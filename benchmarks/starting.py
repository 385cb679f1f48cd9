"""How long an export takes with and without LiteRT, and how soon `translate` gives its first line on each engine."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.processes import run


def _timed(command: Sequence[str], until: str = "") -> tuple[float, float]:
    """Seconds, and the most memory in GB."""
    began = time.perf_counter()
    peak = run([sys.executable, *command], until=until).peak_gb
    return time.perf_counter() - began, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run_dir", required=True, type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for flag in ("--nolitert", "--litert"):
            seconds, _ = _timed(["-m", "nmt_tf.export", f"--run_dir={options.run_dir}", f"--export_dir={folder}", flag])
            print(f"export {flag}: {seconds:.0f} s")
        (text := Path(folder, "text")).write_text("The file could not be saved in this folder.\n")
        translate = ["-m", "nmt_tf.translate", f"--model={folder}", f"--input={text}", "--output_format=jsonl"]
        commands = {"import tensorflow": ["-uc", "import tensorflow; print('confidence')"]}
        commands |= {f"translate --engine={own}": [*translate, f"--engine={own}"] for own in ("litert", "tensorflow")}
        rounds = [{name: _timed(own, "confidence") for name, own in commands.items()} for _ in range(options.rounds)]
    for name in commands:
        seconds, peak = (statistics.median(each[name][field] for each in rounds) for field in (0, 1))
        print(f"{name}: the first line after {seconds:.2f} s, with {peak:.2f} GB")


if __name__ == "__main__":
    main()
