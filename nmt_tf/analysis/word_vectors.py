"""A model's embeddings as word vectors: neighbours, analogies, a 2D projection, and files for other tools."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import regex

from nmt_tf.analysis.inspected_run import InspectedRun
from nmt_tf.errors import UserError
from nmt_tf.formats.lines import read_lines
from nmt_tf.vocabulary.projector import labelled_tokens, written_vectors

_LETTERS = regex.compile(r"(##)?[\p{L}\p{M}]+")
_QUESTIONS_AT_ONCE = 256


@dataclasses.dataclass(frozen=True)
class WordVectors:
    labels: list[str]  # a piece that does not begin a word has ## in front
    vectors: np.ndarray

    @classmethod
    def of(cls, inspected: InspectedRun) -> "WordVectors":
        kept = labelled_tokens(inspected.vocabulary)
        return cls(list(kept), inspected.model.output_weights().table.numpy()[list(kept.values())])

    @functools.cached_property
    def directions(self) -> np.ndarray:
        """The vectors less their mean, scaled to unit length.

        Tied embeddings share a common component, which says nothing about any one token (Mu et al. 2018).
        """
        centred = self.vectors - self.vectors.mean(0)
        return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)

    def rows(self, words: Iterable[str]) -> list[int]:
        return [self._row(word) for word in words]

    def _row(self, word: str) -> int:
        for label in (word, f"##{word}"):  # in Chinese, or by characters, few tokens follow a space
            if label in self.labels:
                return self.labels.index(label)
        raise UserError(f"{word!r} is not one token of this vocabulary", "try a shorter or more common word")

    def first_words(self, count: int) -> list[str]:
        """The first `count` tokens that consist of letters. Tokens that begin a word come before the others."""
        lettered = sorted(filter(_LETTERS.fullmatch, self.labels), key=lambda label: label.startswith("##"))
        return (lettered or self.labels)[:count]

    def nearest(self, added: Sequence[int], removed: Sequence[int], count: int) -> list[tuple[str, float]]:
        """The tokens nearest to the sum of the `added` rows less the `removed` rows, with their cosines.

        The given rows are left out of the result, as in Mikolov et al. 2013.
        """
        wanted = self.directions[list(added)].sum(0) - self.directions[list(removed)].sum(0)
        cosines, asked = self.directions @ wanted / (np.linalg.norm(wanted) or 1), {*added, *removed}
        others = (row for row in np.argsort(-cosines, kind="stable") if row not in asked)
        return [(self.labels[row], float(cosines[row])) for row in itertools.islice(others, count)]

    def answer(self, questions: Sequence[Sequence[str]]) -> tuple[int, int]:
        """How many analogy questions have all four words in the vocabulary, and how many of them are answered right.

        Letter case is ignored.
        """
        first_rows = {label.lower(): row for row, label in reversed(list(enumerate(self.labels)))}
        same = np.array([first_rows[label.lower()] for label in self.labels])
        rows = ([first_rows.get(word.lower(), -1) for word in question] for question in questions)
        known, right = np.array([each for each in rows if min(each) >= 0], int).reshape(-1, 4), 0
        for start in range(0, len(known), _QUESTIONS_AT_ONCE):
            a, b, c, d = known[start : start + _QUESTIONS_AT_ONCE].T
            cosines = (self.directions[b] - self.directions[a] + self.directions[c]) @ self.directions.T
            for asked in (a, b, c):
                cosines[same == asked[:, None]] = -np.inf
            right += int((same[cosines.argmax(1)] == d).sum())
        return len(known), right

    def plane(self, rows: Sequence[int]) -> np.ndarray:
        """The first two principal components of the given rows, as [rows, 2]."""
        centred = self.directions[list(rows)] - self.directions[list(rows)].mean(0)
        axes = np.linalg.svd(centred, full_matrices=False)[2][:2]
        return np.pad(centred @ axes.T, [(0, 0), (0, 2 - len(axes))])

    def word2vec(self) -> str:
        rows = zip(self.labels, written_vectors(self.vectors, " "), strict=True)
        return f"{len(self.labels)} {self.vectors.shape[1]}\n" + "".join(f"{label} {row}\n" for label, row in rows)


def read_questions(path: Path) -> dict[str, list[list[str]]]:
    """Analogy questions by section.

    A line `: NAME` begins a section. Every other line has four words a, b, c and d, where a is to b as c is to d.
    """
    sections: dict[str, list[list[str]]] = {}
    section = "questions"
    for number, words in enumerate(map(str.split, read_lines(path)), 1):
        if words and words[0].startswith(":"):
            section = " ".join(words)[1:].strip()
        elif len(words) == 4:
            sections.setdefault(section, []).append(words)
        elif words:
            raise UserError(f"{path}, line {number}: {len(words)} words", "give four, as in: man king woman queen")
    if not sections:
        raise UserError(f"{path}: empty", "give four words on each line, as in: man king woman queen")
    return sections
