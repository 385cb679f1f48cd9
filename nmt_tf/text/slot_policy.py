"""The policy of new translators: spans, numbers and names are slots, which the model reads and writes."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from nmt_tf.corpus.audit import CorpusView
from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.reading import as_one_line
from nmt_tf.data.teaching import taught_pairs
from nmt_tf.formats.entries import Languages
from nmt_tf.text import slots, spans
from nmt_tf.text.policy import SeenPairs, TextPolicy, Variants
from nmt_tf.text.word_list import WordList

if TYPE_CHECKING:
    from nmt_tf.config.search import SearchConfig
    from nmt_tf.text.memory import Memory
    from nmt_tf.text.reader import Reader
    from nmt_tf.text.slotting import Slotter
    from nmt_tf.vocabulary.subwords import Vocabulary

_AT_ONCE = 20_000  # pairs
_TAUGHT_SHARE = 0.05  # of an epoch's pairs
# A run that is trained for a memory sees most of its matches. Any other run sees a few close ones, which costs little
# and lets it take a memory later.
_FOR_A_MEMORY, _FOR_LATER = 0.6, 0.7  # the least similarity of a match
_SHOWN_MATCHES, _SHARE_FOR_LATER = 0.7, 0.03
# Made-up tags alone do not teach a model to place tags as well as attention places them.
_TAGGED_PAIRS_FOR_TAGS = 1_000
_ACCELERATOR = re.compile(r"[^_&~]*(?:&[& ][^_&~]*)*([_&~])[^\W_][^_&~]*(?:&[& ][^_&~]*)*")
_DIGITS = re.compile(r"\d")


def _words_of(text: str) -> str:
    words = spans.without_spans(text)
    label = ("_" in words or "&" in words or "~" in words) and _ACCELERATOR.fullmatch(words)
    return words[: label.start(1)] + words[label.end(1) :] if label else words


@dataclasses.dataclass(frozen=True)
class SlotPolicy(TextPolicy):
    NAME = "slots"
    CORPUS_VIEW = CorpusView(_words_of, keeps_short_copies=True)
    RESERVED_PIECES: ClassVar[Sequence[str]] = slots.RESERVED_PIECES

    words: WordList = dataclasses.field(default_factory=WordList, repr=False)
    languages: Languages = ("", "")
    match_threshold: float = _FOR_LATER
    writes_tags: bool = True
    is_pretrained: bool = False  # then a word that the corpus lacks need not be a name

    @staticmethod
    def suits(pairs: Pairs) -> bool:
        """Not where the task is to change numbers, as in spelling them out, sorting digits or rewriting dates."""
        sample = list(pairs)[:: 1 + len(pairs) // 2000]
        changed = sum(
            _DIGITS.findall(source) != _DIGITS.findall(target) or not any(map(str.isalpha, source))
            for source, target in sample
            if _DIGITS.search(source)
        )
        return changed < len(sample) / 2

    def for_corpus(self, pairs: Pairs) -> "SlotPolicy":
        tagged = sum("</" in source for source in pairs.sources)
        return dataclasses.replace(self, writes_tags=tagged >= _TAGGED_PAIRS_FOR_TAGS)

    def as_json(self) -> dict[str, Any]:
        settings = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return settings | {"words": self.words.as_json()}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "SlotPolicy":
        read: dict[str, Any] = {"words": WordList.from_json(content["words"]), "languages": tuple(content["languages"])}
        return cls(**content | read)

    def learned(self, words: Pairs, languages: Languages, has_memory: bool) -> "SlotPolicy":
        threshold = _FOR_A_MEMORY if has_memory else self.match_threshold
        known = self.words.extended(words)
        known = dataclasses.replace(known, copies_names=known.copies_names and not self.is_pretrained)
        return dataclasses.replace(self, words=known, languages=languages, match_threshold=threshold)

    @functools.cached_property
    def _slotters(self) -> dict[str, "Slotter"]:
        return {}

    def slotter(self, protect: str = "") -> "Slotter":
        from nmt_tf.text.slotting import Slotter

        if protect not in self._slotters:
            self._slotters[protect] = Slotter(self.words, self.languages, protect, self.writes_tags)
        return self._slotters[protect]

    def seen(self, pairs: Pairs, protect: str = "") -> SeenPairs:
        from nmt_tf.text.slot_pairs import slot_pairs

        seen, disagrees = Pairs([], []), [np.zeros(0, bool)]
        for sources, targets in _as_tensors(pairs):
            slotted = slot_pairs(self.slotter(protect), sources, targets)
            seen.sources.extend(_as_list(slotted.sources))
            seen.targets.extend(_as_list(slotted.targets))
            disagrees.append(slotted.disagrees.numpy())
        return SeenPairs(seen, np.concatenate(disagrees))

    def seen_in_graph(self, protect: str) -> Callable[[Any, Any], Sequence[Any]]:
        from nmt_tf.text.slot_pairs import slot_pairs

        slotter = self.slotter(protect)
        return lambda sources, targets: slot_pairs(slotter, sources, targets)[:2]

    def variants(self, seen: Pairs, seed: int) -> list[Variants]:
        taught, matched = taught_pairs(seen, seed, self.writes_tags), self._with_matches(seen)
        share_shown = (
            _SHOWN_MATCHES if self.match_threshold < _FOR_LATER else _SHARE_FOR_LATER * len(seen) / max(1, len(matched))
        )
        chances = min(_SHOWN_MATCHES, share_shown), min(0.25, _TAUGHT_SHARE * len(seen) / max(1, len(taught)))
        return [
            Variants(Pairs.of(changed.values()), np.array(list(changed), np.int64), chance)
            for changed, chance in zip((matched, taught), chances, strict=True)
        ]

    def _with_matches(self, seen: Pairs) -> dict[int, tuple[str, str]]:
        """Each pair that has a near match among the others, with that match after its source."""
        import tensorflow as tf

        from nmt_tf.text.memory import NearIndex, SentenceMatches, commonest, shown

        step, memory = max(1, len(seen) // 10_000) if self.match_threshold == _FOR_LATER else 1, commonest(seen)
        index, sentences = NearIndex(list(memory)), tf.constant(seen.sources[::step], tf.string)
        entries, similarities = index.best(sentences, others_only=True)
        targets = tf.where(similarities >= self.match_threshold, tf.gather([*memory.values(), ""], entries), "")
        matches = SentenceMatches(targets, index.differences(sentences, entries), similarities, None)
        suffixes = zip(range(0, len(seen), step), _as_list(shown(matches)), strict=True)
        return {n: (seen.sources[n] + suffix, seen.targets[n]) for n, suffix in suffixes if suffix}

    def memory(self, pairs: Pairs, protect: str) -> "Memory":
        from nmt_tf.text.memory import Memory

        whole = Pairs.of(dict.fromkeys(pairs)).map(as_one_line)
        seen = self.seen(joined([Pairs.of(self._sentence_pairs(whole, protect)), whole]), protect)
        return Memory(pairs, seen.pairs.where(~seen.disagrees), self.match_threshold)

    def _sentence_pairs(self, pairs: Pairs, protect: str) -> Iterator[tuple[str, str]]:
        """The sentences of those pairs that have several, and as many on both sides."""
        from nmt_tf.text.masking import unmask
        from nmt_tf.text.sentences import split_text

        may_be_several = re.compile(r"[.!?…।։؟]\W*\s\S|[。！？].").search
        for sides in _as_tensors(Pairs.of(pair for pair in pairs if all(map(may_be_several, pair)))):
            sentences: list[list[list[str]]] = [[[] for _ in range(len(side))] for side in sides]
            for side, own in zip(sides, sentences, strict=True):
                masked = self.slotter(protect).mask(side)
                segments, rows, _ = split_text(masked.text, True)
                for row, segment in zip(rows.numpy(), _as_list(unmask(segments, masked.spans)), strict=True):
                    own[row] += [segment] * bool(segment.strip())
            for sources, targets in zip(*sentences, strict=True):
                if len(sources) == len(targets) > 1:
                    yield from zip(sources, targets, strict=True)

    def words_as_seen(self, texts: Sequence[str], sources: Sequence[str] | None, protect: str) -> list[list[str]]:
        import tensorflow as tf

        from nmt_tf.text.document import outlined
        from nmt_tf.text.slot_pairs import NO_TERMS, slot_pairs

        slotter, outlines = self.slotter(protect), []
        for given, text in _as_tensors(Pairs(list(texts if sources is None else sources), list(texts))):
            if sources is None:
                own = slotter.slotted(
                    slotter.sentences(text, tf.fill([len(text)], ""), None), tf.zeros(NO_TERMS, tf.int32)
                )
                outlines += _as_list(outlined(own.segments, own.spans, own.slots.texts))
            else:
                outlines += _as_list(outlined(*slot_pairs(slotter, given, text).outlined_targets))
        return [_words_in(outline, len(text.split())) for text, outline in zip(texts, outlines, strict=True)]

    def reader(self, vocabulary: "Vocabulary", config: "SearchConfig") -> "Reader":
        from nmt_tf.text.slot_reader import SlotReader

        return SlotReader(vocabulary, config, self.slotter(config.protect))


def _words_in(outline: str, count: int) -> list[str]:
    """An opening tag goes back to the word that it was written with."""
    words = re.sub(f"([{slots.OPENING}]+) ", r" \1", outline).split()
    words = [re.sub(f"^([{slots.OPENING}]+)", r"\1 ", spans.without_marks(word)) for word in words]
    return [*words[: count - 1], " ".join(words[count - 1 :]), *[""] * count][:count]


def _as_tensors(pairs: Pairs) -> Iterator[tuple[Any, Any]]:
    import tensorflow as tf

    for start in range(0, len(pairs), _AT_ONCE):
        sources, targets = (
            tf.constant([text.encode(errors="replace") for text in side[start : start + _AT_ONCE]])
            for side in (pairs.sources, pairs.targets)
        )
        yield sources, targets


def _as_list(texts: Any) -> list[str]:
    return [text.decode() for text in texts.numpy()]
