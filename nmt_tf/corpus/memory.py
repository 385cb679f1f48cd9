"""A translation memory's pairs, with their line breaks and all else as people wrote them."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

from nmt_tf.config.lists import as_flag
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.files import read_json, user_path, write_json
from nmt_tf.formats import read_entries
from nmt_tf.formats.entries import ReadOptions, Reason
from nmt_tf.formats.folders import files_in, names_several


def read_memory(names: Sequence[str], options: ReadOptions) -> Pairs:
    """`names` are those of --memory. Drafts, fuzzy entries and empty targets are left out."""
    pairs = Pairs.of(pair for name in names for pair in _finished_pairs(name, options))
    if not pairs:
        raise UserError(f"--memory={as_flag(names)} has no finished translation", "give other files")
    return pairs


def _finished_pairs(name: str, options: ReadOptions) -> Iterator[tuple[str, str]]:
    for path in files_in(name, options.languages) if names_several(name) else [user_path(name)]:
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
