"""Aligning two lists of texts whose order the translation keeps."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from nmt_tf.corpus.aligning.encoder import Encoder
from nmt_tf.corpus.aligning.evidence import Known, by_lengths, by_vectors, by_words
from nmt_tf.corpus.aligning.search import MOST, Band, Evidence, Link, Shapes, best_links
from nmt_tf.corpus.aligning.side import Side
from nmt_tf.corpus.aligning.tags import without_tags

_SEARCHED_WHOLE = 100  # texts, on the side that has fewer
_CHUNK = 8  # texts, which a coarser search takes as one
_WIDE_MARGIN, _MARGIN = 16, 6  # texts around the path of a coarser search, and around that of an earlier one
_FIRM = 10  # texts, below which their mean vector is not trusted


def _shapes(most: int, each_further: float, alone: float, alone_again: float) -> Shapes:
    further = np.add.outer(np.arange(MOST), np.arange(MOST))
    is_allowed = np.maximum.outer(np.arange(MOST), np.arange(MOST)) < most
    return Shapes(np.where(is_allowed, each_further * further, -np.inf), alone, alone_again)


SENTENCES = _shapes(MOST, each_further=-2.0, alone=-4.0, alone_again=-1.0)
BLOCKS = _shapes(2, each_further=-3.0, alone=-4.0, alone_again=-1.0)  # and chunks


def align_sentences(sources: Sequence[str], targets: Sequence[str], encoder: Encoder | None = None) -> list[Link]:
    """Every sentence is in one link, and the links are in order."""
    sides = sides_of(sources, targets, encoder)
    return refined(*sides, SENTENCES, first_links(*sides, SENTENCES))


def sides_of(sources: Sequence[str], targets: Sequence[str], encoder: Encoder | None) -> tuple[Side, Side]:
    def side_of(texts: Sequence[str]) -> Side:
        side = Side.of(texts)
        if not (encoder and sources and targets):
            return side
        vectors = np.array(encoder([without_tags(text) for text in texts]), np.float32)
        vectors -= vectors.sum(0) / (len(vectors) + _FIRM)  # what all share is the language and the topic
        vectors *= (side.lengths**0.5 / (np.linalg.norm(vectors, axis=1) + 1e-9))[:, None]
        return dataclasses.replace(side, vectors=vectors)

    return side_of(sources), side_of(targets)


def first_links(source: Side, target: Side, shapes: Shapes) -> list[Link]:
    """Long lists are aligned in chunks first, and then only near that path (Thompson and Koehn 2019)."""
    size = len(source), len(target)
    if min(size) <= _SEARCHED_WHOLE:
        band = Band.around([Link(range(size[0]), range(size[1]))], size, margin=max(size))
    else:
        band = Band.around(first_links(_chunked(source), _chunked(target), BLOCKS), size, _WIDE_MARGIN, _CHUNK)
    return search(source, target, shapes, band)


def refined(source: Side, target: Side, shapes: Shapes, links: Sequence[Link], *further: Evidence) -> list[Link]:
    """Search again near `links`, knowing the ratio of lengths and the words' translations that they show."""
    single = (link for link in links if len(link.sources) == len(link.targets) == 1 and link.score > 0)
    known = [(link.sources[0], link.targets[0]) for link in single]
    return search(source, target, shapes, Band.around(links, (len(source), len(target)), _MARGIN), known, *further)


def search(source: Side, target: Side, shapes: Shapes, band: Band, known: Known = (), *further: Evidence) -> list[Link]:
    if not (source and target):
        unmatched = [Link(range(number, number + 1), range(0)) for number in range(len(source))]
        return unmatched + [Link(range(0), range(number, number + 1)) for number in range(len(target))]
    evidence = [by_lengths(source, target, known), by_words(source, target, known), *further]
    if source.vectors is not None and target.vectors is not None:
        evidence.append(by_vectors(source.vectors, target.vectors))
    return best_links(evidence, shapes, band)


def _chunked(side: Side) -> Side:
    return side.grouped([range(start, min(start + _CHUNK, len(side))) for start in range(0, len(side), _CHUNK)])
