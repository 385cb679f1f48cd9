"""A passage, such as a paragraph or a heading, as one text for the model. Its markup becomes numbered tags.

`Press <b>Start</b> or type <code>go</code>.<a id=x></a>` is sent as `Press <tag1>Start</tag1> or type {tag2}.`
"""

import abc
import collections
import itertools
import re
from collections.abc import Callable, Iterable

from nmt_tf.formats import marks
from nmt_tf.formats.inline_codes import (
    Code,
    CodeKind,
    Fragment,
    Part,
    TaggedText,
    joined,
    kind_of,
    text_of,
    ungrouped,
    without_empty_pairs,
)

_LETTER = re.compile(r"[^\W\d_]")
_REFERENCE_MARK = re.compile(r"[\s¶#§†‡↩🔗\ufe0e\u200b]*|\[\d+\]")  # the whole text of a link to a note or to a heading
_LONGEST_MARK = 16
LINE = "line"  # the name of a break that a sentence may run across
STATEMENT = "statement"  # the name of a break that no markup may cross, such as a template's {% if %}
OTHER_SYNTAX = "the translation would change the file's syntax; translate it by hand"

Check = Callable[[list[Part]], bool]


def has_letter(text: str) -> bool:
    return bool(_LETTER.search(text))


def on_one_line(text: str) -> str:
    """A space for each line break, one at the end included."""
    return " ".join(f"{text}.".splitlines())[:-1]


class Passage:
    """`head` and `tail` are the markup and spaces around the words, which the model need not see."""

    def __init__(self, parts: Iterable[Part], can_be_written: Check | None = None) -> None:
        """`can_be_written` is for a format in which some text cannot be spelled so that it stays text."""
        self.is_changed, self._can_be_written = False, can_be_written
        items, self._bases = marks.with_bases(_grouped(joined(parts)))
        head, items, tail = _trimmed(items)
        self.head, self.body, self.tail = map(_flat, (head, items, tail))
        self._source = TaggedText(_tidied(items))
        self.text = self._source.text if has_letter(text_of(items)) else ""

    @property
    def parts(self) -> list[Part]:
        return joined([*self.head, *self.body, *self.tail])

    def take(self, translation: str) -> str:
        """Put the translation in place of the body. Gives "", or why it cannot be used."""
        if translation == self.text:
            return ""
        if (items := self._source.parse(translation.strip())) is None:
            return "the translation does not have the source's markup; translate it by hand"
        if not text_of(items).strip():
            return "the translation has no text; translate it by hand"
        body = _without_spaces_at_breaks(_flat(marks.on_their_bases(list(without_empty_pairs(items)), self._bases)))
        if _places(body) != _places(self.body) or _depth_of_links(body) > _depth_of_links(self.body):
            return OTHER_SYNTAX
        if self._can_be_written and not self._can_be_written(joined([*self.head, *body, *self.tail])):
            return OTHER_SYNTAX
        self.body, self.is_changed = body, True
        return ""


def _places(parts: Fragment) -> dict[Code, int]:
    """For each code, how many statements come before it."""
    places, count = {}, 0
    for part in parts:
        if isinstance(part, Code):
            places[part] = count
            count += part.name == STATEMENT
    return places


def _depth_of_links(parts: Fragment) -> int:
    links = (part for part in parts if isinstance(part, Code) and part.name.strip("<>") == "a")
    steps = ((link.kind == CodeKind.OPENS) - (link.kind == CodeKind.CLOSES) for link in links)
    return max(itertools.accumulate(steps, initial=0))


def _group(kind: CodeKind, parts: Iterable[Part]) -> Code:
    """One code for the parts. Breaks and unseen codes keep their order, as a range's ends may be among them."""
    return Code(kind, parts=_flat(parts), is_fixed=kind != CodeKind.WORD)


def _flat(parts: Iterable[Part]) -> list[Part]:
    return joined(ungrouped(parts))


def partners(parts: Fragment) -> dict[int, int]:
    """The place of each opening code by that of its closing code, and the other way round."""
    found: dict[int, int] = {}
    still_open: list[tuple[int, str]] = []
    names = collections.Counter[str]()
    for place, part in enumerate(parts):
        if isinstance(part, Code) and part.kind == CodeKind.OPENS:
            still_open.append((place, part.name))
            names[part.name] += 1
        while isinstance(part, Code) and part.kind == CodeKind.CLOSES and names[part.name] and place not in found:
            start, name = still_open.pop()
            names[name] -= 1
            if name == part.name:
                found |= {start: place, place: start}
    return found


def _grouped(parts: list[Part]) -> list[Part]:
    """A code without a partner is unseen, and a pair with nothing to translate in it is one group."""
    pairs = partners(parts)
    items: list[Part] = []
    starts: list[tuple[int, int]] = []  # for each open pair: its place in `items`, and the characters before it
    characters = 0
    for place, part in enumerate(parts):
        if isinstance(part, str):
            items.append(part)
            characters += len(part.strip())
        elif place not in pairs:
            is_half = part.kind in (CodeKind.OPENS, CodeKind.CLOSES)
            items.append(_group(CodeKind.UNSEEN if is_half else part.kind, [part]))
        else:
            if part.kind == CodeKind.OPENS:
                starts.append((len(items), characters))
            items.append(part)
            if part.kind == CodeKind.CLOSES:
                start, before = starts.pop()
                if characters - before <= _LONGEST_MARK:
                    items[start:] = _collapsed(items[start:], items[start - 1] if start else "")
    return joined(items)


def _collapsed(pair: list[Part], before: Part) -> list[Part]:
    if marks.is_mark(pair, before):
        return [_group(CodeKind.UNSEEN, pair)]
    text, kinds = text_of(pair), set(map(kind_of, pair))
    if not _REFERENCE_MARK.fullmatch(text):
        return pair
    if CodeKind.WORD in kinds or text.strip():
        return [_group(CodeKind.WORD if CodeKind.WORD in kinds else CodeKind.UNSEEN, pair)]
    codes = [item for item in pair if isinstance(item, Code)]
    kind = CodeKind.BREAKS_LINE if CodeKind.BREAKS_LINE in kinds else CodeKind.UNSEEN
    return [_group(kind, codes), text]  # the space parts two words


def _trimmed(items: list[Part]) -> tuple[list[Part], list[Part], list[Part]]:
    """The spaces and markup before the words, the words, and what is after them."""
    items = [own for item in items for own in (_with_spaces_apart(item) if isinstance(item, str) else [item]) if own]
    first, last, pairs = 0, len(items) - 1, partners(items)

    def is_blank(item: Part) -> bool:
        return item.isspace() if isinstance(item, str) else item.kind in (CodeKind.UNSEEN, CodeKind.BREAKS_LINE)

    while first <= last:
        if is_blank(items[first]):
            first += 1
        elif is_blank(items[last]):
            last -= 1
        elif pairs.get(first) == last:
            first, last = first + 1, last - 1
        else:
            break
    return items[:first], joined(items[first : last + 1]), items[last + 1 :]


def _with_spaces_apart(text: str) -> tuple[str, str, str]:
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    return text[:start], text[start:end], text[max(start, end) :]


def _tidied(items: list[Part]) -> list[Part]:
    """A line break inside a sentence becomes unseen, and an unseen code inside a word moves to the word's end."""
    tidy: list[Part] = []
    waiting: list[Part] = []
    for place, item in enumerate(items):
        if _breaks_a_sentence(items, place):
            tidy += [_group(CodeKind.UNSEEN, [*waiting, item]), " "]
            waiting = []
        elif kind_of(item) == CodeKind.UNSEEN:
            waiting += _flat([item])
        elif any(isinstance(part, Code) and part.separates_words for part in waiting):
            tidy += [_group(CodeKind.UNSEEN, waiting), item]
            waiting = []
        elif waiting and isinstance(item, str) and isinstance(tidy[-1], str) and tidy[-1][-1].isalnum():
            rest = re.sub(r"^[^\W\u0e00-\U0003ffff]+", "", item)  # of a script with spaces
            tidy += [item[: len(item) - len(rest)], _group(CodeKind.UNSEEN, waiting), rest] if rest else [item]
            waiting = [] if rest else waiting
        else:
            tidy += [_group(CodeKind.UNSEEN, waiting), item] if waiting else [item]
            waiting = []
    return joined([*tidy, _group(CodeKind.UNSEEN, waiting)] if waiting else tidy)


def _breaks_a_sentence(items: list[Part], place: int) -> bool:
    item = items[place]
    if isinstance(item, str) or item.kind != CodeKind.BREAKS_LINE or getattr(item.parts[0], "name", "") != LINE:
        return False
    before, after = items[place - 1], items[place + 1]
    ends_open = isinstance(before, str) and bool(re.search(r"[\w,]$", before.rstrip()[-1:]))
    return ends_open and isinstance(after, str) and after.lstrip()[:1].islower()


def _without_spaces_at_breaks(parts: list[Part]) -> list[Part]:
    def is_break(place: int) -> bool:
        return 0 <= place < len(parts) and getattr(parts[place], "name", "") == LINE

    for place, part in enumerate(parts):
        if isinstance(part, str):
            part = part.lstrip(" ") if is_break(place - 1) else part
            parts[place] = part.rstrip(" ") if is_break(place + 1) else part
    return joined(parts)


class Passages:
    """The passages that have something to translate, with the text and the line of each."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.lines: list[int] = []
        self._passages: list[Passage] = []

    def add(self, parts: Iterable[Part], line: int, can_be_written: Check | None = None) -> Passage:
        passage = Passage(parts, can_be_written)
        if passage.text:
            self._passages.append(passage)
            self.texts.append(passage.text)
            self.lines.append(line)
        return passage

    def passage(self, number: int) -> Passage:
        return self._passages[number]

    def fill(self, number: int, translation: str, note: str = "") -> str:
        return self.passage(number).take(translation)


class Document(Passages, abc.ABC):
    """A `Fillable` whose texts are passages."""

    def syntax(self, number: int) -> None:
        return None

    @abc.abstractmethod
    def to_bytes(self) -> bytes: ...
