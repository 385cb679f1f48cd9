"""The peak memory of a process that serves the largest requests which `batching.config` lets run at once."""

import argparse
import random
import time
from pathlib import Path

from benchmarks.latency import in_new_process, open_export, peak_mib
from nmt_tf.config.search import MAX_ROW_BYTES
from nmt_tf.formats.lines import read_lines


def _serve(export: Path, rows: list[str]) -> str:
    translate, began = open_export(export), time.perf_counter()
    translate(rows)
    return f"{time.perf_counter() - began:.0f} | {peak_mib():,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--export", type=Path, required=True, help="One numbered export.")
    parser.add_argument("--input", type=Path, required=True, help="Source sentences, one on each line.")
    parser.add_argument("--rows", type=int, default=63)
    options, rng = parser.parse_args(), random.Random(0)
    words = [word for line in read_lines(options.input) for word in line.split() if word.isalpha()]

    def row(separator: str) -> str:
        return separator.join(rng.choices(words, k=MAX_ROW_BYTES // 2)).encode()[:MAX_ROW_BYTES].decode(errors="ignore")

    sentence = " ".join(rng.choices(words, k=112))
    print("| rows | seconds | peak MiB |\n|---|---|---|")
    for name, separator in {"a word on each line": "\n", "words without any full stop": " "}.items():
        rows = [sentence, *(row(separator) for _ in range(options.rows))]
        print(f"| {name} | {in_new_process(_serve, options.export, rows)} |", flush=True)


if __name__ == "__main__":
    main()
