"""A glossary: any file of pairs, in which each source is a term."""

import functools
import logging
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from nmt_tf.config.lists import split_paths
from nmt_tf.config.search import MAX_TERM_BYTES
from nmt_tf.errors import UserError
from nmt_tf.files import FilePath, user_path
from nmt_tf.formats import ending, read_entries
from nmt_tf.formats.entries import Languages, ReadOptions, Reason
from nmt_tf.formats.folders import files_in, names_several

Glossary = FilePath | Sequence[FilePath] | Mapping[str, str]  # as a caller may give it

_log = logging.getLogger(__name__)
_OTHER_SEPARATOR = re.compile(r"[,;=|\t→]|->|: | [-–—] |  ")


def terms_of(glossary: Glossary | None, languages: Languages) -> dict[str, str]:
    """The checked terms of a mapping, or of files, folders and globs."""
    terms: dict[str, str] = {}
    if not isinstance(glossary, Mapping):
        for name in _names(glossary or ()):
            for path in files_in(name, languages, of_terms=True) if names_several(name) else [user_path(name)]:
                for source, target in read_glossary(path, *languages).items():
                    _add(terms, source, target, str(path))
        return terms
    for source, target in glossary.items():
        if not (isinstance(source, str) and isinstance(target, str)):
            raise TypeError("every term of a glossary must be a str")
        _add(terms, source, target, f"glossary term {source[:30]!r}")
    return terms


def _names(files: FilePath | Sequence[FilePath]) -> Sequence[str]:
    if isinstance(files, str):
        return split_paths(files)
    return [os.fspath(files)] if isinstance(files, os.PathLike) else [os.fspath(file) for file in files]


def read_glossary(path: Path, source_lang: str = "", target_lang: str = "") -> dict[str, str]:
    """Each source term with its translation. A term that is to be kept as it is has ""."""
    terms: dict[str, str] = {}
    tell_columns = functools.partial(_log.info, "Glossary %s: column %s.", path)
    options = ReadOptions(source_lang, target_lang, of_terms=True, tell_columns=tell_columns)
    for line, source, target, reason in read_entries(path, options):
        where = f"{path}, line {line}"
        if reason == Reason.EMPTY_SIDE and _OTHER_SEPARATOR.search(source.strip()):
            separator = "comma" if ending(path.name) == ".csv" else "tab"
            raise UserError(f"{where}: one column", f"put a {separator} after the source term")
        if reason in (Reason.NONE, Reason.EMPTY_SIDE):
            _add(terms, source, target, where)
        elif reason == Reason.ABOVE_THE_HEADER:
            _log.warning("%s is above the header, so it is taken for a title and not for a term.", where)
        elif reason == Reason.CONTROL_CHARACTER:
            _log.warning("%s holds a control character, so its term is left out.", where)
    if not terms:
        raise UserError(f"{path}: empty", "write source TAB target on each line")
    return terms


def _add(terms: dict[str, str], source: str, target: str, where: str) -> None:
    source, target = (re.sub(r"[ \t\r\n]+", " ", term.strip()) for term in (source, target))
    if not source:
        raise UserError(f"{where}: the source term is blank", "fill it in or remove the line")
    if max(len(term.encode(errors="replace")) for term in (source, target)) > MAX_TERM_BYTES:
        raise UserError(f"{where}: a term has over {MAX_TERM_BYTES} bytes", "shorten it")
    if terms.setdefault(source, target) != target:
        raise UserError(f"{where}: {source!r} is already translated as {terms[source]!r}", "keep one of the two")
