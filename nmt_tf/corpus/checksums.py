"""The checksums by which a resumed run knows its data."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from nmt_tf.config.data import SPLITS, DataConfig, file_list
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.files import user_path
from nmt_tf.formats.catalogues import source_catalogue
from nmt_tf.formats.folders import files_in, names_several


def of_pairs(parts: Sequence[Pairs]) -> str:
    digest = hashlib.sha256()
    for pairs in parts:
        for source, target in pairs:
            digest.update(f"{source}\n{target}\n".encode())
        digest.update(b"\n")
    return digest.hexdigest()


def of_files(config: DataConfig, named: Sequence[Pairs]) -> str:
    """Of all that decides the pairs, except our own reading: the files' bytes, the flags, and a `named` corpus.

    It is "" where no release can read the pairs differently, as there is no file with both sides.
    """
    if not (config.train or config.valid):
        return ""
    digest = hashlib.sha256(repr((config.columns, config.sheet, bool(config.corpus_weights), of_pairs(named))).encode())
    for names in (names for split in SPLITS for names in config.files(split)):
        for path in _paths(names, config):
            if not path.is_file():  # a pipe cannot be read again
                return ""
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        digest.update(b"\n")
    return digest.hexdigest()


def _paths(names: str, config: DataConfig) -> Iterator[Path]:
    languages = config.source_lang, config.target_lang
    for name in file_list(names):
        for path in files_in(name, languages) if names_several(name) else [user_path(name)]:
            yield from filter(None, (source_catalogue(path, languages), path))
