"""A translation memory in Python, which can change while a model runs."""

import collections
import functools
import re
import threading
from collections.abc import Iterable, Iterator, Mapping

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from nmt_tf.corpus.aligning.splitting import sentences_of
from nmt_tf.formats.entries import Languages

Pair = tuple[str, str]
Confirmed = Pair | tuple[str, str, str]  # a source, its target, and optionally a `memory_context`

_CANDIDATES = 2000  # whose edit distance is measured, however large the memory is
_LONGEST = 1000  # characters of a sentence that is compared
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u9fff]+")  # Thai and CJK have no spaces
_MAY_BE_SEVERAL_SENTENCES = re.compile(r"[.!?…।۔։؟]\S{0,99}\s++\S|[。！？].|<")
_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]*+)[^<>]*+(?<!/)>")
_MUST_AGREE = re.compile(r"</?\w+|\d|[%{]")


class Memory:
    """One thread may change it while others read it."""

    def __init__(self, pairs: Iterable[Confirmed] = (), are_corrections: bool = False) -> None:
        """Of several targets for one source and context, the most frequent counts, and then the last.

        Corrections outrank a glossary, and one that has a context counts for no other.
        """
        self.are_corrections = are_corrections
        self._targets: dict[str, dict[str, str]] = {}  # by source, then by context; the preferred one is the last
        self._holders: dict[str, list[str]] = {}  # for a sentence, the longer sources that have it
        self._by_word: dict[str, list[str]] = collections.defaultdict(list)  # sources and sentences
        self._unindexed: list[str] = []  # an exact match needs no index, so that is built only when it is needed
        self._lock = threading.Lock()
        counts: dict[tuple[str, ...], int] = {}
        for pair in pairs:
            entry = (*pair, "")[:3]
            counts[entry] = counts.pop(entry, 0) + 1
        for source, target, context in sorted(counts, key=counts.__getitem__):
            self.add(source, target, context)

    def __bool__(self) -> bool:
        return bool(self._targets)

    def __iter__(self) -> Iterator[tuple[str, str, str]]:
        for source in list(self._targets):
            for context, target in self.targets(source).items():
                yield source, target, context

    def add(self, source: str, target: str, context: str = "") -> None:
        """In place of any target that the source has in this context."""
        if source.strip() and target.strip():
            with self._lock:
                self._targets[source] = self._without(source, context) | {context: target}
                self._unindexed.append(source)

    def remove(self, source: str, context: str = "") -> None:
        with self._lock:
            if others := self._without(source, context):
                self._targets[source] = others
            else:
                self._targets.pop(source, None)

    def targets(self, source: str) -> dict[str, str]:
        """By their contexts."""
        return self._targets.get(source, {})

    def sentence_target(self, sentence: str) -> str:
        """Its translation as a part of a longer pair, or ""."""
        self.index()
        for source in reversed(self._holders.get(sentence, [])):
            if target := sentence_pairs(source, self._usual_target(source)).get(sentence):
                return target
        return ""

    def nearest(self, sentence: str) -> tuple[Pair, float] | None:
        """The pair whose source is most like it, and their similarity from 0 to 1. Rare words choose the candidates."""
        if len(sentence) > _LONGEST:
            return None
        self.index()
        candidates: list[str] = []
        for sources in sorted((self._by_word.get(word, []) for word in _words(sentence)), key=len):
            if (room := _CANDIDATES - len(candidates)) > 0:
                candidates += reversed(sources[-room:])  # of equally close ones, the newest wins
        ranked = process.extract(
            sentence, candidates, scorer=Levenshtein.normalized_similarity, processor=str.lower, limit=None
        )
        for source, similarity, _ in ranked:  # the index still names what was removed
            if target := self._usual_target(source) or self.sentence_target(source):
                return (source, target), similarity
        return None

    def index(self) -> None:
        """Take the new sources into the index."""
        with self._lock:
            for source in dict.fromkeys(self._unindexed):
                sentences = sentence_pairs(source, self._usual_target(source))
                for sentence in sentences:
                    self._holders.setdefault(sentence, []).append(source)
                for text in (source, *sentences):
                    for word in _words(text) if len(text) <= _LONGEST else ():
                        self._by_word[word].append(text)
            self._unindexed.clear()

    def _usual_target(self, source: str) -> str:
        targets = self.targets(source)
        return targets.get("") or ("" if self.are_corrections else next(reversed(targets.values()), ""))

    def _without(self, source: str, context: str) -> dict[str, str]:
        return {own: target for own, target in self.targets(source).items() if own != context}


class ExactMemory(Memory):
    """For pairs that a model's graph holds too, and finds near matches in."""

    def index(self) -> None:
        """It has none."""


def separable_sentences(text: str) -> list[str]:
    """They join up to `text`. Sentences that share an element, such as a link, stay together."""
    if not _MAY_BE_SEVERAL_SENTENCES.search(text):
        return [text]
    closed = {name for slash, name in _TAG.findall(text) if slash}
    sentences, depth = list[str](), 0
    for sentence in sentences_of(text):
        if depth:
            sentences[-1] += sentence
        else:
            sentences.append(sentence)
        depth += sum(-1 if slash else 1 for slash, name in _TAG.findall(sentence) if name in closed)
    return sentences


@functools.lru_cache(64)  # a paragraph is asked for each of its sentences
def sentence_pairs(source: str, target: str) -> Mapping[str, str]:
    """Empty, unless both sides have several sentences, which agree in number, length, digits, tags and placeholders."""
    sources = separable_sentences(source)
    if len(sources) < 2 or len(targets := separable_sentences(target)) != len(sources):
        return {}
    pairs = [(one.strip(), other.strip()) for one, other in zip(sources, targets, strict=True)]
    ratio = len(target) / len(source)
    for one, other in pairs:
        is_as_long = 0.5 <= (len(other) + 5) / (ratio * len(one) + 5) <= 2
        if not is_as_long or sorted(_MUST_AGREE.findall(one)) != sorted(_MUST_AGREE.findall(other)):
            return {}
    return dict(pairs)


def tags_of(text: str) -> set[tuple[str, str]]:
    """The slash and the name of each. A lone one, such as <none>, may be a word."""
    tags = set(_TAG.findall(text))
    return {(slash, name) for slash, name in tags if ("/", name) in tags}


def is_for(direction: Languages, wanted: Languages) -> bool:
    """Whether a memory of one of a model's directions serves a text, whose source language may not be known."""
    return direction[1] in ("", wanted[1]) and (direction[0] == wanted[0] or not (direction[0] and wanted[0]))


def _words(text: str) -> dict[str, None]:
    return dict.fromkeys(_WORD.findall(text.lower()))
