"""Text with inline codes, which XLIFF, TMX, documents and Android's strings are all read into and written from.

A format parses its markup into a fragment: a list of texts and codes, as in Okapi's TextFragment. `TaggedText` shows
that to a model as `Press <tag1>Start</tag1>.<br tag2/>`, and turns the model's answer into a fragment again.
"""

import collections
import dataclasses
import enum
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any


class CodeKind(enum.Enum):
    OPENS = enum.auto()
    CLOSES = enum.auto()
    BREAKS_LINE = enum.auto()  # and so ends a sentence
    WORD = enum.auto()  # has a part in the sentence, as the name of a function does
    NUMBER = enum.auto()  # a word that will be a number, so the words beside it may take a plural
    UNSEEN = enum.auto()  # has none, as a bookmark; attention places it
    STANDS_ALONE = enum.auto()  # may be either, as its file does not say
    DELETED_TEXT = enum.auto()  # a tracked change, which is no longer part of the text


# Stored runs were trained on these tags, and their memories hold them.
_TAGS = {
    CodeKind.OPENS: "<{}>",
    CodeKind.CLOSES: "</{}>",
    CodeKind.BREAKS_LINE: "<br {}/>",
    CodeKind.WORD: "{{{}}}",
    CodeKind.NUMBER: "%({})d",  # models know a number's placeholder by printf's conversion
    CodeKind.UNSEEN: "<!--{}-->",
    CodeKind.STANDS_ALONE: "<{}/>",
    CodeKind.DELETED_TEXT: "<{}/>",
}
_ANY_TAG = "|".join(re.escape(tag.format("NAME")) for tag in _TAGS.values())


@dataclasses.dataclass(eq=False, slots=True)
class Code:
    kind: CodeKind
    data: Any = None  # whatever its format needs to write it
    name: str = ""  # which an opening code shares with its closing code
    id: str = ""  # which a code shares with its counterpart in a translation
    parts: Sequence["Part"] = ()  # the texts and codes that it stands for, if it makes them move as one
    own_tag: str = ""  # what a model sees in place of a numbered tag
    may_overlap: bool = False  # its pair need not nest among other pairs
    is_fixed: bool = False  # it may not change places with another fixed code
    separates_words: bool = False  # as a picture does; a bookmark may stand inside a word


Part = str | Code
Fragment = Sequence[Part]


def text_of(parts: Iterable[Part]) -> str:
    return "".join(part for part in parts if isinstance(part, str))


def kind_of(part: Part) -> CodeKind | None:
    return None if isinstance(part, str) else part.kind


def joined(parts: Iterable[Part]) -> list[Part]:
    """With no empty text, and no text next to another."""
    runs = itertools.groupby(filter(None, parts), lambda part: isinstance(part, str))
    return [part for is_text, run in runs for part in ([text_of(run)] if is_text else run)]


def ungrouped(parts: Iterable[Part]) -> Iterator[Part]:
    """With each code that stands for several parts replaced by them."""
    for part in parts:
        yield from ungrouped(part.parts) if isinstance(part, Code) and part.parts else [part]


def without_empty_pairs(items: list[Part]) -> Iterator[Part]:
    """A link with no text could not be clicked, so a pair that the model left empty takes the word beside it."""
    items, place = [own for item in items for own in (re.split(r"(\s+)", item) if isinstance(item, str) else [item])], 0
    items = list(filter(None, items))

    def is_word(item: Part) -> bool:
        return item[0].isalnum() if isinstance(item, str) else item.kind in (CodeKind.WORD, CodeKind.NUMBER)

    while place < len(items) - 1:
        if (kind_of(items[place]), kind_of(items[place + 1])) == (CodeKind.OPENS, CodeKind.CLOSES):
            for word in (place + 2, place - 1, place + 3, place - 2):
                between = items[min(word, place + 1) + 1 : max(word, place)]
                if 0 <= word < len(items) and is_word(items[word]) and not any(map(kind_of, between)):
                    opening, closing, first = items[place], items[place + 1], min(word, place)
                    taken: list[Part] = [opening, items[word], closing]
                    items[first : first + 3 + len(between)] = between + taken if word > place else taken + between
                    break
        place += 1
    return iter(items)


def with_spaces_outside(parts: list[Part]) -> list[Part]:
    """`* a *` is no emphasis."""
    moved: list[Part] = []
    for part in parts:
        if isinstance(part, str) and part.startswith(" "):
            at = len(moved)
            while at and kind_of(moved[at - 1]) == CodeKind.OPENS:
                at -= 1
            moved.insert(at, " ")
            moved.append(part.lstrip(" "))
        elif moved and kind_of(part) == CodeKind.CLOSES and isinstance(last := moved[-1], str):
            words = last.rstrip(" \xa0\u202f")  # French puts the other two before a colon
            moved[-1:] = words, part, last[len(words) :]
        else:
            moved.append(part)
        moved[-3:] = filter(None, moved[-3:])
    return [re.sub("  +", " ", part) if isinstance(part, str) else part for part in joined(moved)]


class Numbering:
    """Numbers the codes of a fragment, or of a source and its translation, where counterparts get the same number."""

    def __init__(self, *fragments: Fragment) -> None:
        shown = "".join(part if isinstance(part, str) else part.own_tag for part in itertools.chain(*fragments))
        taken = set(re.findall(r"(tagx*)\d", shown))
        self._stem = "tag"
        while self._stem in taken:  # so that no text can be mistaken for a tag
            self._stem += "x"
        self._numbers: dict[tuple[CodeKind, str, int], int] = {}

    @property
    def pattern(self) -> str:
        """Of any numbered tag, whether or not a code has it."""
        return _ANY_TAG.replace("NAME", rf"{self._stem}\d+")

    def written(self, fragment: Fragment) -> list[str]:
        """For each part, its text or its tag."""
        seen = collections.Counter[tuple[CodeKind, str]]()
        still_open: dict[tuple[str, bool], list[int]] = collections.defaultdict(list)
        written = []
        for part in fragment:
            if isinstance(part, str):
                written.append(part)
                continue
            pair, identity = (part.name, part.may_overlap), (part.kind, part.id)
            if part.kind == CodeKind.CLOSES and still_open[pair]:
                number = still_open[pair].pop()
            else:
                seen[identity] += 1
                number = self._numbers.setdefault((*identity, seen[identity]), len(self._numbers) + 1)
            if part.kind == CodeKind.OPENS:
                still_open[pair].append(number)
            written.append(part.own_tag or _TAGS[part.kind].format(f"{self._stem}{number}"))
        return written


class TaggedText:
    """A fragment as the `text` that a model translates."""

    def __init__(self, fragment: Fragment) -> None:
        self._numbering = Numbering(fragment)
        written = self._numbering.written(fragment)
        self.text = "".join(written)
        self._codes = {tag: part for tag, part in zip(written, fragment, strict=True) if isinstance(part, Code)}

    def parse(self, translation: str, may_repeat: bool = False) -> list[Part] | None:
        """None unless the translation has the text's tags, well nested, and each as often unless they `may_repeat`."""
        own_tags = sorted((tag for tag, code in self._codes.items() if code.own_tag), key=len, reverse=True)
        pattern = re.compile("({})".format("|".join([*map(re.escape, own_tags), self._numbering.pattern])))
        pieces = pattern.split(translation)
        tags, wanted = pieces[1::2], pattern.findall(self.text)
        is_complete = set(tags) == set(wanted) if may_repeat else sorted(tags) == sorted(wanted)
        if not (is_complete and self._are_nested(tags) and self._fixed(tags) == self._fixed(wanted)):
            return None
        return joined(self._codes[piece] if place % 2 else piece for place, piece in enumerate(pieces))

    def _fixed(self, tags: list[str]) -> list[str]:
        return [tag for tag in dict.fromkeys(tags) if self._codes[tag].is_fixed]

    def _are_nested(self, tags: list[str]) -> bool:
        """Even a pair that may overlap must open before it closes."""
        unopened = {self._pair(tag) for tag in tags if self._codes[tag].kind == CodeKind.OPENS}
        still_open = []
        for tag in tags:
            code, pair = self._codes[tag], self._pair(tag)
            if code.kind == CodeKind.OPENS:
                unopened.discard(pair)
                if not code.may_overlap:
                    still_open.append(pair)
            elif code.kind == CodeKind.CLOSES:
                if pair in unopened:
                    return False
                if not code.may_overlap and (not still_open or still_open.pop() != pair):
                    return False
        return not still_open

    def _pair(self, tag: str) -> str:
        """What the two tags of a pair have in common."""
        code = self._codes[tag]
        return code.name if code.own_tag else tag.strip("</>")


def without_tags(text: str) -> str:
    return " ".join(re.sub(Numbering().pattern, " ", text).split())


def renumbered(translation: str, source: str) -> str | None:
    """A translation that was read by itself, with the tags of its `source`.

    None if it has other tags, or two of a kind, as a translator may have swapped them.
    """
    pattern = re.compile(Numbering().pattern)
    own, wanted = ([re.sub(r"\d", "", tag) for tag in pattern.findall(text)] for text in (translation, source))
    if sorted(own) != sorted(wanted) or len(set(own)) < len(own) or "tagx" in translation + source:
        return None
    by_kind = dict(zip(wanted, pattern.findall(source), strict=True))
    return pattern.sub(lambda tag: by_kind[re.sub(r"\d", "", tag[0])], translation)
