"""A parsed string as whole sentences, and a sentence as a model sees it."""

import dataclasses
import itertools
import math
import re
from collections.abc import Callable, Collection, Iterator

from nmt_tf.formats import marks, printf
from nmt_tf.formats.dialects.grammar import choice_of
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
    with_spaces_outside,
    without_empty_pairs,
)

_MOST_SENTENCES = 64  # that the choices of one sentence are multiplied out to
_MOST_CHOICES = 8  # as each goes inside the one before
_HALVES = (CodeKind.OPENS, CodeKind.CLOSES)
_SEEN_AS_NUMBER = re.compile(rf"{printf.NUMBER}|.*\b(?:count|number)\b.*")
_OPENS, _CLOSES = re.compile(r"(?i)start|begin|open"), re.compile(r"(?i)end|close|/")

Change = Callable[[list[Part]], list[Part]]


def with_whole_sentences(parts: Fragment) -> list[Part]:
    """Each choice takes in the text around it: `{n, plural, one {A dog} other {Dogs}} ran` gets "A dog ran".

    Where its dialect cannot write that, or the sentences would be too many, the choice stays a word of its sentence.
    """
    return joined(part for piece in _pieces(parts) for part in _hoisted(piece))


def _hoisted(parts: list[Part]) -> list[Part]:
    place, choice = next(((place, own) for place, part in enumerate(parts) if (own := choice_of(part))), (0, None))
    if not choice:
        return parts
    around = [choice.taken_in(part) for part in (*parts[:place], *parts[place + 1 :])]
    if None in around or _choices(parts) > _MOST_CHOICES or _count(parts) > _MOST_SENTENCES:
        return [_with_branches(part, with_whole_sentences) for part in parts]
    before, after = list(filter(None, around[:place])), list(filter(None, around[place:]))
    return [_with_branches(parts[place], lambda branch: with_whole_sentences([*before, *branch, *after]))]


def _choices(parts: Fragment) -> int:
    return sum(1 + sum(map(_choices, choice.branches)) for choice in filter(None, map(choice_of, parts)))


def _count(parts: Fragment) -> int:
    return math.prod(sum(map(_count, choice.branches)) for choice in filter(None, map(choice_of, parts)))


def _with_branches(part: Part, change: Change) -> Part:
    if isinstance(part, str) or not (choice := choice_of(part)):
        return part
    return dataclasses.replace(part, data=choice._replace(branches=[change(list(own)) for own in choice.branches]))


def _pieces(parts: Fragment) -> Iterator[list[Part]]:
    """The sentences, and by turns the dividers and spaces between them."""
    for divides, run in itertools.groupby(joined(parts), lambda part: kind_of(part) == CodeKind.BREAKS_LINE):
        piece, before, after = list(run), "", ""
        if isinstance(first := piece[0], str):
            before, piece[0] = first.removesuffix(first.lstrip()), first.lstrip()
        if isinstance(last := piece[-1], str):
            after, piece[-1] = last.removeprefix(last.rstrip()), last.rstrip()
        yield from [piece] if divides else (joined([before]), joined(piece), joined([after]))


def changed(parts: Fragment, change: Change, spelled: Change) -> list[Part]:
    """With each sentence that has a word passed through `change`, and each branch and the whole through `spelled`."""
    parts = [_with_branches(part, lambda branch: changed(branch, change, spelled)) for part in parts]
    pieces = (change(piece) if _has_word(piece) else piece for piece in _pieces(parts))
    return spelled(joined(itertools.chain.from_iterable(pieces)))


def _has_word(parts: Fragment) -> bool:
    """The x of x<sup>2</sup> is none."""
    return bool(re.search(r"[^\W\d_]", text_of(marks.with_bases(parts)[0])))


class Sentence:
    def __init__(self, parts: list[Part], numbers: Collection[str]) -> None:
        """`numbers` are the ids of the arguments that the string's plurals count."""
        parts = [_as_number(part, numbers) for part in _with_named_pairs(parts)]
        parts = parts if are_nested(parts) else list(map(_unpaired, parts))
        if CodeKind.UNSEEN in map(kind_of, parts):  # a mark may join a closing tag, which then gets a number
            parts = list(map(_numbered_if_half, parts))
        self._parts, self._bases = marks.with_bases(parts)
        self._tagged = TaggedText(self._parts)
        self.text = self._tagged.text

    def parse(self, translation: str) -> list[Part] | None:
        """None unless it has the sentence's codes, and some text."""
        parts = self._tagged.parse(translation.strip())
        if parts is None or not text_of(parts).strip():
            return None
        parts = marks.on_their_bases(parts, self._bases) if self._bases else parts
        if any(isinstance(part, Code) and part.kind in _HALVES and not part.own_tag for part in parts):
            has_empty_pair = _HALVES in itertools.pairwise(map(kind_of, self._parts))
            parts = with_spaces_outside(parts)
            parts = parts if has_empty_pair else list(without_empty_pairs(parts))
        return joined(ungrouped(parts))


def _numbered_if_half(part: Part) -> Part:
    return dataclasses.replace(part, own_tag="") if isinstance(part, Code) and part.kind in _HALVES else part


def _as_number(part: Part, numbers: Collection[str]) -> Part:
    if isinstance(part, str) or choice_of(part) or part.kind in _HALVES:
        return part
    if part.kind != CodeKind.NUMBER and part.id not in numbers:
        return part
    own_tag = part.own_tag if _SEEN_AS_NUMBER.fullmatch(part.own_tag) else ""
    return dataclasses.replace(part, kind=CodeKind.NUMBER, own_tag=own_tag)


def _with_named_pairs(parts: list[Part]) -> list[Part]:
    """Placeholders that touch the words between them, as in `$LINK_START$write to us$LINK_END$`, are a pair."""
    parts, opened = list(parts), dict[str, tuple[int, Code]]()
    for place, part in enumerate(parts):
        if isinstance(part, str) or not part.id or choice_of(part):
            continue
        before, after = text_of(parts[max(0, place - 1) : place]), text_of(parts[place + 1 : place + 2])
        name = re.sub(r"[\W_]", "", _CLOSES.sub("", _OPENS.sub("", part.id)))
        if _CLOSES.search(part.id) and name in opened and before[-1:].strip():
            start, opening = opened.pop(name)
            parts[start] = dataclasses.replace(opening, kind=CodeKind.OPENS, name=name, own_tag="")
            parts[place] = dataclasses.replace(part, kind=CodeKind.CLOSES, name=name, own_tag="")
        elif after[:1].isalnum():
            opened[name] = place, part
    return parts


def are_nested(parts: Fragment) -> bool:
    still_open: list[str] = []
    for part in parts:
        if isinstance(part, Code) and part.kind == CodeKind.OPENS:
            still_open.append(part.name)
        elif isinstance(part, Code) and part.kind == CodeKind.CLOSES:
            if still_open[-1:] != [part.name]:
                return False
            still_open.pop()
    return not still_open


def _unpaired(part: Part) -> Part:
    if isinstance(part, str) or part.kind not in _HALVES:
        return part
    return dataclasses.replace(part, kind=CodeKind.STANDS_ALONE)
