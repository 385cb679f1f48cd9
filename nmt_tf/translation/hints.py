"""What a file knows about one of its texts, and the text itself does not say."""

from typing import NamedTuple


class Hint(NamedTuple):
    context: str = ""  # from `formats.entries.memory_context`; it chooses among a memory's translations
    old_pair: tuple[str, str] | None = None  # the source before it changed, and its translation
