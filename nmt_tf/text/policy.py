"""A run's text policy: what becomes of raw text before the model reads it.

The policy is chosen when a run starts, is stored in its folder, and never changes. `StripSpans` is that of
format 1 and of language models, and `StandIns` that of imported models. New translators have the `SlotPolicy` of
slot_policy.py.
"""

import abc
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from nmt_tf.corpus.audit import CorpusView
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.formats.entries import CodeKind, Languages, SegmentContent
from nmt_tf.runs.folder import FORMAT_1_POLICY
from nmt_tf.text import spans

if TYPE_CHECKING:
    from nmt_tf.config.search import SearchConfig
    from nmt_tf.text.memory import Memory
    from nmt_tf.text.reader import Reader
    from nmt_tf.vocabulary.subwords import Vocabulary

_MARK_OF_CODE = {
    CodeKind.OPENS: spans.OPEN,
    CodeKind.CLOSES: spans.CLOSE,
    CodeKind.BREAKS_LINE: spans.BLOCK,
    CodeKind.STANDS_ALONE: spans.GLUE,
    CodeKind.DELETED_TEXT: "",
}


class SeenPairs(NamedTuple):
    pairs: Pairs
    disagrees: np.ndarray  # for each pair: a span is on one side only, so the model does not see it


class Variants(NamedTuple):
    """Other versions of some training pairs. In each epoch, a version replaces its pair with the given chance."""

    pairs: Pairs
    originals: np.ndarray  # for each version, the number of the pair that it replaces
    chance: float


class TextPolicy(abc.ABC):
    """`protect`, wherever it is an argument, is the user's own pattern for spans."""

    NAME: ClassVar[str]
    CORPUS_VIEW: ClassVar[CorpusView]  # how the audit compares texts
    RESERVED_PIECES: ClassVar[Sequence[str]] = ()  # pieces that the vocabulary must have
    is_pretrained = False  # whether it was set up for fine-tuning a pretrained model

    @staticmethod
    def suits(pairs: Pairs) -> bool:
        """Whether a model could learn these raw pairs under this policy."""
        return True

    def for_corpus(self, pairs: Pairs) -> "TextPolicy":
        """With the choices that are made once, by the first run that has it, on these raw pairs."""
        return self

    def learned(self, words: Pairs, languages: Languages, has_memory: bool) -> "TextPolicy":
        """This policy with what it needs to know of a training corpus, whose spans were removed from `words`."""
        return self

    def as_json(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "TextPolicy":
        return cls()

    @abc.abstractmethod
    def seen(self, pairs: Pairs, protect: str = "") -> SeenPairs:
        """Raw pairs as the model learns from them."""

    @abc.abstractmethod
    def seen_in_graph(self, protect: str) -> Callable[[Any, Any], Sequence[Any]]:
        """The same for tf.data: a function from tensors of sources and targets to what the model sees of them."""

    def variants(self, seen: Pairs, seed: int) -> list[Variants]:
        return []

    @abc.abstractmethod
    def memory(self, pairs: Pairs, protect: str) -> "Memory":
        """A translation memory of raw pairs, to be built into the graph."""

    @abc.abstractmethod
    def words_as_seen(self, texts: Sequence[str], sources: Sequence[str] | None, protect: str) -> list[list[str]]:
        """What the model reads for each word between spaces, which is "" for a word that it never sees.

        The texts are translations of `sources`; or they are sources themselves, if that is None.
        """

    @abc.abstractmethod
    def reader(self, vocabulary: "Vocabulary", config: "SearchConfig") -> "Reader":
        """The same policy as graph code, for the signatures."""


def _without_codes(content: SegmentContent) -> str:
    return spans.without_marks("".join(item if isinstance(item, str) else _MARK_OF_CODE[item.kind] for item in content))


class StripSpans(TextPolicy):
    """The model never sees a protected span. Serving puts each one back where the model's attention suggests."""

    NAME = FORMAT_1_POLICY
    CORPUS_VIEW = CorpusView(spans.without_spans, _without_codes)

    def seen(self, pairs: Pairs, protect: str = "") -> SeenPairs:
        return SeenPairs(pairs.map(lambda text: spans.without_spans(text, protect)), np.zeros(len(pairs), bool))

    def seen_in_graph(self, protect: str) -> Callable[[Any, Any], Sequence[Any]]:
        from nmt_tf.text.masking import mask, without_marks

        return lambda *sides: [without_marks(mask(side, protect).text) for side in sides]

    def memory(self, pairs: Pairs, protect: str) -> "Memory":
        """Such a model was never shown a near match, so only exact ones are used."""
        from nmt_tf.text.memory import Memory

        return Memory(pairs, Pairs([], []), 1.0)

    def words_as_seen(self, texts: Sequence[str], sources: Sequence[str] | None, protect: str) -> list[list[str]]:
        return [[spans.without_spans(word, protect) for word in text.split()] for text in texts]

    def reader(self, vocabulary: "Vocabulary", config: "SearchConfig") -> "Reader":
        from nmt_tf.text.reader import Reader

        return Reader(vocabulary, config)

    def __repr__(self) -> str:
        return self.NAME


class StandIns(StripSpans):
    """In serving, a pretrained model reads and copies a short code in place of each placeholder."""

    NAME = "stand_ins"

    def reader(self, vocabulary: "Vocabulary", config: "SearchConfig") -> "Reader":
        from nmt_tf.text.stand_in_reader import StandInReader

        return StandInReader(vocabulary, config)
