"""From the data options to the corpora that they name, each in one direction, and read a block at a time."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.aligned import stream_aligned
from nmt_tf.corpus.audit import AS_WRITTEN, Audit, CorpusView
from nmt_tf.corpus.directions import Sorter
from nmt_tf.corpus.documents import (
    Sides,
    are_documents,
    document_entries,
    paired_names,
    partners_by_direction,
    refuse_lone_document,
)
from nmt_tf.corpus.named import read_named
from nmt_tf.corpus.reading import Reading, list_dropped
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats.catalogues import is_catalogue, joined_by_key
from nmt_tf.formats.entries import Entry, Languages, ReadOptions, Reason
from nmt_tf.formats.folders import names_several

BLOCK = 65_536  # pairs
_BLOCK_CHARACTERS = 20_000_000
_AT_ONCE = 1024
_SIDE_NAMES = "the source", "the target"

NamedReader = tuple[str, Callable[[ReadOptions], Iterable[Entry]]]  # a file's name, and what reads it


@dataclasses.dataclass(frozen=True)
class Source:
    name: str
    corpus: int  # its number among the corpora that the options name
    options: ReadOptions
    files: Sequence[NamedReader]
    is_folder: bool = False
    side_names: tuple[str, str] = _SIDE_NAMES
    # Filled as it is read. For each table among the files: its name, and which columns were taken.
    columns: list[tuple[str, str]] = dataclasses.field(default_factory=list)

    def whole(self) -> Reading:
        return Reading.joined(list(self._pieces()))

    def blocks(self) -> Iterator[Reading]:
        """At least one. The last takes in what is left, as a few lines alone would not show a slip."""
        full: list[Reading] = []
        pieces, pairs, characters = [], 0, 0
        for piece in self._pieces():
            pieces.append(piece)
            pairs += len(piece.pairs)
            characters += sum(map(len, piece.pairs.sources + piece.pairs.targets))
            if pairs >= BLOCK or characters >= _BLOCK_CHARACTERS:
                if full:
                    yield Reading.joined(full)
                full, pieces, pairs, characters = pieces, [], 0, 0
        yield Reading.joined(full + pieces)

    def require_text(self, counts: Mapping[Reason, int], kind: type[Audit]) -> None:
        """`counts` are of the reasons that its files give."""
        if not counts.get(Reason.NONE):
            dropped = f" ({listed})" if (listed := list_dropped(counts)) else ""
            raise UserError(f"{self.name}: empty, with no usable text{dropped}", f"give {kind.WANTED}")

    def _pieces(self) -> Iterator[Reading]:
        for number, (name, read) in enumerate(self.files):
            told: list[str] = []
            entries = iter(read(dataclasses.replace(self.options, tell_columns=told.append)))
            while (piece := Reading.of(itertools.islice(entries, _AT_ONCE), number)).pairs:
                yield piece
            self.columns.extend((name, description) for description in told)


def read_options(config: DataConfig, view: CorpusView = AS_WRITTEN) -> ReadOptions:
    return ReadOptions(
        *config.direction, config.columns, config.sheet, drop_codes=view.drop_codes, encoder=config.encoder
    )


def sources_of(config: DataConfig, split: str, view: CorpusView, kind: type[Audit]) -> list[Source]:
    sorter = Sorter(config.directions, read_options(config, view))
    both, sources, targets = ([*map(user_path, names)] for names in config.files(split))
    is_parallel = len(kind.SIDES) == 2
    if len(sources) != len(targets):
        raise UserError(
            f"--{split}_source names {len(sources)} file(s) and --{split}_target {len(targets)}", "pair them"
        )

    def named(options: ReadOptions) -> Iterable[Entry]:
        return kind.used(_numbered(read_named(config.corpus, split, options.languages, config.data_dir)))

    def in_file(path: Path, options: ReadOptions) -> Iterable[Entry]:
        return kind.used(kind.read(path, options))

    found, numbers = [], itertools.count()

    def add(
        name: str,
        by_direction: Mapping[Languages, Sequence[NamedReader]],
        is_folder: bool = False,
        side_names: tuple[str, str] = _SIDE_NAMES,
    ) -> None:
        corpus = next(numbers)
        for direction, files in by_direction.items():
            label = f"{name} ({'-'.join(direction)})" if config.is_multilingual else name
            found.append(Source(label, corpus, sorter.options(direction), files, is_folder, side_names))

    def add_documents(sides: Sides) -> None:
        readers = {
            direction: [("{} and {}".format(*files), functools.partial(document_entries, *files)) for files in pairs]
            for direction, pairs in partners_by_direction(sides, config, warns=True).items()
        }
        add(" and ".join(map(str, dict.fromkeys(sides))), readers, is_folder=sides[0].is_dir())

    if config.corpus and (split == "train" or not (both or sources)):
        add(config.corpus, dict.fromkeys(config.directions, ((config.corpus, named),)))
    for path in paired_names(both, config.directions) if is_parallel else both:
        if isinstance(path, tuple):
            add_documents(path)
            continue
        if is_parallel:
            refuse_lone_document(path)
        readers = {
            direction: [(str(file), functools.partial(in_file, file)) for file in files]
            for direction, files in sorter.files_in(path).items()
        }
        add(str(path), readers, is_folder=names_several(str(path)))
    for sides in zip(sources, targets, strict=True):
        if is_parallel and are_documents(*sides):
            add_documents(sides)
            continue
        name, read = "{} and {}".format(*sides), functools.partial(_two_files, *sides)
        add(name, {sorter.direction_of(*sides): [(name, read)]}, side_names=(str(sides[0]), str(sides[1])))
    return found


def _two_files(source: Path, target: Path, options: ReadOptions) -> Iterable[Entry]:
    if is_catalogue(source) and is_catalogue(target):
        return joined_by_key(source, target, options.languages)
    return _numbered(stream_aligned(source, target))


def _numbered(pairs: Iterable[Sequence[str]]) -> Iterator[Entry]:
    return (Entry(line, source, target) for line, (source, target) in enumerate(pairs, 1))
