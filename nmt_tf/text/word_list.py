"""What a run remembers of the words of its source text: which it can translate, and how they are usually written.

A capitalised word that is not on the list is taken for a name, and copied.
"""

import collections
import dataclasses
import functools
import unicodedata
from collections.abc import Container, Iterable, Iterator
from typing import Any

import regex

from nmt_tf.corpus.pairs import Pairs

LONGEST_ENDING, SHORTEST_STEM = 2, 4  # a word is no name if it is a known one with a few more letters, as a plural is
SHORT_WORD = 3  # letters; such a word may be in lower case in a title
WORD = regex.compile(r"[\p{Lu}\p{Ll}][\p{Lu}\p{Ll}\p{M}]*")
_FIRST_WORD = regex.compile(r"(?:^|[.!?:])\P{L}*\p{Lu}\p{L}*")  # of a sentence
_MOST_PAIRS, _MOST_WORDS = 500_000, 200_000
LEARNED_NAME = 20  # occurrences, from which a model learns a name by itself, with its gender
_NAME_SHARE = 0.75  # of a word's occurrences; if so many are capitalised and copied, it is a name
_USUAL_SPELLING = 3  # occurrences, from which a model knows a word in another letter case too
_COPIED_SHARE = 0.25  # of rare capitalised words. It is far lower from German, and between different scripts.


@dataclasses.dataclass(frozen=True)
class WordList:
    usual: dict[str, str] = dataclasses.field(default_factory=dict)  # each word's usual spelling, by its lower case
    other_spellings: frozenset[str] = frozenset()  # that the model has seen often enough, such as FILE
    letters: str = ""  # of the source text, those that have a capital
    has_uncased_script: bool = False  # such as Arabic or Chinese
    copies_names: bool = True  # whether a rare capitalised word is usually the same in the translation

    @classmethod
    def of_pieces(cls, pieces: Iterable[str]) -> "WordList":
        """The whole words of a pretrained vocabulary."""
        words = (piece[1:] for piece in pieces if piece[0] == "▁" and piece[1:].isalpha())
        return cls({word.lower(): word for word in words})

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"usual": list(self.usual.values()), "other_spellings": sorted(self.other_spellings)}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "WordList":
        usual = {word.lower(): word for word in content["usual"]}
        others = content["letters"], content["has_uncased_script"], content["copies_names"]
        return cls(usual, frozenset(content["other_spellings"]), *others)

    def spelled_with(self, characters: Container[str]) -> "WordList":
        """Without the letters that have a token only in their other case. A model that knows "å" cannot read "Åsa"."""
        letters = (letter for letter in self.letters if letter in characters or letter.swapcase() not in characters)
        return dataclasses.replace(self, letters="".join(letters))

    def extended(self, pairs: Pairs) -> "WordList":
        """With the words of `pairs`, which have no spans or accelerators left."""
        step = 1 + len(pairs) // _MOST_PAIRS
        sources, targets = (
            [unicodedata.normalize("NFC", text) for text in side[::step]] for side in vars(pairs).values()
        )
        counts = _Counts(zip(sources, targets, strict=True))
        usual = counts.usual_spellings() | self.usual
        spellings = {
            word for word, count in counts.spellings.items() if count >= _USUAL_SPELLING and word.lower() in usual
        }
        characters = collections.Counter("".join(sources))
        cased = {case for each in characters if WORD.fullmatch(each) for case in (each, each.lower(), each.upper())}
        uncased = sum(count for each, count in characters.items() if unicodedata.category(each) == "Lo")
        return WordList(
            usual,
            self.other_spellings | {word for word in spellings if word != usual[word.lower()]},
            "".join(sorted({*self.letters, *(each for each in cased if len(each) == 1)})),
            self.has_uncased_script or uncased > characters.total() / 100,
            counts.copies_names(usual),
        )


class _Counts:
    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._words, self._copied = collections.Counter[str](), collections.Counter[str]()
        words_of = functools.cache(WORD.findall)  # for what stands between spaces, which repeats
        every, inside = list[str](), list[str]()
        for source, target in pairs:
            words = [word for token in source.split() for word in words_of(token)]
            every += words
            for word in words:
                if not word.islower() and word in target and word in WORD.findall(target):
                    self._copied[word.lower()] += 1
            if any(len(word) > SHORT_WORD and word[0].islower() for word in words):
                inside += [word for token in _FIRST_WORD.sub(" ", source).split() for word in words_of(token)]
        self.spellings = collections.Counter(every)
        self._inside_sentences = collections.Counter(inside)  # where a capital says something about the word
        for word, count in self.spellings.items():
            self._words[word.lower()] += count

    def usual_spellings(self) -> dict[str, str]:
        """Without rare names and without acronyms such as TLS. Those become slots in training too."""
        best = {
            word.lower(): word.lower() if word.istitle() else word for word, _ in self.spellings.most_common()[::-1]
        }
        best |= {word.lower(): word for word, _ in self._inside_sentences.most_common()[::-1]}
        return {
            word: best[word]
            for word, count in self._words.most_common(_MOST_WORDS)
            if self._copied[word] < _NAME_SHARE * count or (count >= LEARNED_NAME and best[word][1:] == word[1:])
        }

    def copies_names(self, known: dict[str, str]) -> bool:
        """Words that occur once show what becomes of unseen words. With few of them, copying is the safer guess."""
        rare = [
            word.lower()
            for word in self.spellings
            if self._words[word.lower()] == 1 and not word.islower() and not any(map(known.get, _stems(word.lower())))
        ]
        return sum(self._copied[word] for word in rare) + 10 >= _COPIED_SHARE * (len(rare) + 10)


def _stems(word: str) -> Iterator[str]:
    return (word[:-cut] for cut in range(1, LONGEST_ENDING + 1) if len(word) - cut >= SHORTEST_STEM)
