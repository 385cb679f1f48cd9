"""How a flag writes a list, as one string. Runs of formats 1 and 2 stored their lists in this way too."""

import glob
import os
import re
from collections.abc import Iterable

from nmt_tf.files import user_path


def as_flag(values: Iterable[object]) -> str:
    """Joined by commas, with 3.0 written as 3."""
    return ",".join(str(value).removesuffix(".0") if isinstance(value, float) else str(value) for value in values)


def split_at_commas(flag: str) -> tuple[str, ...]:
    """Spaces around the items, and empty items, are dropped."""
    return tuple(item.strip() for item in flag.split(",") if item.strip())


def split_columns(flag: str) -> tuple[str, ...]:
    """Spaces are kept, because the checksum that a run stores of its files covers this flag as it was written."""
    return tuple(flag.split(",")) if flag else ()


def split_words(flag: str) -> tuple[str, ...]:
    return tuple(flag.replace(",", " ").split())


def split_urls(flag: str) -> tuple[str, ...]:
    return tuple(re.split(", *(?=https?://)", flag)) if flag else ()


def split_paths(flag: str) -> tuple[str, ...]:
    """Split at commas, unless the whole value names one existing file."""
    if flag and os.path.exists(user_path(flag)):  # noqa: PTH110  (pathlib's raises on a long list)
        return (flag,)
    # Absolute paths can be told apart even if a name holds a comma.
    if flag.startswith("/") and ",/" in flag:
        return tuple(name for part in re.split(",(?=/)", flag) for name in _names_in(part) if name)
    return tuple(name for name in flag.split(",") if name)


def _names_in(part: str) -> list[str]:
    """/a,b is the two names /a and b if only /a exists."""
    first, *others = part.split(",")
    return [first, *others] if others and _matches_a_file(first) and not _matches_a_file(part) else [part]


def _matches_a_file(name: str) -> bool:
    return os.path.exists(name) or any(glob.iglob(name, recursive=True))  # noqa: PTH110, PTH207  (absolute)
