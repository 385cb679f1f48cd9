"""Taking strings out of a translated catalogue, when its source has lost them."""

import collections
import re
from collections.abc import Collection, Iterator

from nmt_tf.errors import UserError
from nmt_tf.formats.catalogues.base import Catalogue, Key
from nmt_tf.formats.edits import Edit, edited

_REST_OF_LINE = re.compile(r"[ \t]*(?:\r\n?|\n|\Z)")


def without_keys(catalogue: Catalogue, keys: Collection[Key], source: Catalogue) -> Catalogue | None:
    """A group goes with its last string, unless `source` has it. None if any other string would suffer."""
    gone = set(keys)
    staying = {string.key: string.text for string in catalogue.strings if string.key not in gone}
    needed = {key[:length] for key in (*staying, *source.members) for length in range(len(key) + 1)}
    by_parent: dict[Key, set[Key]] = collections.defaultdict(set)
    for key in gone:
        outermost = next((key[:length] for length in range(1, len(key)) if key[:length] not in needed), key)
        by_parent[outermost[:-1]].add(outermost)
    edits = [edit for parent, members in by_parent.items() for edit in _removals(catalogue, parent, members)]
    content = catalogue.encoded(edited(catalogue.file.text, edits))
    try:
        smaller = type(catalogue)(catalogue.file.path, content, catalogue.languages)
    except UserError:  # as when an alias has lost its anchor
        return None
    return smaller if {string.key: string.text for string in smaller.strings} == staying else None


def _removals(catalogue: Catalogue, parent: Key, gone: set[Key]) -> Iterator[Edit]:
    """Comments stay, as a translator may have written them."""
    siblings, file = catalogue.children[parent], catalogue.file
    first_staying = next((key for key in siblings if key not in gone), None)
    for key in gone:
        start, end, _ = catalogue.members[key]
        indent, rest = file.indent_at(start), _REST_OF_LINE.match(file.text, end)
        if catalogue.comma(parent):
            yield catalogue.removal(key, first_staying)
        elif indent is not None and rest:
            yield Edit(start - len(indent), rest.end(), "")
        else:
            yield Edit(start, end, "")
