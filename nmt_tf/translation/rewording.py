"""Rewriting texts for the model: an ICU message becomes its branches, and unknown directives become known ones."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import re2

from nmt_tf.formats import icu
from nmt_tf.formats.entries import Languages
from nmt_tf.text.software_spans import SPAN
from nmt_tf.translation.loaded_model import Outputs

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


def call_reworded(
    call: Callable[..., list[Outputs]], columns: dict[str, Sequence[Any]], rewordings: Sequence[Rewording | None]
) -> list[Outputs]:
    """The texts themselves are sent too, as the memory may hold one of them."""
    owners = [number for number, rewording in enumerate(rewordings) for _ in (rewording.texts if rewording else ())]
    rows = call(**columns)
    if not owners:
        return rows
    further = {name: [column[number] for number in owners] for name, column in columns.items()}
    found = iter(call(**further | {"text": [text for each in rewordings if each for text in each.texts]}))
    for number, rewording in enumerate(rewordings):
        if rewording:
            own = [next(found) for _ in rewording.texts]
            if rows[number].get("match") != 1 and not rows[number]["error"]:
                rows[number] = _merged(own, rewording)
    return rows


def _merged(rows: list[Outputs], rewording: Rewording) -> Outputs:
    if refused := next((row for row in rows if row["error"]), None):
        return refused
    merged = rows[0] | {"translation": rewording.assembled([row["translation"] for row in rows])}
    merged |= {name: min(row[name] for row in rows) for name in merged.keys() & {"confidence", "match", "score"}}
    if "warnings" in merged:
        merged["warnings"] = "; ".join(dict.fromkeys(filter(None, (row["warnings"] for row in rows))))
    return merged
