"""More source text for a teacher to translate, made from the text itself.

A teacher has learned its own training text by heart. What it does with new sentences, a student sees only on new ones.
"""

import collections
import itertools
import random
import re
from collections.abc import Iterator, Sequence

from nmt_tf.text.word_list import LEARNED_NAME, WORD

ENOUGH_LINES = 200_000  # a text is not filled up beyond this
_SHARED_WORDS = 2
_MOST_WORDS = 60  # a longer line would be in most of the splices, as it has so many seams
_TRIES_PER_LINE = 5
# Marks that a cut could part from their mates, and those of placeholders and accelerators, which it could double.
_MARKS = re.compile(r"""[<>{}\[\]()（）"`«»‹›“”„‘「」¿¡*%$_&~]|(?<!\w)'""")


def spliced_lines(lines: Sequence[str], per_line: int) -> list[str]:
    """New lines: each begins as one of `lines` and ends as another, and the two have the words at the seam in common.

    A larger `per_line` only adds lines at the end, so a teacher that was interrupted can go on with it.
    """
    wanted = min(per_line * len(lines), ENOUGH_LINES - len(lines))
    if wanted <= 0:
        return []
    known = set(lines)
    drawn = dict.fromkeys(itertools.islice(_splices(_plain_sentences(lines)), _TRIES_PER_LINE * wanted))
    return [line for line in drawn if line not in known][:wanted]


def _plain_sentences(lines: Sequence[str]) -> Iterator[list[str]]:
    """A rare name must stay rare, or the student would no longer copy it."""
    counts = collections.Counter(word.lower() for line in lines for word in WORD.findall(line))
    for line in lines:
        has_rare_name = any(not word.islower() and counts[word.lower()] < LEARNED_NAME for word in WORD.findall(line))
        if len(words := line.split(" ")) <= _MOST_WORDS and not has_rare_name and not _MARKS.search(line):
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
