"""Translated documents as a corpus: which names and files belong together, and the pairs that they give."""

import collections
import logging
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.aligning.encoder import encoder_named
from nmt_tf.corpus.aligning.passages import aligned_entries
from nmt_tf.corpus.directions import Sorter
from nmt_tf.errors import UserError
from nmt_tf.files import FilePath, user_path
from nmt_tf.formats import format_of
from nmt_tf.formats.catalogues import source_catalogue
from nmt_tf.formats.documents import is_document, open_document
from nmt_tf.formats.entries import Entry, Languages, ReadOptions, Reason
from nmt_tf.formats.folders import visible_files
from nmt_tf.formats.kinds import ending
from nmt_tf.formats.languages import is_language, is_same, matching

_log = logging.getLogger(__name__)
# Where a name may have its language: fr/, guide.fr.md, guide_fr-CA.docx, README.FR.md.
_TAG = re.compile(r"(?:^|[._ -])([A-Za-z]{2,3}(?:[-_](?:[A-Z]{2}|[A-Z][a-z]{3}|(?<=zh.|pt.)[a-z]{2}))?)$")

Sides = tuple[Path, Path]  # a source and its translation: two files, or two folders


def paired_names(names: Sequence[FilePath], directions: Sequence[Languages]) -> list[Path | Sides]:
    """The names of a flag such as --train. A document, or a folder of them, is paired with the name after it.

    The source comes first, unless the names say the opposite. A folder that is left over holds both languages.
    """
    paths, found = [user_path(name) for name in names], list[Path | Sides]()
    while paths:
        first, *paths = paths
        if paths and _are_documents(first, paths[0], directions):
            sides = first, paths.pop(0)
            is_reversed = _name_a_direction(*sides[::-1], directions) and not _name_a_direction(*sides, directions)
            found.append((sides[1], sides[0]) if is_reversed else sides)
        elif first.is_dir() and _are_documents(first, first, directions):
            found.append((first, first))
        else:
            found.append(first)
    return found


def refuse_lone_document(path: Path) -> None:
    if is_document(path.name) and not path.is_dir():
        raise UserError(f"{path}: a document has one language", "give it after its source, as in en.html,fr.html")


def are_documents(source: Path, target: Path) -> bool:
    """Of two paths that are known to be the sides of one corpus."""
    return (source.is_dir() and target.is_dir()) or (is_document(source.name) and is_document(target.name))


def _are_documents(one: Path, other: Path, directions: Sequence[Languages]) -> bool:
    """A README does not make a folder of PO files one of documents, nor a CSV file a site one of pairs."""
    if not (one.is_dir() and other.is_dir()):
        return not (one.is_dir() or other.is_dir()) and are_documents(one, other)
    is_named = one != other and any(is_same(_language(other), way[1]) for way in directions)
    for files in map(visible_files, {one, other}):
        documents = sum(is_document(file.name) for file in files)
        with_pairs = documents and sum(_holds_pairs(file, directions) for file in files)
        if documents <= with_pairs or (with_pairs and not is_named):
            return False
    return True


def _holds_pairs(file: Path, directions: Sequence[Languages]) -> bool:
    is_read = format_of(file.name) and ending(file.name) not in (".json", ".pot")
    return bool(is_read or any(source_catalogue(file, way) for way in directions))


def _name_a_direction(source: Path, target: Path, directions: Sequence[Languages]) -> bool:
    """Whether one of the paths names its side's language, and neither names another of the run's."""
    languages = [code for way in directions for code in way]
    named = [_language(path) or _language(path.absolute().parent) for path in (source, target)]
    named = [tag if any(is_same(tag, code) for code in languages) else "" for tag in named]
    return any(named) and any(
        all(not tag or is_same(tag, code) for tag, code in zip(named, way, strict=True)) for way in directions
    )


def _language(path: Path) -> str:
    found = _TAG.search(path.stem if is_document(path.name) else path.name)
    return found[1] if found and is_language(found[1].lower()) else ""


def partners_by_direction(sides: Sides, config: DataConfig, warns: bool = False) -> dict[Languages, list[Sides]]:
    """One folder may hold all directions of a multilingual run. Two names say which direction they have."""
    if sides[0] == sides[1] and len(config.source_lang) > 1:  # a name without a code could be in any of them
        raise UserError(f"{sides[0]} holds documents in several languages", "give two folders for each direction")
    sorter = Sorter(config.directions, ReadOptions())
    directions = config.directions if sides[0] == sides[1] else [sorter.direction_of(*sides)]
    return {direction: partners(*sides, direction, warns) for direction in directions}


def partners(source: Path, target: Path, languages: Languages, warns: bool = False) -> list[Sides]:
    """Two files; or those of two folders whose paths in them are the same, but for the languages that they name."""
    if not source.is_dir():
        return [(source, target)]
    targets = _by_neutral_path(target, source, languages[1])
    if source.resolve() == target.resolve():
        if not all(languages):
            raise UserError(f"{source} holds documents", "give --source_lang and --target_lang, or two folders")
        targets = {key: file for key, file in targets.items() if key != file.relative_to(target).parts}
    sources = _by_neutral_path(source, target, languages[0], but=set(targets.values()))
    found = [(file, targets[key]) for key, file in sources.items() if key in targets]
    if not found:
        raise UserError(
            f"no document in {source} has a translation in {target}",
            "give a translation its source's name, as in en/guide.html and fr/guide.html, or guide.fr.html",
        )
    if warns:
        paired = {file.resolve() for pair in found for file in pair}
        for file in dict.fromkeys([*_documents(source, target), *_documents(target, source)]):
            if file.resolve() not in paired and not _is_in_another_language(file, (source, target), languages):
                _log.warning(f"{file} has no partner in the other language, and is not read.")
    return found


def _documents(folder: Path, other: Path) -> Iterator[Path]:
    """Without those of the `other` folder, if that lies in this one, and the lock files of Word."""
    own, theirs = folder.resolve(), other.resolve()
    for file in visible_files(folder):
        is_theirs = own in theirs.parents and theirs in (own / file.relative_to(folder)).parents
        if is_document(file.name) and not (is_theirs or file.name.startswith("~$")):
            yield file


def _by_neutral_path(
    folder: Path, other: Path, language: str, but: Collection[Path] = ()
) -> dict[tuple[str, ...], Path]:
    """Where paths differ only in naming `language`, as with fr, fr-CA or nothing, the closest is taken.

    If `language` is "", any code counts.
    """

    def split(name: str) -> tuple[str, str]:
        found = _TAG.search(name)
        is_its = found and (matching(language, [found[1]]) if language else is_language(found[1]))
        return (name[: found.start()], found[1]) if found and is_its else (name, "")

    by_tag = collections.defaultdict[tuple[str, ...], dict[str, Path]](dict)
    for file in _documents(folder, other):
        path = file.relative_to(folder)
        names, tags = zip(*map(split, (*path.parent.parts, path.stem)), strict=True)
        if file not in but:
            by_tag[*filter(None, names[:-1]), names[-1] + path.suffix].setdefault(max(tags), file)
    return {key: files[(matching(language, files) or [max(files)])[0]] for key, files in by_tag.items()}


def _is_in_another_language(file: Path, folders: Sides, languages: Languages) -> bool:
    """As de/guide.html and guide.de.html are. But how-to.html is not in Tongan."""
    path = next(file.relative_to(folder) for folder in folders if file.is_relative_to(folder))
    tags = [tag for tag in (*path.parent.parts, Path(path.stem).suffix[1:]) if len(tag) != 3 and is_language(tag)]
    return all(languages) and any(not any(is_same(tag, code) for code in languages) for tag in tags)


def document_entries(source: Path, target: Path, options: ReadOptions) -> list[Entry]:
    """The sentences of two documents, paired where they translate each other."""
    documents = open_document(source, (options.source_lang, "")), open_document(target, (options.target_lang, ""))
    entries = aligned_entries(*documents, encoder_named(options.encoder))
    reasons = {entry.reason for entry in entries}
    if entries and Reason.NONE not in reasons:
        why = "is an untranslated copy" if Reason.UNTRANSLATED in reasons else "does not seem to be a translation"
        _log.warning(f"{target} {why} of {source}, and gives no pairs.")
    return entries
