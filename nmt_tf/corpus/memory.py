"""A translation memory's pairs, with their line breaks and all else as people wrote them."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from nmt_tf.config.lists import as_flag
from nmt_tf.corpus.aligning.tags import may_be_swapped
from nmt_tf.corpus.documents import Sides, document_entries, paired_names, partners, refuse_lone_document
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.files import read_json, write_json
from nmt_tf.formats import read_entries
from nmt_tf.formats.entries import ReadOptions, Reason
from nmt_tf.formats.folders import files_in, names_several


def read_memory(names: Sequence[str], options: ReadOptions) -> Pairs:
    """`names` are those of --memory. Drafts, fuzzy entries and empty targets are left out."""
    pairs = Pairs.of(pair for name in paired_names(names, [options.languages]) for pair in _pairs_in(name, options))
    if not pairs:
        raise UserError(f"--memory={as_flag(names)} has no finished translation", "give other files")
    return pairs


def _pairs_in(name: Path | Sides, options: ReadOptions) -> Iterator[tuple[str, str]]:
    return _aligned_pairs(name, options) if isinstance(name, tuple) else _finished_pairs(name, options)


def _aligned_pairs(sides: Sides, options: ReadOptions) -> Iterator[tuple[str, str]]:
    """A match is returned as it stands, so a pair is left out if it is not known which tag is which."""
    for files in partners(*sides, options.languages, warns=True):
        for _, source, target, reason in document_entries(*files, options):
            if reason == Reason.NONE and not may_be_swapped(source):
                yield source, target


def _finished_pairs(name: Path, options: ReadOptions) -> Iterator[tuple[str, str]]:
    refuse_lone_document(name)
    for path in files_in(str(name), options.languages) if names_several(str(name)) else [name]:
        for _, source, target, reason in read_entries(path, dataclasses.replace(options, drop_codes=None)):
            if reason == Reason.NONE and source.strip() and target.strip():
                yield source, target


def save_memory(pairs: Pairs | None, path: Path) -> None:
    if pairs:
        write_json(path, vars(pairs))
    else:
        path.unlink(missing_ok=True)


def load_memory(path: Path) -> Pairs | None:
    return Pairs(**read_json(path)) if path.is_file() else None
