"""A translation memory's pairs, with their line breaks and all else as people wrote them."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nmt_tf.config.lists import as_flag
from nmt_tf.corpus.aligning.tags import may_be_swapped
from nmt_tf.corpus.documents import Sides, document_entries, paired_names, partners, refuse_lone_document
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.files import read_json, write_json
from nmt_tf.formats import read_entries
from nmt_tf.formats.entries import ReadOptions, Reason
from nmt_tf.formats.folders import files_in, is_gettext, names_several
from nmt_tf.formats.gettext.po import entries_in_context

InContext = tuple[str, str, str]  # a source, its target, and their `memory_context`


@dataclasses.dataclass(frozen=True)
class PairsInContext(Pairs):
    contexts: list[str]


def read_memory(names: Sequence[str], options: ReadOptions) -> Pairs:
    """`names` are those of --memory. Drafts, fuzzy entries and empty targets are left out."""
    pairs = finished_pairs(paired_names(names, [options.languages]), options)
    if not pairs:
        raise UserError(f"--memory={as_flag(names)} has no finished translation", "give other files")
    return pairs


def finished_pairs(names: Iterable[Path | Sides], options: ReadOptions) -> Pairs:
    return _gathered(entry for name in names for entry in _entries_in(name, options))


def with_contexts(pairs: Pairs) -> Iterator[InContext]:
    contexts = pairs.contexts if isinstance(pairs, PairsInContext) else [""] * len(pairs)
    return zip(pairs.sources, pairs.targets, contexts, strict=True)


def ambiguous_pairs(pairs: Pairs | None) -> Pairs | None:
    """Those whose source has several contexts and several targets. A graph's table cannot tell them apart."""
    if not isinstance(pairs, PairsInContext):
        return None
    contexts = collections.Counter(source for source, _ in set(zip(pairs.sources, pairs.contexts, strict=True)))
    targets = collections.Counter(source for source, _ in set(pairs))
    return _gathered(entry for entry in with_contexts(pairs) if contexts[entry[0]] > 1 and targets[entry[0]] > 1)


def _gathered(entries: Iterable[InContext]) -> Pairs:
    pairs = PairsInContext([], [], [])
    for source, target, context in entries:
        pairs.sources.append(source)
        pairs.targets.append(target)
        pairs.contexts.append(context)
    return pairs if any(pairs.contexts) else Pairs(pairs.sources, pairs.targets)


def _entries_in(name: Path | Sides, options: ReadOptions) -> Iterator[InContext]:
    return _aligned_entries(name, options) if isinstance(name, tuple) else _finished_entries(name, options)


def _aligned_entries(sides: Sides, options: ReadOptions) -> Iterator[InContext]:
    """A match is returned as it stands, so a pair is left out if it is not known which tag is which."""
    for files in partners(*sides, options.languages, warns=True):
        for _, source, target, reason in document_entries(*files, options):
            if reason == Reason.NONE and not may_be_swapped(source):
                yield source, target, ""


def _finished_entries(name: Path, options: ReadOptions) -> Iterator[InContext]:
    refuse_lone_document(name)
    options = dataclasses.replace(options, drop_codes=None)
    for path in files_in(str(name), options.languages) if names_several(str(name)) else [name]:
        if is_gettext(path):
            entries = entries_in_context(path, options)
        else:
            entries = ((entry, "") for entry in read_entries(path, options))
        for (_, source, target, reason), context in entries:
            if reason == Reason.NONE and source.strip() and target.strip():
                yield source, target, context


def save_memory(pairs: Pairs | None, path: Path) -> None:
    if pairs:
        write_json(path, vars(pairs))
    else:
        path.unlink(missing_ok=True)


def load_memory(path: Path) -> Pairs | None:
    if not path.is_file():
        return None
    content = read_json(path)
    return PairsInContext(**content) if "contexts" in content else Pairs(**content)
