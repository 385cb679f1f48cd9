"""Finding the model for a request that names no source language."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeVar

from nmt_tf.corpus.identifying import Identified
from nmt_tf.formats.languages import english_name
from nmt_tf.server.directions import Direction, ServedTranslator
from nmt_tf.server.refusals import Refused
from nmt_tf.translation.detecting import detected

_Result = TypeVar("_Result")


class Choice(NamedTuple):
    direction: Direction
    confidence: float = 0.0  # that the text is in its source language, from 0 to 1


def sources_of(fitting: Sequence[Direction]) -> list[str]:
    return list(dict.fromkeys(direction.languages[0] for direction in fitting))


def reader_of(found: Identified, fitting: Sequence[Direction], name: str) -> Choice:
    """`name` says in a refusal which text or file it is."""
    if found.is_foreign:
        cause = f"{name} seems to be in {english_name(found.language)}, which no model for that target reads"
        raise Refused(400, cause, f"send {' or '.join(map(english_name, sources_of(fitting)))}, or name the source")
    return Choice(next(each for each in fitting if each.languages[0] == found.language), found.confidence)


async def choices_for(texts: Sequence[str], source: str, fitting: Sequence[Direction]) -> list[Choice]:
    """One for each text. Without a `source`, its language is detected."""
    if source:
        return [Choice(fitting[0])] * len(texts)
    fitting[0].served.admit(len(texts))
    found = await asyncio.to_thread(detected, texts, sources_of(fitting))
    return [reader_of(own, fitting, f"text {number}") for number, own in enumerate(found, 1)]


async def by_direction(
    texts: Sequence[str],
    choices: Sequence[Choice],
    work: Callable[[ServedTranslator, Sequence[str]], Awaitable[Sequence[_Result]]],
) -> list[_Result]:
    """What `work` gives for each text, with the translator that was chosen for it."""
    results = {}
    for direction in dict.fromkeys(choice.direction for choice in choices):
        # The other texts are left empty, so that a refusal has the right number.
        own = [text if choice.direction == direction else "" for text, choice in zip(texts, choices, strict=True)]
        results[direction] = await work(direction.translator(), own)
    return [results[choice.direction][number] for number, choice in enumerate(choices)]
