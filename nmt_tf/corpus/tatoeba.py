"""Tatoeba's English sentences with French or Chinese (tatoeba.org, CC BY 2.0), as manythings.org/anki pairs them."""

import functools
import io
import zipfile
import zlib
from pathlib import Path

from nmt_tf.corpus.downloads import cached_file, local_file
from nmt_tf.corpus.pairs import Pairs, hold_out
from nmt_tf.errors import UserError
from nmt_tf.formats.lines import decode_lines, read_lines

ABOUT = "Tatoeba sentences (tatoeba.org, through manythings.org/anki), CC BY 2.0"
LANGUAGES = ("fr", "en", "zh")
_URL = "https://www.manythings.org/anki"  # its files change, so they have no checksums
_STEMS = {"fr": "fra", "zh": "cmn"}


def read_split(split: str, source_lang: str, target_lang: str, data_dir: str) -> Pairs:
    if "en" not in (source_lang, target_lang):
        raise UserError("tatoeba pairs each language with English", "give en as --source_lang or --target_lang")
    stem = _STEMS[target_lang if source_lang == "en" else source_lang]
    member = f"{stem}.txt"
    if data_dir:
        path = local_file(Path(data_dir), "tatoeba", f"{member}.gz")
    else:
        path = cached_file(f"{_URL}/{stem}-eng.zip", "tatoeba", functools.partial(_fault, member))
    pairs = _splits(path, "" if data_dir else member, zlib.crc32(path.read_bytes()))[split]
    return pairs if target_lang == "en" else Pairs(pairs.targets, pairs.sources)


@functools.lru_cache(maxsize=1)
def _splits(path: Path, member: str, checksum: int) -> dict[str, Pairs]:
    """Split by sentence, not by line: many sentences have several translations, and would end up in two sets.

    `member` is the file within a zip archive. The `checksum` keeps a changed file from being taken from the cache.
    """
    lines = decode_lines(io.BytesIO(zipfile.Path(path, member).read_bytes()), str(path)) if member else read_lines(path)
    rows = []
    for number, line in enumerate(lines, 1):
        english, other = (cell.strip() for cell in f"{line}\t".split("\t")[:2])  # a third column credits the authors
        if english and other:
            rows.append((other, english))
        elif english or other:
            raise UserError(f"{path}, line {number}: not English TAB translation", "copy the file again")
    rest, test = hold_out(Pairs.of(rows))
    train, valid = hold_out(rest)
    return {"train": train, "valid": valid, "test": test}


def _fault(member: str, content: bytes) -> str | None:
    try:
        zipfile.ZipFile(io.BytesIO(content)).read(member)
    # The type depends on where the damage is.
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError):
        return f"no whole {member} in it"
    return None
