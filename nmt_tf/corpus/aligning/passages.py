"""The sentence pairs of a document and its translation: blocks are aligned first, and then the sentences in them."""

import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np

from nmt_tf.corpus.aligning.blocks import linked_blocks
from nmt_tf.corpus.aligning.encoder import Encoder
from nmt_tf.corpus.aligning.search import MOST, Evidence, Link, spans, window
from nmt_tf.corpus.aligning.splitting import sentences_of
from nmt_tf.corpus.aligning.tags import with_shared_tags, without_tags
from nmt_tf.corpus.aligning.texts import SENTENCES, first_links, refined, sides_of
from nmt_tf.formats.entries import Entry, Fillable, Reason

_LEAST_SCORE = -2.0  # log-odds; the blocks have already been found to match
_MOST_COPIED = 0.7  # share of a translation's words that are also its source's
_MOST_COPIED_AMONG_COPIES = 0.4  # the same for a page that is mostly copies, of words anywhere in its source
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+")


class _Sentences:
    def __init__(self, document: Fillable) -> None:
        split = [sentences_of(text) for text in document.texts]
        self.texts, self._lines = list(itertools.chain(*split)), document.lines
        self.blocks = [range(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(map(len, split))])]
        self._block_of = [number for number, block in enumerate(self.blocks) for _ in block]

    def of_links(self, blocks: Sequence[range]) -> tuple[list[int], np.ndarray]:
        """The sentences of each link's `blocks`, and for each of them the number of its link."""
        found = [(each, link) for link, own in enumerate(blocks) for block in own for each in self.blocks[block]]
        return [sentence for sentence, _ in found], np.array([link for _, link in found])

    def line(self, number: int) -> int:
        return self._lines[self._block_of[number]]

    def joined(self, numbers: Sequence[int]) -> str:
        """It is "" for sentences of several blocks, whose tags have the same numbers."""
        is_whole = len({self._block_of[number] for number in numbers}) == 1
        return "".join(self.texts[number] for number in numbers) if is_whole else ""


def aligned_entries(source: Fillable, target: Fillable, encoder: Encoder | None = None) -> list[Entry]:
    """Each sentence of both is in one entry. An entry that is no sure pair has a reason."""
    own, other = _Sentences(source), _Sentences(target)
    entries, unpaired = [], [set(range(len(side.texts))) for side in (own, other)]
    for sources, targets in _linked_sentences(own, other, encoder):
        texts = own.joined(sources), other.joined(targets)
        if (pair := with_shared_tags(*texts)) and all(map(without_tags, pair)):
            entries.append(Entry(own.line(sources[0]), *pair))
            unpaired[0].difference_update(sources)
            unpaired[1].difference_update(targets)
    entries = _with_copies_marked(entries)
    entries += (Entry(own.line(each), own.texts[each], "", Reason.NO_COUNTERPART) for each in sorted(unpaired[0]))
    entries += (Entry(other.line(each), "", other.texts[each], Reason.NO_COUNTERPART) for each in sorted(unpaired[1]))
    return entries


def _linked_sentences(
    own: _Sentences, other: _Sentences, encoder: Encoder | None
) -> Iterator[tuple[list[int], list[int]]]:
    if not (own.texts and other.texts):
        return
    source, target = sides_of(own.texts, other.texts, encoder)
    blocks: list[Link] = linked_blocks(source.grouped(own.blocks), target.grouped(other.blocks))
    sources, source_links = own.of_links([link.sources for link in blocks])
    targets, target_links = other.of_links([link.targets for link in blocks])
    sides = source.chosen(sources), target.chosen(targets)
    for link in refined(*sides, SENTENCES, first_links(*sides, SENTENCES), _within(source_links, target_links)):
        if link.sources and link.targets and link.score >= _LEAST_SCORE:
            yield [sources[number] for number in link.sources], [targets[number] for number in link.targets]


def _within(source_groups: np.ndarray, target_groups: np.ndarray) -> Evidence:
    """Rules out a link unless all its sentences have the same group. Groups never fall."""

    def groups_of_spans(groups: np.ndarray, places: range, if_mixed: int) -> np.ndarray:
        own = groups[window(places)]
        last = own[MOST - 1 :]
        return np.where(spans(own) == last * np.arange(1, MOST + 1)[:, None], last, if_mixed)

    def evidence(rows: range, columns: range) -> np.ndarray:
        ours, theirs = groups_of_spans(source_groups, rows, -1), groups_of_spans(target_groups, columns, -2)
        return np.where(ours[:, None, :, None] == theirs[None, :, None, :], np.float32(0), np.float32(-np.inf))

    return evidence


def _with_copies_marked(entries: list[Entry]) -> list[Entry]:
    """A page that was never translated may have the wording of an older source, so near copies count too."""
    words = [[_WORD.findall(without_tags(text).casefold()) for text in entry[1:3]] for entry in entries]
    are_copies = [_has_share(target, set(source), _MOST_COPIED) for source, target in words]
    if 2 * sum(are_copies) > len(are_copies):
        of_the_page = {word for source, _ in words for word in source}
        are_copies = [_has_share(target, of_the_page, _MOST_COPIED_AMONG_COPIES) for _, target in words]
    return [
        entry._replace(reason=Reason.UNTRANSLATED) if is_copy else entry
        for entry, is_copy in zip(entries, are_copies, strict=True)
    ]


def _has_share(words: list[str], among: set[str], share: float) -> bool:
    return sum(word in among for word in words) >= share * len(words)
