"""A string in its dialects: the sentences that a model translates, and the string that their translations make."""

import contextlib
from collections.abc import Iterator, Mapping

from nmt_tf.formats.dialects.grammar import Malformed, Reader, Syntax, choice_of, flattened, written
from nmt_tf.formats.dialects.sentences import Sentence, changed, with_whole_sentences
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, Part


class Message:
    def __init__(self, text: str, syntax: Syntax, languages: Languages) -> None:
        """Raises `Malformed`. Where two dialects match at one place, the earlier one in `syntax` counts."""
        self.text, self._syntax = text, syntax
        self._parts = with_whole_sentences(Reader(syntax, text, languages).parts())
        self._numbers = set(_counted(self._parts))
        found: dict[str, None] = {}

        def note(parts: list[Part]) -> list[Part]:
            found[Sentence(parts, self._numbers).text] = None
            return parts

        changed(self._parts, note, list)
        self.sentences = list(found)

    def assembled(self, translations: Mapping[str, str]) -> str | None:
        """From a translation for each of the `sentences`. None if the result would not have the source's syntax."""

        def translated(parts: list[Part]) -> list[Part]:
            sentence = Sentence(parts, self._numbers)
            if (translation := sentence.parse(translations[sentence.text])) is None:
                raise Malformed
            return translation

        if not self.sentences:
            return next((dialect.translation for dialect in self._syntax if dialect.translation), self.text)
        with contextlib.suppress(Malformed):
            parts = changed(self._parts, translated, self._spelled)
            text = written(parts)
            is_read_back = _codes(Reader(self._syntax, text).parts()) == _codes(parts)
            if is_read_back and self._arguments(text) == self._arguments(self._written(self._parts)):
                return text
        return None

    def adopted(self, translation: str) -> str | None:
        """A person's translation of the whole string, escaped as need be. None if it asks for other arguments."""
        with contextlib.suppress(Malformed):
            translation = self._written(Reader(self._syntax, translation).parts())
            if self._arguments(translation) == self._arguments(self.text):
                return translation
        return None

    def _written(self, parts: Fragment) -> str:
        return written(changed(parts, list, self._spelled))

    def _spelled(self, parts: list[Part]) -> list[Part]:
        for dialect in self._syntax:
            parts = dialect.spelled(parts, self.text)
        return parts

    def _arguments(self, text: str) -> set[str]:
        """Read without the markup, which may hide one, as in <a href="%s">."""
        return set(_arguments(Reader([dialect for dialect in self._syntax if not dialect.is_markup], text).parts()))


def _codes(parts: Fragment) -> list[str]:
    return [part.data for part in flattened(parts) if isinstance(part, Code)]


def _counted(parts: Fragment) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Code) and (choice := choice_of(part)):
            yield from [part.id] if choice.counts and part.id else []
            yield from (number for branch in choice.branches for number in _counted(branch))


def _arguments(parts: Fragment, taken: int = 0) -> Iterator[str]:
    """`%s %d` and `%2$d %1$s` ask for the same, and `%d %s` does not. `taken` arguments came before the parts."""
    for code in (part for part in parts if isinstance(part, Code)):
        taken = 0 if code.kind == CodeKind.BREAKS_LINE else taken + code.is_fixed
        if code.id:
            yield f"{taken}{code.id}" if code.is_fixed else code.id
        if choice := choice_of(code):
            yield from (argument for branch in choice.branches for argument in _arguments(branch, taken))
