"""Which items of a new sequence are which of an old one, as a diff finds them, but with moves and edits too."""

import collections
import difflib
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

Likeness = Callable[[int, int], float]  # of an old item and a new one; 0 if one cannot have become the other

_BAND = 40  # how far from the diagonal of a changed stretch a counterpart is looked for


class Matches(NamedTuple):
    old_of: dict[int, int]  # for each new item that has a counterpart
    moved: set[int]  # the new items that are out of their old order


def matched(
    old: Sequence[Hashable], new: Sequence[Hashable], likeness: Likeness, known: Sequence[tuple[int, int]] = ()
) -> Matches:
    """Equal items are matched first, and then the likest of those that lie between them, in order.

    `known` are old and new numbers that belong together, in order. They take the place of the first step.
    """
    anchors = list(known or _equal_in_order(old, new))
    old_of, moved = {after: before for before, after in anchors}, set[int]()
    free: dict[Hashable, collections.deque[int]] = collections.defaultdict(collections.deque)
    for before in sorted(set(range(len(old))) - set(old_of.values())):
        free[old[before]].append(before)
    stretches = [
        (range(first[0] + 1, last[0]), range(first[1] + 1, last[1]))
        for first, last in itertools.pairwise([(-1, -1), *anchors, (len(old), len(new))])
    ]
    for olds, news in stretches:
        in_place = {old[before] for before in olds}
        for after in news:
            if new[after] not in in_place and free[new[after]] and not known:
                old_of[after] = free[new[after]].popleft()
                moved.add(after)
    taken = set(old_of.values())
    for olds, news in stretches:
        rest = [own for own in olds if own not in taken], [own for own in news if own not in old_of]
        old_of |= _likest(*rest, lambda before, after: likeness(before, after) + 100 * (old[before] == new[after]))
    return Matches(old_of, moved)


def _equal_in_order(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    if list(old) == list(new):
        return ((number, number) for number in range(len(old)))
    blocks = difflib.SequenceMatcher(None, old, new).get_matching_blocks()
    return ((before + step, after + step) for before, after, size in blocks for step in range(size))


def _likest(olds: Sequence[int], news: Sequence[int], likeness: Likeness) -> dict[int, int]:
    """The chain of pairs, in order on both sides, whose likenesses have the greatest sum."""
    Chain = tuple[float, int, int, object]  # its sum, its last pair, and the chain before that
    best: list[Chain] = [(0.0, -1, -1, None)]  # for each count of olds, the best chain within them so far
    for row, after in enumerate(news if olds else ()):
        first = max(0, row * len(olds) // len(news) - _BAND)
        last = min(len(olds), (row + 1) * len(olds) // len(news) + _BAND)
        best += [best[-1]] * (last + 1 - len(best))
        diagonal = best[first]
        for column in range(first, last):
            above, gain = best[column + 1], likeness(olds[column], after)
            paired: list[Chain] = [(diagonal[0] + gain, olds[column], after, diagonal)] if gain > 0 else []
            best[column + 1], diagonal = max([above, best[column], *paired], key=lambda chain: chain[0]), above
    pairs, chain = {}, best[-1]
    while isinstance(chain[3], tuple):
        pairs[chain[2]], chain = chain[1], chain[3]
    return pairs
