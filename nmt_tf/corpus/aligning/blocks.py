"""Aligning a document with its translation by structure: its blocks, such as headings, paragraphs and table cells."""

import statistics
from collections.abc import Sequence

from nmt_tf.corpus.aligning.search import Link
from nmt_tf.corpus.aligning.side import Side
from nmt_tf.corpus.aligning.texts import BLOCKS, first_links

# Log-odds for a stretch of links being a translation:
_BY_CHANCE = 0.5  # what a link gets just from having been chosen as the best
_MOST_GAIN = 10.0  # from one link, so that a shared footer does not vouch for a page
_IRREGULAR = -2.0  # for a block that is left alone, or joined to another
_START = -2.0  # for a translation from the first block on, as a few lengths may fit by chance
_CHANGE = -12.0  # for a translation that begins or ends within the document
_LEAST_SCORE = -1.0  # of a link within such a stretch
# Unrelated pages of one site share a menu, and a pattern of headings. So links must cover most of one document, or be
# strong and cover more than a menu.
_MOST, _MORE_THAN_A_MENU, _STRONG = 0.8, 0.2, 6.0


def align_blocks(sources: Sequence[str], targets: Sequence[str]) -> list[Link]:
    """The blocks that translate each other, in order, given the `texts` of two documents.

    A link has one or two blocks on each side. A block that was added, dropped or moved far is in no link, and
    unrelated documents have none. A block that was copied untranslated is linked to its copy.
    """
    return linked_blocks(Side.of(sources), Side.of(targets))


def linked_blocks(source: Side, target: Side) -> list[Link]:
    links = first_links(source, target, BLOCKS)
    translated = (link for link, is_in in zip(links, _is_in_a_translation(links), strict=True) if is_in)
    kept = [link for link in translated if link.sources and link.targets and link.score >= _LEAST_SCORE]
    share = max(_share(source, [link.sources for link in kept]), _share(target, [link.targets for link in kept]))
    are_strong = bool(kept) and statistics.median(link.score for link in kept) >= _STRONG
    return kept if share >= (_MORE_THAN_A_MENU if are_strong else _MOST) else []


def _share(side: Side, blocks: Sequence[range]) -> float:
    return float(sum(side.lengths[own].sum() for own in blocks) / max(1, side.lengths.sum()))


def _is_in_a_translation(links: Sequence[Link]) -> list[bool]:
    """The search links even unrelated text. Find the stretches where its links are good and regular, by Viterbi."""
    outside, inside = 0.0, _START
    came_from_inside = []  # for each link: if it is outside, and if it is inside
    for link in links:
        came_from_inside.append((inside + _CHANGE > outside, inside >= outside + _CHANGE))
        outside, inside = max(outside, inside + _CHANGE), max(inside, outside + _CHANGE) + _gain(link)
    states = [inside > outside]
    for choices in came_from_inside[:0:-1]:
        states.append(choices[states[-1]])
    return states[::-1][: len(links)]


def _gain(link: Link) -> float:
    if not (link.sources and link.targets):
        return _IRREGULAR
    return min(link.score, _MOST_GAIN) - _BY_CHANCE + _IRREGULAR * (len(link.sources) + len(link.targets) - 2)
