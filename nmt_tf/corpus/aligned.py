"""Files whose lines correspond."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats.lines import corpus_lines

_SLIPS_NAMED = 3
_MOST_SEARCHED = 1_000_000  # lines


def stream_aligned(*paths: Path) -> Iterator[tuple[str, ...]]:
    """Each line of all the files. Blank lines past the end of the shortest file do not count."""
    files = list(map(corpus_lines, paths))
    rows = itertools.zip_longest(*files)
    for row in rows:
        if None not in row:
            yield row
            continue
        for further in itertools.chain([row], rows):
            if longer := [number for number, line in enumerate(further) if line and line.strip()]:
                raise _unequal(paths, files, longer[0], row.index(None))


def read_aligned(*paths: Path) -> list[list[str]]:
    """The lines of each file."""
    rows = list(stream_aligned(*paths))
    return [[row[number] for row in rows] for number in range(len(paths))]


def _unequal(paths: tuple[Path, ...], files: list[Iterable[str]], longer: int, shorter: int) -> UserError:
    from nmt_tf.corpus.slips import find_slips  # NumPy would slow every command's start

    more, fewer = (sum(1 for _ in files[number]) for number in (longer, shorter))
    counts = f"{paths[longer]} has {more:,} lines but {paths[shorter]} has {fewer:,}"
    found = find_slips(*(list(itertools.islice(file, _MOST_SEARCHED)) for file in files)) if len(files) == 2 else None
    slips = [slip.describe(str(paths[0]), str(paths[1])) for slip in found or ()]
    return UserError("; ".join([counts, *slips[:_SLIPS_NAMED]]), "line N of one must match line N of the other")
