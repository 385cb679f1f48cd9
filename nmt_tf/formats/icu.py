"""ICU messages with plural or select, as whole sentences: one for each branch.

`You have {n, plural, one {# dog} other {# dogs}}.` is translated as "You have # dog." and "You have # dogs.", and comes
back with a branch for each plural category of the target language.
"""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from babel import Locale

from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import has_locale, primary_code

_HEAD = re.compile(r"\{\s*(\w+)\s*,\s*(plural|select|selectordinal)\s*,(\s*offset:\s*\d+)?")
_BRANCH = re.compile(r"\s*(=\d+|[\w-]+)\s*\{")
_TOKEN = re.compile(r"\{[^{}]*\}|[^{}#]+|#")
_QUOTATION = re.compile(r"''|('[{}#|](?:[^']|'')*'?)")
_MOST_CHOICES, _MOST_SENTENCES = 8, 64
_CATEGORIES = ("zero", "one", "two", "few", "many", "other")
_COUNTS = (*range(1, 200), 0, 10**6)


class _Number(NamedTuple):
    """A #, and the choice whose number it is."""

    name: str


class _Choice(NamedTuple):
    head: str
    name: str
    kind: str
    branches: dict[str, list["_Item"]]


_Item = str | _Number | _Choice


class _NotExpanded(Exception):
    pass


class Message(NamedTuple):
    sentences: list[str]
    frame: list[str]  # the syntax before, between and after them
    numbers: list[str]  # for each sentence, what stands for its #
    quotations: dict[str, str]  # the syntax that the message quotes, as in '{', by the placeholder that stands for it

    def assembled(self, translations: list[str]) -> str:
        texts = (
            re.sub(r"'(?=[{}#|']|$)", "''", text.replace(number, "#") if number else text)
            for text, number in zip(translations, self.numbers, strict=True)
        )
        whole = "".join(itertools.chain(*zip(self.frame, [*texts, ""], strict=True)))
        return re.sub(r"\{_\d+\}", lambda found: self.quotations.get(found[0], found[0]), whole)


def has_choices(text: str) -> bool:
    return "{" in text and bool(_HEAD.search(text))


def expanded(text: str, languages: Languages) -> Message | None:
    """None for any other text, and for a message that is malformed or has too many branches."""
    if not has_choices(text) or len(_HEAD.findall(text)) > _MOST_CHOICES:
        return None
    text, quotations = _without_quotations(text)
    try:
        items, end = _parse(text, 0, "")
        if end < len(text):
            return None
        parts = list(itertools.islice(_hoisted(items, languages, ""), 8 * _MOST_SENTENCES))
    except _NotExpanded:
        return None
    message = Message([], [""], [], quotations)
    for part in parts:
        if isinstance(part, str):
            message.frame[-1] += part
        else:
            message.sentences.append(part[0])
            message.numbers.append(part[1])
            message.frame.append("")
    return message if len(message.sentences) <= _MOST_SENTENCES else None


def _without_quotations(text: str) -> tuple[str, dict[str, str]]:
    quotations: dict[str, str] = {}
    taken = set(re.findall(r"\{_\d+\}", text))
    names = (name for count in itertools.count() if (name := f"{{_{count}}}") not in taken)

    def replaced(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        quotations[name := next(names)] = found[1]
        return name

    return _QUOTATION.sub(replaced, text), quotations


def _parse(text: str, place: int, plural: str) -> tuple[list[_Item], int]:
    """Up to a closing brace or the end. `plural` names the innermost choice that has a number."""
    items: list[_Item] = []
    while place < len(text) and text[place] != "}":
        if head := _HEAD.match(text, place):
            choice, place = _Choice(head[0], head[1], head[2], {}), head.end()
            while branch := _BRANCH.match(text, place):
                choice.branches[branch[1]], place = _parse(
                    text, branch.end(), plural if head[2] == "select" else head[1]
                )
                place += 1
            if not (end := re.compile(r"\s*\}").match(text, place)) or not choice.branches:
                raise _NotExpanded
            items.append(choice)
            place = end.end()
        elif token := _TOKEN.match(text, place):
            items.append(_Number(plural) if token[0] == "#" and plural else token[0].replace("''", "'"))
            place = token.end()
        else:
            raise _NotExpanded
    return items, place


def _hoisted(items: list[_Item], languages: Languages, innermost: str) -> Iterator[str | tuple[str, str]]:
    """Syntax as strings, and sentences with what stands for their #. Each choice takes in the text around it."""
    place, choice = next(((n, item) for n, item in enumerate(items) if isinstance(item, _Choice)), (0, None))
    if choice is None:
        literal = "".join(item for item in items if isinstance(item, str))
        if "#" in literal and innermost:  # it would become the number
            raise _NotExpanded
        number = next(name for count in itertools.count(1) if (name := f"%{count}$d") not in literal)
        own = {_Number(innermost): number}
        yield "".join(item if isinstance(item, str) else own.get(item, f"{{{item.name}}}") for item in items), number  # type: ignore[arg-type]
        return
    if "offset" in choice.head[len(choice.name) :] and any(
        isinstance(item, _Choice) for item in itertools.chain(items[place + 1 :], *choice.branches.values())
    ):
        raise _NotExpanded  # inside a further choice, # can only be written as {name}, which has no offset
    yield choice.head
    for key, branch in _branches(choice, languages).items():
        yield f" {key} {{"
        yield from _hoisted(
            [*items[:place], *branch, *items[place + 1 :]], languages, "" if choice.kind == "select" else choice.name
        )
        yield "}"
    yield "}"


def _branches(choice: _Choice, languages: Languages) -> dict[str, list[_Item]]:
    """A plural category of the target language takes the source's branch for a count that falls in it."""
    source, target = map(primary_code, languages)
    if choice.kind == "select" or "other" not in choice.branches or not has_locale(target):
        return choice.branches
    locales = Locale(source if has_locale(source) else "en"), Locale(target)
    source_rule, rule = (locale.plural_form if choice.kind == "plural" else locale.ordinal_form for locale in locales)
    branches = {key: branch for key, branch in choice.branches.items() if key.startswith("=")}
    for category in _CATEGORIES:
        counts = [count for count in _COUNTS if rule(count) == category and f"={count}" not in branches]
        if counts or category == "other":
            own = choice.branches.get(source_rule(counts[0]) if counts and category != "other" else "other")
            fits = own is not None and (counts[1:] in ([], [0]) or _Number(choice.name) in own)  # "a dog" is not for 21
            branches[category] = own if own is not None and fits else choice.branches["other"]
    return branches
