"""Time and memory from a large corpus to the first training step, and how soon an oversized file is refused.

The corpora are synthetic: Multi30k's pairs over and over, each with a serial number that makes it distinct.
"""

import argparse
import gzip
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape

from nmt_tf.corpus import multi30k
from nmt_tf.corpus.pairs import Pairs


def _numbered(pairs: Pairs, count: int) -> Iterator[tuple[str, str]]:
    repeated = itertools.islice(itertools.cycle(pairs), count)
    return ((f"{number}: {source}", f"{number}: {target}") for number, (source, target) in enumerate(repeated))


def _write_tmx(pairs: Pairs, count: int, folder: Path) -> list[str]:
    with (path := folder / "memory.tmx").open("w", encoding="utf-8") as stream:
        stream.write('<tmx version="1.4"><header/><body>\n')
        for number, pair in enumerate(_numbered(pairs, count)):
            code = '<ph x="1">&lt;br/&gt;</ph>' * (number % 5 == 0)
            sides = zip(("en-US", "de-DE"), map(escape, pair), strict=True)
            variants = "".join(f'<tuv xml:lang="{name}"><seg>{code}{text}</seg></tuv>' for name, text in sides)
            stream.write(f"<tu>{variants}</tu>\n")
        stream.write("</body></tmx>\n")
    return [f"--train={path}"]


def _write_plain(pairs: Pairs, count: int, folder: Path) -> list[str]:
    for side, name in enumerate(("source", "target")):
        with (folder / name).open("w", encoding="utf-8") as stream:
            stream.writelines(f"{pair[side]}\n" for pair in _numbered(pairs, count))
    return [f"--train_source={folder / 'source'}", f"--train_target={folder / 'target'}"]


def _start_training(flags: list[str], folder: Path) -> str:
    """Run the train command until it has computed its first gradients or fails, and describe its time and memory."""
    command = [
        sys.executable,
        "-m",
        "nmt_tf.train",
        f"--run_dir={folder / 'run'}",
        "--source_lang=en",
        "--target_lang=de",
    ]
    began, line = time.monotonic(), ""
    with subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr or ():
            if line.startswith("Expected duration"):  # a few gradients have been computed
                process.kill()
                break
        seconds, usage = time.monotonic() - began, os.wait4(process.pid, 0)[2]
    return f"{seconds:6.1f} s {usage.ru_maxrss * 1024 / 1e9:5.2f} GB  {line.strip()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", default="", help="a local copy of Multi30k")
    pairs = multi30k.read_split("train", "en", "de", parser.parse_args().data_dir)
    for name, write, most in (("TMX", _write_tmx, 200_000), ("plain", _write_plain, 3_000_000)):
        for count in (most // 10, most):
            with tempfile.TemporaryDirectory() as folder:
                print(
                    f"{count:9,} {name:5} {_start_training(write(pairs, count, Path(folder)), Path(folder))}",
                    flush=True,
                )
    with tempfile.TemporaryDirectory() as folder:
        (bomb := Path(folder, "bomb.tsv.gz")).write_bytes(gzip.compress(b"a\tb\n" * 25_000_000) * 100)
        with (line := Path(folder, "line.tsv")).open("wb") as stream:
            stream.truncate(10**9)
        for name, path in (("10 GB gzip bomb", bomb), ("1 GB line", line)):
            print(f"{name:15} {_start_training([f'--train={path}'], Path(folder))}")


if __name__ == "__main__":
    main()
