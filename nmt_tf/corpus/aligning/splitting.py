"""Splitting a passage into sentences, in any language and without TensorFlow.

In doubt it does not split, as two sentences are still a right pair, and half a sentence may not be.
"""

import itertools

import regex

from nmt_tf.corpus.aligning.tags import LINE_BREAK

_CLOSERS = r"""(?:[\p{Pe}\p{Pf}"'“‘]|\s»|</tagx*\d+>|<!--tagx*\d+-->)*"""
_OPENERS = r"""(?:[\p{Ps}\p{Pi}"'¿¡]\s?|<tagx*\d+>)*"""
# Such as "Dr", "Prof", "J", "e.g", "vs", the "3" of "am 3. Mai", and the number of a heading.
_ABBREVIATION = r"(?:^|[\s(])(?:\p{Lu}\p{Ll}{0,2}|Prof|\pL(?:\.\pL)*|cf|vs|ex|bzw|vgl|\d\d?)|^(?:\pL+\s)?[\d.]+"
_END = regex.compile(
    rf"(?:[!?…؟।۔։]|\.(?<!(?:{_ABBREVIATION})\.)){_CLOSERS}\s+(?={_OPENERS}[\p{{Lu}}\p{{Lo}}])"
    rf"|[。！？]+(?>{_CLOSERS})\s*(?![とっ])"
    rf"|{LINE_BREAK.pattern}\s*"
)


def sentences_of(passage: str) -> list[str]:
    """Each keeps the space after it, so that they join up to `passage`."""
    ends = [found.end() for found in _END.finditer(passage) if found.end() < len(passage)]
    return [passage[start:end] for start, end in itertools.pairwise([0, *ends, len(passage)])]
