"""Files whose lines correspond."""

from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats.lines import read_lines

_SLIPS_NAMED = 3


def read_aligned(*paths: Path) -> list[list[str]]:
    """The lines of each file. Blank lines past the end of the shortest file do not count."""
    files = [read_lines(path) for path in paths]
    shortest = min(files, key=len)
    for path, lines in zip(paths, files, strict=True):
        if any(line.strip() for line in lines[len(shortest) :]):
            from nmt_tf.corpus.slips import find_slips  # NumPy would slow every command's start

            counts = f"{path} has {len(lines):,} lines but {paths[files.index(shortest)]} has {len(shortest):,}"
            found = find_slips(*files) if len(files) == 2 else None
            slips = [slip.describe(str(paths[0]), str(paths[1])) for slip in found or ()]
            raise UserError("; ".join([counts, *slips[:_SLIPS_NAMED]]), "line N of one must match line N of the other")
    return [lines[: len(shortest)] for lines in files]
