"""Tatoeba's French and English sentences (tatoeba.org, CC BY 2.0), as manythings.org/anki pairs them."""

import functools
import io
import zipfile
import zlib
from pathlib import Path

from nmt_tf.corpus.downloads import cached_file, local_file
from nmt_tf.corpus.lines import decode_lines, read_lines
from nmt_tf.corpus.pairs import Pairs, hold_out
from nmt_tf.errors import UserError

ABOUT = "Tatoeba sentences (tatoeba.org, through manythings.org/anki), CC BY 2.0"
LANGUAGES = ("fr", "en")
_URL = "https://www.manythings.org/anki/fra-eng.zip"  # its content changes, so it has no checksum
_MEMBER = "fra.txt"


def read_split(split: str, source_lang: str, target_lang: str, data_dir: str) -> Pairs:
    if data_dir:
        path = local_file(Path(data_dir), "tatoeba", f"{_MEMBER}.gz")
        lines = read_lines(path)
    else:
        path = cached_file(_URL, "tatoeba", _fault)
        lines = list(decode_lines(io.BytesIO(zipfile.Path(path, _MEMBER).read_bytes()), str(path)))
    pairs = _splits(path, tuple(lines))[split]
    return pairs if source_lang == "fr" else Pairs(pairs.targets, pairs.sources)


@functools.lru_cache(maxsize=1)
def _splits(path: Path, lines: tuple[str, ...]) -> dict[str, Pairs]:
    """Many sentences have several translations, so a split by line would test on trained sentences."""
    rows = []
    for number, line in enumerate(lines, 1):
        english, french = (cell.strip() for cell in f"{line}\t".split("\t")[:2])  # a third column credits the authors
        if english and french:
            rows.append((french, english))
        elif english or french:
            raise UserError(f"{path}, line {number}: not English TAB French; copy the file again")
    rest, test = hold_out(Pairs.of(rows))
    train, valid = hold_out(rest)
    return {"train": train, "valid": valid, "test": test}


def _fault(content: bytes) -> str | None:
    try:
        zipfile.ZipFile(io.BytesIO(content)).read(_MEMBER)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError):  # by where the damage is
        return f"no whole {_MEMBER} in it"
    return None
