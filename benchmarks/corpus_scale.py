"""Time and memory from a large corpus to the first training step, and how soon an oversized file is refused.

The corpora are synthetic: Multi30k's pairs over and over, each with a serial number that makes it distinct.
"""

import argparse
import gzip
import itertools
import os
import re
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


def write_plain(pairs: Pairs, count: int, folder: Path) -> list[str]:
    for side, name in enumerate(("source", "target")):
        with (folder / name).open("w", encoding="utf-8") as stream:
            stream.writelines(f"{pair[side]}\n" for pair in _numbered(pairs, count))
    return [f"--train_source={folder / 'source'}", f"--train_target={folder / 'target'}"]


def _memory_of(pid: int) -> int:
    """In bytes, with its child processes."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = [
            child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
        ]
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") + sum(_memory_of(int(child)) for child in children)


def _measured(command: str, flags: list[str], folder: Path) -> str:
    """Run the command until it ends, or has taken its first step of training, and describe its time and memory."""
    line = [sys.executable, "-m", f"nmt_tf.{command}", "--source_lang=en", "--target_lang=de", *flags]
    began, peak, log = time.monotonic(), 0, folder / "log"
    with log.open("w") as stream, subprocess.Popen(line, stdout=stream, stderr=stream) as process:
        while process.poll() is None and not re.search(r"step \d+/\d+", log.read_text()):
            peak = max(peak, _memory_of(process.pid))
            time.sleep(0.1)
        seconds, has_ended = time.monotonic() - began, process.poll() is not None
        process.terminate()  # which leaves a checkpoint
    return f"{seconds:6.1f} s {peak / 1e9:5.2f} GB  {log.read_text().splitlines()[-1] * has_ended}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", default="", help="a local copy of Multi30k")
    parser.add_argument("--pairs", type=int, nargs="*", default=[2_000_000, 20_000_000], help="in two text files")
    parser.add_argument("--tmx", type=int, nargs="*", default=[], help="segments in a TMX file")
    parser.add_argument("--direct", action="store_true", help="give train the files, and do not run prepare")
    options = parser.parse_args()
    pairs = multi30k.read_split("train", "en", "de", options.data_dir)
    for write, count in [*((write_plain, n) for n in options.pairs), *((_write_tmx, n) for n in options.tmx)]:
        with tempfile.TemporaryDirectory() as name:
            flags = write(pairs, count, folder := Path(name))
            if not options.direct:
                print(f"{count:10,} prepare {_measured('prepare', [*flags, f'--output_dir={folder}/out'], folder)}")
                flags = [f"--prepared={folder}/out"]
            for label in ("train", "restart"):
                print(
                    f"{count:10,} {label:7} {_measured('train', [*flags, f'--run_dir={folder}/run'], folder)}",
                    flush=True,
                )
    with tempfile.TemporaryDirectory() as name:
        (bomb := Path(name, "bomb.tsv.gz")).write_bytes(gzip.compress(b"a\tb\n" * 25_000_000) * 100)
        with (line := Path(name, "line.tsv")).open("wb") as stream:
            stream.truncate(10**9)
        for label, path in (("10 GB gzip bomb", bomb), ("1 GB line", line)):
            print(f"{label:18} {_measured('train', [f'--train={path}', f'--run_dir={name}/run'], Path(name))}")


if __name__ == "__main__":
    main()
