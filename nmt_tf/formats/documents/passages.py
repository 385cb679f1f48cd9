"""A passage, such as a paragraph or a heading, as one text for the model. Its markup becomes numbered tags.

`Press <b>Start</b> or type <code>go</code>.<a id=x></a>` is sent as `Press <tag1>Start</tag1> or type {tag2}.`
"""

import abc
import collections
import dataclasses
import enum
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

_LETTER = re.compile(r"[^\W\d_]")
_REFERENCE_MARK = re.compile(r"[\s¶#§†‡↩🔗\ufe0e\u200b]*|\[\d+\]")  # the whole text of a link to a note or to a heading
_LONGEST_MARK = 8
LINE = "line"  # the name of a break that a sentence may run across


class Kind(enum.Enum):
    """Each with the tag that the model takes for markup of that kind."""

    OPENS = "<{}>"
    CLOSES = "</{}>"
    WORD = "{{{}}}"  # has a part in the sentence, as the name of a function does
    UNSEEN = "<!--{}-->"  # has none, as a bookmark; attention places it
    BREAK = "<br {}/>"  # ends a sentence


@dataclasses.dataclass(eq=False)
class Code:
    kind: Kind
    data: Any  # what its format needs to write it
    name: str = ""  # which an opening code shares with its closing code
    parts_words: bool = False  # as a picture does; a bookmark may stand inside a word


Part = str | Code


class _Group(NamedTuple):
    """Parts that move as one, under one tag."""

    kind: Kind
    parts: list[Part]
    pair: int = -1  # which an opening group shares with its closing group


_Item = str | _Group


def has_letter(text: str) -> bool:
    return bool(_LETTER.search(text))


def text_of(parts: Iterable[Part]) -> str:
    return "".join(part for part in parts if isinstance(part, str))


def on_one_line(text: str) -> str:
    """A space for each line break, one at the end included."""
    return " ".join(f"{text}.".splitlines())[:-1]


def joined(parts: Iterable[Any]) -> list[Any]:
    """With no empty text, and no text next to another."""
    runs = itertools.groupby(filter(None, parts), lambda part: isinstance(part, str))
    return [part for is_text, run in runs for part in (["".join(run)] if is_text else run)]


class Passage:
    """`head` and `tail` are the markup and spaces around the words, which the model need not see."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self.is_changed = False
        head, items, tail = _trimmed(_grouped(joined(parts)))
        self.head, self.body, self.tail = map(_flat, (head, items, tail))
        items = _tidied(items)
        literal = " ".join(item for item in items if isinstance(item, str))
        name = "tag" + "x" * max((len(found) + 1 for found in re.findall(r"tag(x*)\d", literal)), default=0)
        self._pattern = re.compile("({})".format("|".join(_as_pattern(kind, name) for kind in Kind)))
        self._groups: dict[str, _Group] = {}
        numbers: dict[int, int] = {}
        texts = []
        for place, item in enumerate(items):
            if not isinstance(item, str):
                number = numbers.setdefault(item.pair if item.pair >= 0 else ~place, len(numbers) + 1)
                self._groups[tag := item.kind.value.format(f"{name}{number}")] = item
            texts.append(item if isinstance(item, str) else tag)
        self.text = "".join(texts) if has_letter(literal) else ""

    @property
    def parts(self) -> list[Part]:
        return joined([*self.head, *self.body, *self.tail])

    def take(self, translation: str) -> str:
        """Put the translation in place of the body. Gives "", or why it cannot be used."""
        if translation == self.text:
            return ""
        texts = self._pattern.split(translation.strip())
        if not self._has_own_markup(texts[1::2]):
            return "the translation does not have the source's markup; translate it by hand"
        if not "".join(texts[::2]).strip():
            return "the translation has no text; translate it by hand"
        items: list[_Item] = [self._groups[text] if place % 2 else text for place, text in enumerate(texts)]
        self.body, self.is_changed = _without_spaces_at_breaks(_flat(_without_empty_pairs(joined(items)))), True
        return ""

    def _has_own_markup(self, tags: list[str]) -> bool:
        """Breaks and unseen codes must also keep their order, as the start and the end of a range may be among them."""
        if sorted(tags) != sorted(self._groups):
            return False
        orders = (
            [tag for tag in own if self._groups[tag].kind in (Kind.UNSEEN, Kind.BREAK)] for own in (tags, self._groups)
        )
        return next(orders) == next(orders) and _is_nested(map(self._groups.__getitem__, tags))


def _as_pattern(kind: Kind, name: str) -> str:
    return re.escape(kind.value.format("N")).replace("N", rf"{name}\d+")


def _flat(items: Iterable[_Item]) -> list[Part]:
    return joined(part for item in items for part in ([item] if isinstance(item, str) else item.parts))


def partners(parts: Sequence[Part]) -> dict[int, int]:
    """The place of each opening code by that of its closing code, and the other way round."""
    found: dict[int, int] = {}
    still_open: list[tuple[int, str]] = []
    names = collections.Counter[str]()
    for place, part in enumerate(parts):
        if isinstance(part, Code) and part.kind == Kind.OPENS:
            still_open.append((place, part.name))
            names[part.name] += 1
        while isinstance(part, Code) and part.kind == Kind.CLOSES and names[part.name] and place not in found:
            start, name = still_open.pop()
            names[name] -= 1
            if name == part.name:
                found |= {start: place, place: start}
    return found


def _grouped(parts: list[Part]) -> list[_Item]:
    """A code without a partner is unseen, and a pair with nothing to translate in it is one group."""
    pairs = partners(parts)
    items: list[_Item] = []
    starts: list[tuple[int, int]] = []  # for each open pair: its place in `items`, and the characters before it
    characters = 0
    for place, part in enumerate(parts):
        if isinstance(part, str):
            items.append(part)
            characters += len(part.strip())
        elif place not in pairs:
            items.append(_Group(Kind.UNSEEN if part.kind in (Kind.OPENS, Kind.CLOSES) else part.kind, [part]))
        else:
            if part.kind == Kind.OPENS:
                starts.append((len(items), characters))
            items.append(_Group(part.kind, [part], min(place, pairs[place])))
            if part.kind == Kind.CLOSES:
                start, before = starts.pop()
                if characters - before <= _LONGEST_MARK:
                    items[start:] = _collapsed(items[start:])
    return joined(items)


def _collapsed(pair: list[_Item]) -> list[_Item]:
    text, kinds = "".join(item for item in pair if isinstance(item, str)), {_kind(item) for item in pair}
    if not _REFERENCE_MARK.fullmatch(text):
        return pair
    if Kind.WORD in kinds or text.strip():
        return [_Group(Kind.WORD if Kind.WORD in kinds else Kind.UNSEEN, _flat(pair))]
    codes = _flat(item for item in pair if not isinstance(item, str))
    return [_Group(Kind.BREAK if Kind.BREAK in kinds else Kind.UNSEEN, codes), text]  # the space parts two words


def _kind(item: _Item) -> Kind | None:
    return None if isinstance(item, str) else item.kind


def _trimmed(items: list[_Item]) -> tuple[list[_Item], list[_Item], list[_Item]]:
    """The spaces and markup before the words, the words, and what is after them."""
    items = [own for item in items for own in (_with_spaces_apart(item) if isinstance(item, str) else [item]) if own]
    first, last = 0, len(items) - 1

    def is_blank(item: _Item) -> bool:
        return item.isspace() if isinstance(item, str) else item.kind in (Kind.UNSEEN, Kind.BREAK)

    while first <= last:
        one, other = items[first], items[last]
        if is_blank(one):
            first += 1
        elif is_blank(other):
            last -= 1
        elif isinstance(one, _Group) and isinstance(other, _Group) and one.pair == other.pair >= 0:
            first, last = first + 1, last - 1
        else:
            break
    return items[:first], joined(items[first : last + 1]), items[last + 1 :]


def _with_spaces_apart(text: str) -> tuple[str, str, str]:
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    return text[:start], text[start:end], text[max(start, end) :]


def _tidied(items: list[_Item]) -> list[_Item]:
    """A line break inside a sentence becomes unseen, and an unseen code inside a word moves to the word's end."""
    tidy: list[_Item] = []
    waiting: list[Part] = []
    for place, item in enumerate(items):
        if _breaks_a_sentence(items, place):
            tidy += [_Group(Kind.UNSEEN, waiting + _flat([item])), " "]
            waiting = []
        elif _kind(item) == Kind.UNSEEN:
            waiting += _flat([item])
        elif any(getattr(part, "parts_words", False) for part in waiting):
            tidy += [_Group(Kind.UNSEEN, waiting), item]
            waiting = []
        elif waiting and isinstance(item, str) and isinstance(tidy[-1], str) and tidy[-1][-1].isalnum():
            rest = re.sub(r"^[^\W\u0e00-\U0003ffff]+", "", item)  # of a script with spaces
            tidy += [item[: len(item) - len(rest)], _Group(Kind.UNSEEN, waiting), rest] if rest else [item]
            waiting = [] if rest else waiting
        else:
            tidy += [_Group(Kind.UNSEEN, waiting), item] if waiting else [item]
            waiting = []
    return joined([*tidy, *[_Group(Kind.UNSEEN, waiting)] * bool(waiting)])


def _breaks_a_sentence(items: list[_Item], place: int) -> bool:
    item = items[place]
    if isinstance(item, str) or item.kind != Kind.BREAK or getattr(item.parts[0], "name", "") != LINE:
        return False
    before, after = items[place - 1], items[place + 1]
    ends_open = isinstance(before, str) and bool(re.search(r"[\w,]$", before.rstrip()[-1:]))
    return ends_open and isinstance(after, str) and after.lstrip()[:1].islower()


def _is_nested(groups: Iterable[_Group]) -> bool:
    still_open = []
    for group in groups:
        if group.kind == Kind.OPENS:
            still_open.append(group.pair)
        elif group.kind == Kind.CLOSES and (not still_open or still_open.pop() != group.pair):
            return False
    return True


def _without_empty_pairs(items: list[_Item]) -> Iterator[_Item]:
    """A link with no text could not be clicked, so a pair that the model left empty takes the word beside it."""
    items, place = [own for item in items for own in (re.split(r"(\s+)", item) if isinstance(item, str) else [item])], 0
    items = list(filter(None, items))

    def is_word(item: _Item) -> bool:
        return item[0].isalnum() if isinstance(item, str) else item.kind == Kind.WORD

    while place < len(items) - 1:
        if (_kind(items[place]), _kind(items[place + 1])) == (Kind.OPENS, Kind.CLOSES):
            for word in (place + 2, place - 1, place + 3, place - 2):
                between = items[min(word, place + 1) + 1 : max(word, place)]
                if 0 <= word < len(items) and is_word(items[word]) and not any(map(_kind, between)):
                    opening, closing, first = items[place], items[place + 1], min(word, place)
                    taken: list[_Item] = [opening, items[word], closing]
                    items[first : first + 3 + len(between)] = between + taken if word > place else taken + between
                    break
        place += 1
    return iter(items)


def _without_spaces_at_breaks(parts: list[Part]) -> list[Part]:
    def is_break(place: int) -> bool:
        return 0 <= place < len(parts) and getattr(parts[place], "name", "") == LINE

    for place, part in enumerate(parts):
        if isinstance(part, str):
            part = part.lstrip(" ") if is_break(place - 1) else part
            parts[place] = part.rstrip(" ") if is_break(place + 1) else part
    return joined(parts)


class Document(abc.ABC):
    """A `Fillable` whose texts are passages."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.lines: list[int] = []
        self._passages: list[Passage] = []

    def add(self, parts: Iterable[Part], line: int) -> Passage:
        passage = Passage(parts)
        if passage.text:
            self._passages.append(passage)
            self.texts.append(passage.text)
            self.lines.append(line)
        return passage

    def directives(self, number: int) -> None:
        return None

    def fill(self, number: int, translation: str, note: str = "") -> str:
        return self._passages[number].take(translation)

    @abc.abstractmethod
    def to_bytes(self) -> bytes: ...
