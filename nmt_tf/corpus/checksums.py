"""The checksums by which a resumed run knows its data, and by which shards are known to be up to date."""

import contextlib
import hashlib
import itertools
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from nmt_tf.config.data import SPLITS, DataConfig
from nmt_tf.config.lists import as_flag
from nmt_tf.corpus.audit import Audit, CorpusView
from nmt_tf.corpus.documents import Sides, are_documents, paired_names, partners_by_direction
from nmt_tf.corpus.named import read_named
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.files import read_json, user_path, write_json
from nmt_tf.formats.catalogues import source_catalogue
from nmt_tf.formats.direction import OtherLanguages
from nmt_tf.formats.folders import files_in, names_several
from nmt_tf.version import __version__

_FOR_TRAINING = {"text_policy", "vocab_type", "vocab_size", "max_length", "subword_sampling", "language_temperature"}
_SIZES_FILE = "sizes.json"


def as_bytes(pairs: Pairs) -> bytes:
    return "".join([f"{source}\n{target}\n" for source, target in pairs]).encode()


def of_pairs(parts: Sequence[Pairs]) -> str:
    return hashlib.sha256(b"".join(as_bytes(pairs) + b"\n" for pairs in parts)).hexdigest()


def of_files(config: DataConfig, named: Sequence[Pairs]) -> str:
    """Of all that decides the pairs, except our own reading: the files' bytes, the flags, and a `named` corpus.

    It is "" where no release can read the pairs differently, as all files are plain lines.
    """
    if not (config.train or config.valid or _documents(config, "train") or _documents(config, "valid")):
        return ""
    flags = as_flag(config.columns), config.sheet, bool(config.corpus_weights)
    digest = hashlib.sha256(repr((*flags, of_pairs(named))).encode())
    for paths in (paths for split in SPLITS for paths in _files(config, split)):
        for path in paths:
            if not path.is_file():  # a pipe cannot be read again
                return ""
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        digest.update(b"\n")
    return digest.hexdigest()


def of_inputs(config: DataConfig, view: CorpusView, kind: type[Audit], avoided: object) -> str:
    """Of all that the audit depends on. A file is known by its size and its times, and so is not read."""
    options = {name: value for name, value in config.as_flags().items() if name not in _FOR_TRAINING}
    view_names = [getattr(each, "__name__", each) for each in view]
    facts: list[object] = [__version__, options, view_names, kind.UNIT, avoided]
    for split in SPLITS:
        for path in itertools.chain(*_files(config, split)):
            state = path.stat() if path.is_file() else None
            facts.append((path, state.st_size, state.st_mtime_ns, state.st_ctime_ns) if state else uuid.uuid4())
        if config.corpus and (split == "train" or not any(config.files(split))):
            facts += (of_pairs([read_named(config.corpus, split, way, config.data_dir)]) for way in config.directions)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _files(config: DataConfig, split: str) -> list[list[Path]]:
    """The files that are read for each of the split's three flags. All documents count to the first."""
    documents = _documents(config, split)
    taken = set(itertools.chain(*documents))
    both, *sides = (
        list(_paths([name for name in names if user_path(name) not in taken], config)) for names in config.files(split)
    )
    pairs = (pair for each in documents for found in partners_by_direction(each, config).values() for pair in found)
    return [[*both, *itertools.chain(*pairs)], *sides]


def _documents(config: DataConfig, split: str) -> list[Sides]:
    both, sources, targets = config.files(split)
    named = [each for each in paired_names(both, config.directions) if isinstance(each, tuple)]
    sides = zip(map(user_path, sources), map(user_path, targets), strict=False)
    return named + [each for each in sides if are_documents(*each)]


def _paths(names: Sequence[str], config: DataConfig) -> Iterator[Path]:
    for name in names:
        found: list[Path] = []
        for languages in config.directions:
            with contextlib.suppress(OtherLanguages):  # reading objects to that, unless it has another direction
                for path in files_in(name, languages) if names_several(name) else [user_path(name)]:
                    found += filter(None, (source_catalogue(path, languages), path))
        yield from dict.fromkeys(found) if config.is_multilingual else found


def record_sizes(folder: Path, files: Sequence[Path]) -> None:
    """Of the sets that `prepare` writes for people, and that training does not read."""
    write_json(folder / _SIZES_FILE, {file.name: file.stat().st_size for file in files})


def require_unedited(folder: Path) -> None:
    for name, size in read_json(folder / _SIZES_FILE).items() if (folder / _SIZES_FILE).is_file() else ():
        if (file := folder / name).is_file() and file.stat().st_size != size:
            raise UserError(
                f"{file} was changed, and --prepared reads only the shards", "prepare again from it, or delete it"
            )
