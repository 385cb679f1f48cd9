"""Keeping the name of a catalogue's product, which a model takes for an ordinary word if it is one."""

import re
from collections.abc import Sequence

from nmt_tf.formats.updating.base import Pair

_VERSION = re.compile(r"[\s_-]+(?:v?\d|VERSION|master|main|trunk|HEAD|git).*")
_ARTICLES = ("a", "an", "another", "any", "each", "every", "my", "no", "some", "these", "this", "your")


def product_name(stated: str, sources: Sequence[str], confirmed: Sequence[Pair]) -> str:
    """What the file states, as its strings spell it; or "" unless they use it as a name.

    A name has a capital even inside a sentence, is never a word without one, and is kept by the file's translators.
    """
    stated = _VERSION.sub("", stated).strip()
    if not 1 < len(stated) < 50:
        return ""
    word = re.compile(rf"(?<![\w./@%${{<`-]){re.escape(stated)}(?![\w/@>}}`-]|\.\w)", re.IGNORECASE)
    uses = [found for source in sources for found in word.finditer(source)]
    inside = [found[0] for found in uses if _is_inside_a_sentence(found)]
    if not inside or any(found[0].islower() for found in uses):
        return ""
    name = max(inside, key=inside.count)
    kept = [name in pair.target for pair in confirmed if count_of(name, pair.source)]
    return name if 2 * sum(kept) >= len(kept) else ""


def _is_inside_a_sentence(found: re.Match[str]) -> bool:
    """In "Open All Files" or "Show in Files", a capital may be only that of a title."""
    before = found.string[: found.start()].split()
    others = [*before[1:], *found.string[found.end() :].split()]
    is_title = not any(other.isalpha() and other.islower() and len(other) > 4 for other in others)
    return bool(before) and before[-1][-1].isalnum() and before[-1].lower() not in _ARTICLES and not is_title


def count_of(name: str, text: str) -> int:
    return len(re.findall(rf"(?<!\w){re.escape(name)}(?!\w)", text))
