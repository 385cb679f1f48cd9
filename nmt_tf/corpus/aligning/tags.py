"""The numbered tags in a document's passages, such as <tag1> and {tag2}. Each passage counts its own from 1."""

import collections
import re

_NAME = r"tagx*\d+"
TAG = re.compile(rf"</?{_NAME}/?>|<br {_NAME}/>|<!--{_NAME}-->|\{{{_NAME}\}}|%\({_NAME}\)d")
LINE_BREAK = re.compile(rf"<br {_NAME}/>")


def without_tags(text: str) -> str:
    return TAG.sub("", text).strip()


def tag_marks(text: str) -> list[str]:
    """Marks that a translation should share: ["<>1", "<>2", "{}1"] for two links and a piece of code."""
    counts = collections.Counter(_kind(tag) for tag in TAG.findall(text) if not tag.startswith("</"))
    return [f"{kind}{number}" for kind, count in counts.items() for number in range(1, count + 1)]


def with_shared_tags(source: str, target: str) -> tuple[str, str] | None:
    """The pair with its tags numbered alike, taking those of one kind to be in the same order on both sides.

    Markup that the sides do not share is removed. None if they differ in the tags that stand for words.
    """
    own, other = (_names_by_kind(text) for text in (source, target))
    differing = {kind for kind in own.keys() | other.keys() if len(own[kind]) != len(other[kind])}
    if any(not kind.startswith("<") for kind in differing):
        return None
    counterparts = {name: other[kind][place] for kind in own.keys() - differing for place, name in enumerate(own[kind])}
    kept = [name for name in dict.fromkeys(map(_name, TAG.findall(source))) if name in counterparts]
    return _renumbered(source, kept), _renumbered(target, [counterparts[name] for name in kept])


def may_be_swapped(text: str) -> bool:
    """Whether it has two tags of a kind, which a translation may have put in another order."""
    return any(len(names) > 1 for names in _names_by_kind(text).values())


def _names_by_kind(text: str) -> collections.defaultdict[str, list[str]]:
    """A pair of tags that a sentence has only half of is left out."""
    tags, names = TAG.findall(text), collections.defaultdict[str, list[str]](list)
    closed = {_name(tag) for tag in tags if tag.startswith("</")}
    for tag in tags:
        if not tag.startswith("</") and (_kind(tag) != "<>" or _name(tag) in closed):
            names[_kind(tag)].append(_name(tag))
    return names


def _renumbered(text: str, names: list[str]) -> str:
    numbers = {name: f"{name.rstrip('0123456789')}{number}" for number, name in enumerate(names, 1)}

    def written(found: re.Match[str]) -> str:
        name = _name(found[0])
        return found[0].replace(name, numbers[name]) if name in numbers else " " * bool(LINE_BREAK.match(found[0]))

    return re.sub("  +", " ", TAG.sub(written, text)).strip()


def _name(tag: str) -> str:
    return re.findall(_NAME, tag)[0]


def _kind(tag: str) -> str:
    return re.sub(_NAME, "", tag)
