"""What a dialect is, and the one parser that reads a string by the rules of several.

A code's `data` is its text in the string, or a `Choice`. Its `id` names the argument that it shows, if any, and
`is_fixed` says that it takes its argument by order, as %s does. A code that breaks the line divides sentences.
"""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, Part, joined
from nmt_tf.formats.languages import Languages

# Goes before a pattern of printf's, which would take quadratic time to reject %000...
NO_ENDLESS_DIRECTIVE = r"(?!%[-+#\d'I ]{60})"
_DEEPEST = 12  # choices and pairs inside one another


class Malformed(Exception):
    """A string breaks the grammar of its dialect."""


class Choice(NamedTuple):
    """Branches of which the program shows one, as in a plural."""

    frame: Sequence[str]  # the syntax before, between and after the branches
    branches: Sequence[Fragment]
    counts: bool  # whether its argument is a number
    taken_in: Callable[[Part], Part | None]  # a part beside it, as a branch would hold it; None if none can


Read = Callable[[re.Match[str], "Reader"], tuple[Fragment, int]]  # gives the parts that begin there, and their end


class Rule(NamedTuple):
    pattern: re.Pattern[str]  # never matches nothing, nor runs past the start of another of its kind
    read: Read


@dataclasses.dataclass(frozen=True, eq=False)
class Dialect:
    rules: Sequence[Rule]
    is_markup: bool = False  # so a person's translation may use it otherwise than the source does
    # Escapes the text among translated parts. It is also given the whole source.
    spelled: Callable[[list[Part], str], list[Part]] = lambda parts, source: parts
    translation: str = ""  # of a string without sentences, where that is known without a model


Syntax = Sequence[Dialect]  # those of one string


@dataclasses.dataclass(frozen=True)
class Reader:
    dialects: Syntax
    whole: str
    languages: Languages = ("", "")  # a plural gets the forms of the target language, if that is given
    number: Code | None = None  # what # stands for
    depth: int = 0

    def parts(self) -> list[Part]:
        return self._parts(self.whole, 0)

    def inside(self, text: str, number: Code | None = None) -> list[Part]:
        """The parts of a branch, or of what a pair encloses."""
        if self.depth == _DEEPEST:
            raise Malformed
        inner = dataclasses.replace(self, number=number or self.number, depth=self.depth + 1)
        return inner._parts(f" {text}", 1)  # so that no rule takes it for the start of the string

    def _parts(self, text: str, place: int) -> list[Part]:
        """The rule that matches first is taken, and among those, the one that is listed first."""
        parts: list[Part] = []
        rules = (rule for dialect in self.dialects for rule in dialect.rules)
        upcoming = [(found, rule) for rule in rules if (found := rule.pattern.search(text, place))]
        while upcoming:
            first, rule = min(upcoming, key=lambda each: each[0].start())
            parts.append(text[place : first.start()])
            read, place = rule.read(first, self)
            parts += read
            renewed = ((old if old.start() >= place else old.re.search(text, place), own) for old, own in upcoming)
            upcoming = [(found, own) for found, own in renewed if found]
        return joined([*parts, text[place:]])


def rule(pattern: str, read: Read) -> Rule:
    return Rule(re.compile(pattern), read)


def kept(pattern: str, kind: CodeKind = CodeKind.WORD, name: str = "") -> Rule:
    """For what is copied as one code."""
    return rule(pattern, lambda found, reader: ([Code(kind, found[0], name)], found.end()))


def divider(pattern: str) -> Rule:
    """For what is copied, and stands between sentences."""
    return kept(pattern, CodeKind.BREAKS_LINE)


def plain(pattern: str, text: str | None = None) -> Rule:
    """For what stands for `text`. By default it is itself text, in which no other rule may match."""
    return rule(pattern, lambda found, reader: ([found[0] if text is None else text], found.end()))


def pair(pattern: str, name: str = "") -> Rule:
    """For markup around the group `words`, which is translated."""

    def read(found: re.Match[str], reader: Reader) -> tuple[Fragment, int]:
        (start, end), text = found.span("words"), found.string
        opening, closing = text[found.start() : start], text[end : found.end()]
        opens, closes = Code(CodeKind.OPENS, opening, name + closing), Code(CodeKind.CLOSES, closing, name + closing)
        return [opens, *reader.inside(found["words"]), closes], found.end()

    return rule(pattern, read)


def enclosed(text: str, start: int, tokens: re.Pattern[str]) -> tuple[list[str], int]:
    """The pieces from `start` up to the bracket that is open there, and the place after that bracket.

    `tokens` has the groups `opens` and `closes`, and may have `divides`. What else it matches is skipped.
    """
    pieces, depth = [], 1
    for token in tokens.finditer(text, start):
        depth += (token.lastgroup == "opens") - (token.lastgroup == "closes")
        if not depth or (depth == 1 and token.lastgroup == "divides"):
            pieces.append(text[start : token.start()])
            start = token.end()
        if not depth:
            return pieces, start
    raise Malformed


def choice_of(part: Part) -> Choice | None:
    return part.data if isinstance(part, Code) and isinstance(part.data, Choice) else None


def flattened(parts: Fragment) -> Iterator[Part]:
    """With each choice as its branches, between codes for its frame."""
    for part in parts:
        if not (choice := choice_of(part)):
            yield part
            continue
        for frame, branch in zip(choice.frame, [*choice.branches, ()], strict=True):
            yield Code(CodeKind.BREAKS_LINE, frame)
            yield from flattened(branch)


def written(parts: Fragment) -> str:
    return "".join(part if isinstance(part, str) else part.data for part in flattened(parts))
