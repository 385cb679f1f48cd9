"""Rewriting texts for the model: an ICU message becomes its branches, and unknown directives become known ones."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import re2

from nmt_tf.formats import icu
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import split_prefix
from nmt_tf.text.software_spans import SPAN
from nmt_tf.translation.model import Columns, Row

_KEEP = '<keep translate="no">', "</keep>"


class Rewording(NamedTuple):
    texts: list[str]  # to translate in place of the text
    assembled: Callable[[list[str]], str]  # builds the text's translation from theirs


def rewording_of(text: str, languages: Languages, directives: re.Pattern[str] | None = None) -> Rewording | None:
    """`directives` is what the text's file says its placeholders look like."""
    if message := icu.expanded(text, languages):
        return Rewording(message.sentences, message.assembled)
    if directives is None:
        return None
    protected = {place for span in re2.finditer(SPAN, text) for place in range(*span.span())}
    marked = directives.sub(
        lambda found: found[0] if protected.issuperset(range(*found.span())) else found[0].join(_KEEP), text
    )
    if marked == text:
        return None
    return Rewording([marked], lambda translations: translations[0].replace(_KEEP[0], "").replace(_KEEP[1], ""))


def texts_for_the_model(text: str, languages: Languages) -> list[str]:
    rewording = rewording_of(text, languages)
    return rewording.texts if rewording else [text]


def rewordings_of(
    texts: Sequence[str], languages: Languages, directives: Sequence[re.Pattern[str] | None]
) -> dict[int, Rewording]:
    """By the number of the text, for those that have one. A text's own prefix outranks the target of `languages`."""
    found = (
        rewording_of(text, (languages[0], split_prefix(text)[0] or languages[1]), own)
        for text, own in itertools.zip_longest(texts, directives)
    )
    return {number: rewording for number, rewording in enumerate(found) if rewording}


def with_reworded(columns: Columns, rewordings: Mapping[int, Rewording]) -> dict[str, Sequence[Any]]:
    """`columns`, and after them a row for each new text. The old texts stay, as the memory may hold one of them."""
    owners = [number for number, rewording in rewordings.items() for _ in rewording.texts]
    added = {name: [column[number] for number in owners] for name, column in columns.items()}
    added["text"] = [text for rewording in rewordings.values() for text in rewording.texts]
    return {name: [*column, *added[name]] for name, column in columns.items()}


def merged(rows: list[Row], count: int, rewordings: Mapping[int, Rewording]) -> list[Row]:
    """From the rows of `with_reworded`, one for each of the `count` old texts."""
    rows, added = rows[:count], iter(rows[count:])
    for number, rewording in rewordings.items():
        own = [next(added) for _ in rewording.texts]
        if rows[number].get("match") != 1 and not rows[number]["error"]:
            rows[number] = _joined(own, rewording)
    return rows


def _joined(rows: list[Row], rewording: Rewording) -> Row:
    if refused := next((row for row in rows if row["error"]), None):
        return refused
    row = rows[0] | {"translation": rewording.assembled([each["translation"] for each in rows])}
    row |= {name: min(each[name] for each in rows) for name in row.keys() & {"confidence", "match", "score"}}
    if "warnings" in row:
        row["warnings"] = "; ".join(dict.fromkeys(filter(None, (each["warnings"] for each in rows))))
    return row
