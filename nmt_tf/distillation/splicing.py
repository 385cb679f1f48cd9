"""More source text for a teacher to translate, made from the text itself.

A teacher has learned its own training text by heart. What it does with new sentences, a student sees only on new ones.
"""

import collections
import itertools
import random
import re
from collections.abc import Collection, Iterator, Sequence

import re2

from nmt_tf.text import software_spans
from nmt_tf.text.word_list import LEARNED_NAME, WORD

ENOUGH_LINES = 200_000  # a text is not filled up beyond this
_SHARED_WORDS = 2
_MOST_WORDS = 60  # a longer line would be in most of the splices, as it has so many seams
_TRIES_PER_LINE = 5
# Marks that a cut could part from their mates, and those of accelerators, which it could double.
_MARKS = re.compile(r"""[<>{}\[\]()（）"`«»‹›“”„‘「」¿¡*_&~]|(?<!\w)'""")


def spliced_lines(lines: Sequence[str], per_line: int, scored: Collection[str] = (), protect: str = "") -> list[str]:
    """New lines: each begins as one of `lines` and ends as another, and the two have the words at the seam in common.

    A larger `per_line` only adds lines at the end, so a teacher that was interrupted can go on with it. Lines in
    `scored` are neither cut nor made. `protect` is the user's own pattern for spans.
    """
    usable = [line for line in lines if line not in scored]
    wanted = min(per_line * len(usable), ENOUGH_LINES - len(lines))
    if wanted <= 0:
        return []
    known, new = {*lines, *scored}, []
    for line in itertools.islice(_splices(_plain_sentences(usable, protect)), _TRIES_PER_LINE * wanted):
        if line not in known:
            known.add(line)
            new.append(line)
            if len(new) == wanted:
                break
    return new


def _plain_sentences(lines: Sequence[str], protect: str) -> Iterator[list[str]]:
    """A span must stay whole. A rare name must stay rare, or the student would no longer copy it."""
    span = re2.compile(f"{software_spans.SPAN}|(?:{protect})" if protect else software_spans.SPAN)
    spellings = [WORD.findall(line) for line in lines]
    counts = collections.Counter(word.lower() for words in spellings for word in words)
    for line, spelled in zip(lines, spellings, strict=True):
        has_rare_name = any(not word.islower() and counts[word.lower()] < LEARNED_NAME for word in spelled)
        words = line.split(" ")
        if len(words) <= _MOST_WORDS and not (has_rare_name or _MARKS.search(line) or span.search(line)):
            yield words


def _splices(sentences: Iterator[list[str]]) -> Iterator[str]:
    places = collections.defaultdict(list)
    for words in sentences:
        for start in range(len(words) - _SHARED_WORDS + 1):
            places[tuple(words[start : start + _SHARED_WORDS])].append((words, start))
    seams = [(words, start, alike) for alike in places.values() if len(alike) > 1 for words, start in alike]
    rng = random.Random(0)
    while seams:
        first, end, alike = rng.choice(seams)
        second, start = rng.choice(alike)
        yield " ".join(first[:end] + second[start:])
