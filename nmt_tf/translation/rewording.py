"""Sending a model the sentences of a string that has a syntax, and making the string again from their translations."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from nmt_tf.config.search import MAX_ROW_BYTES
from nmt_tf.formats.dialects.grammar import Malformed, Syntax
from nmt_tf.formats.dialects.message import Message
from nmt_tf.formats.dialects.picking import of_bare_text
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import split_prefix, with_prefix
from nmt_tf.translation.model import Columns, Row

_DIFFERS = "the translation does not have the source's placeholders and syntax; translate it by hand"
_EMPTY = "the translation has no text; translate it by hand"
_MALFORMED = "the source has a plural or another choice that is malformed, or nested too deeply; mend it"


class Rewording:
    def __init__(self, text: str, languages: Languages, syntax: Syntax | None = None, has_memory: bool = False) -> None:
        """`syntax` is None for a text whose file does not tell. A text's own prefix outranks `languages`."""
        self.texts = [text]  # for the model
        self._text, self._message, self._error = text, None, ""
        if len(text) > MAX_ROW_BYTES or not (dialects := of_bare_text(text) if syntax is None else syntax):
            return
        self._prefix, rest = split_prefix(text)
        try:
            self._message = Message(rest, dialects, (languages[0], self._prefix or languages[1]))
        except Malformed:
            self._error = "" if syntax is None else _MALFORMED
            return
        self._is_one_sentence = self._message.sentences == [rest.strip()]
        if self._message.sentences and not self._is_one_sentence:
            self.texts *= has_memory  # which may hold the whole string
            self.texts += (with_prefix(sentence, self._prefix) for sentence in self._message.sentences)

    def joined(self, rows: list[Row]) -> Row:
        """From a row for each of the `texts`."""
        message, whole = self._message, rows[0]
        if not message:
            return _refused(whole, self._error) if self._error else whole
        is_remembered = self.texts[0] == self._text and _is_stored(whole, message.text)
        if is_remembered and (translation := message.adopted(whole["translation"])) is not None:
            return whole | {"translation": translation}
        if not message.sentences:
            return whole | {"translation": message.assembled({})} | _as_copied(whole)
        rows = rows[-len(message.sentences) :]
        if refused := next((row for row in rows if row["error"]), None):
            return refused
        if (translation := self.assembled([row["translation"] for row in rows])) is None:
            return _refused(whole, _DIFFERS if all(row["translation"].strip() for row in rows) else _EMPTY)
        row = rows[0] | {"translation": translation}
        row |= {name: min(each[name] for each in rows) for name in row.keys() & {"confidence", "match", "score"}}
        if "warnings" in row:
            row["warnings"] = "; ".join(dict.fromkeys(filter(None, (each["warnings"] for each in rows))))
        return row

    def assembled(self, translations: Sequence[str]) -> str | None:
        """From a translation for each sentence. None if it would not have the source's syntax."""
        if not self._message:
            return translations[0]
        return self._message.assembled(dict(zip(self._message.sentences, translations, strict=False)))


def _is_stored(row: Row, text: str) -> bool:
    """Whether it is a person's translation of this very text, if perhaps for another context."""
    stored = row.get("match_source", "").strip(), row.get("match_target", "").strip()
    return row.get("match") == 1 or (all(stored) and stored == (text.strip(), row["translation"].strip()))


def _refused(row: Row, error: str) -> Row:
    return row | {"translation": "", "error": error}


def _as_copied(row: Row) -> Row:
    """What a model said of a value that is no prose does not count."""
    return {name: value for name, value in {"confidence": 1.0, "match": 0.0, "warnings": ""}.items() if name in row}


def rewordings_of(
    texts: Sequence[str],
    languages: Languages,
    syntaxes: Sequence[Syntax | None],
    may_be_remembered: Callable[[str], bool],
) -> list[Rewording]:
    own = syntaxes or itertools.repeat(None)
    return [
        Rewording(text, languages, syntax, may_be_remembered(text)) for text, syntax in zip(texts, own, strict=False)
    ]


def with_reworded(columns: Columns, rewordings: Sequence[Rewording]) -> dict[str, Sequence[Any]]:
    """With a row for each of the `texts` of each rewording. There is one for each row, or none at all."""
    if not rewordings:
        return dict(columns)
    owners = [number for number, rewording in enumerate(rewordings) for _ in rewording.texts]
    texts = [text for rewording in rewordings for text in rewording.texts]
    return {name: [column[number] for number in owners] for name, column in columns.items()} | {"text": texts}


def merged(rows: list[Row], rewordings: Sequence[Rewording]) -> list[Row]:
    """From the rows of `with_reworded`, one for each of the old texts."""
    remaining = iter(rows)
    return [each.joined(list(itertools.islice(remaining, len(each.texts)))) for each in rewordings] or rows
