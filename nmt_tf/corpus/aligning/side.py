"""What alignment knows of the texts of one language."""

import dataclasses
import itertools
import unicodedata
from collections.abc import Sequence

import numpy as np
import regex

from nmt_tf.corpus.aligning.tags import tag_marks, without_tags

_SYLLABIC = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"
_TOKEN = regex.compile(rf"{_SYLLABIC}|[\pL\pM--{_SYLLABIC}]+|\d+|[?!:(%/=@*+$#&]", regex.V1)
_WIDE = regex.compile(_SYLLABIC)
_ACCENTS = regex.compile("[\u0300-\u036f]")
_EXTRA_WIDTH = 1.5  # a syllabic sign says about as much as two and a half letters
_STEM = 5  # letters, which the forms of a word usually share, as cognates do


@dataclasses.dataclass(frozen=True)
class Side:
    lengths: np.ndarray  # [texts]
    words: Sequence[Sequence[str]]  # for each text its distinct stems, numbers, signs and kinds of tag
    vectors: np.ndarray | None = None  # [texts, width], from an encoder; those of a link's texts are added up

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Side":
        plain = [without_tags(text) for text in texts]
        lengths = [len(text) + _EXTRA_WIDTH * len(_WIDE.findall(text)) for text in plain]
        return cls(np.array(lengths, np.float32), list(map(_words, texts, plain)))

    def __len__(self) -> int:
        return len(self.lengths)

    def chosen(self, numbers: list[int]) -> "Side":
        vectors = None if self.vectors is None else self.vectors[numbers]
        return Side(self.lengths[numbers], [self.words[number] for number in numbers], vectors)

    def grouped(self, groups: Sequence[range]) -> "Side":
        """With the texts of each group as one text. The groups are not empty, and hold all texts in order."""
        starts = [group.start for group in groups]
        words = [list(dict.fromkeys(itertools.chain(*self.words[group.start : group.stop]))) for group in groups]
        vectors = None if self.vectors is None else np.add.reduceat(self.vectors, starts)
        return Side(np.add.reduceat(self.lengths, starts), words, vectors)


def _words(text: str, plain: str) -> list[str]:
    folded = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", plain.casefold())))
    stems = (token if token.isdigit() else token[:_STEM] for token in _TOKEN.findall(folded))
    return list(dict.fromkeys([*stems, *tag_marks(text)]))
