"""Teaching slots and copying to a corpus that has few spans of its own (Hanneman and Dinu 2020).

In some of its pairs, words that translate each other are replaced on both sides by a slot or by a made-up string, or
are put inside tags or after a number. Some are also cut out as a pair of their own, so that the model learns to
translate a lone word.
"""

import random
import re
import string
from collections.abc import Mapping

from nmt_tf.data.word_links import LinkedPair, Phrase, without_overlaps
from nmt_tf.text.policy import TextPolicy
from nmt_tf.vocabulary import slots

_LESSONS = {"word": 8, "number": 2, "digit": 1, "tags": 4, "string": 2, "figures": 2}  # how often each is given
_LONE_SHARE, _SHIFTED_SHARE = 0.15, 0.2
_HAS_SLOT = re.compile(f"[{slots.ANY}]")


def slot_lessons(pairs: Mapping[int, LinkedPair], policy: TextPolicy, seed: int) -> dict[int, tuple[str, str]]:
    """Changed versions of some of `pairs`, by their numbers."""
    rng, lessons, taught = random.Random(seed), dict(_LESSONS), {}
    if not policy.writes_tags:
        del lessons["tags"]
    if policy.is_pretrained or not policy.reads_numbers:
        del lessons["figures"]
    for number, pair in pairs.items():
        if not _HAS_SLOT.search(pair.source) and (phrases := list(pair.self_contained)):
            taught[number] = _lesson(pair.source, pair.target, phrases, lessons, rng)
    return taught


def _lesson(
    source: str, target: str, phrases: list[Phrase], lessons: dict[str, int], rng: random.Random
) -> tuple[str, str]:
    rng.shuffle(phrases)
    if rng.random() < _LONE_SHARE:
        lone = source[phrases[0].source], target[phrases[0].target]
        return (lone[0][0].upper() + lone[0][1:], lone[1][0].upper() + lone[1][1:]) if rng.random() < 0.5 else lone
    chosen = without_overlaps(phrases[: rng.choice((1, 1, 2, 3, 5))])
    # Few sentences have many spans, so the later slots are taught by counting from a higher number.
    shift = rng.randrange(slots.WORDS)
    if rng.random() >= _SHIFTED_SHARE:
        shift = 0
    digits, used = rng.sample(range(slots.DIGITS), len(chosen)), dict.fromkeys(lessons, shift)
    templates = []
    for kind in rng.choices(list(lessons), list(lessons.values()), k=len(chosen)):
        templates.append(_template(kind, digits.pop() if kind == "digit" else used[kind], rng))
        used[kind] += 1
    return (
        _filled(source, [phrase.source for phrase in chosen], templates),
        _filled(target, [phrase.target for phrase in chosen], templates),
    )


def _template(kind: str, number: int, rng: random.Random) -> str:
    """What replaces a phrase, in which {} is the phrase itself."""
    if kind == "string":
        text = "".join(
            rng.choice(string.ascii_lowercase if n % 2 else "aeiou") for n in range(rng.randrange(2), rng.randint(5, 9))
        )
        return text.title() if rng.random() < 0.5 else text
    if kind == "tags":
        return "{}".join(
            slots.CHARACTERS[first + number % slots.PAIRS] for first in (slots.FIRST_OPENING, slots.FIRST_CLOSING)
        )
    if kind == "word":
        return slots.CHARACTERS[slots.FIRST_WORD + number % slots.WORDS]
    # A number that took a word's place would teach that "Il a 3 frères" is "He 3 brothers".
    if kind == "figures":
        return f"{rng.randrange(10 ** rng.randint(1, 4))} {{}}"
    first, room = (slots.FIRST_NUMBER, slots.NUMBERS) if kind == "number" else (slots.FIRST_DIGIT, slots.DIGITS)
    return slots.CHARACTERS[first + number % room] + " {}"


def _filled(text: str, places: list[slice], templates: list[str]) -> str:
    for place, template in sorted(zip(places, templates, strict=True), key=lambda each: -each[0].start):
        text = text[: place.start] + template.format(text[place]) + text[place.stop :]
    return re.sub(*slots.SPACE_AFTER_OPENING, text)
