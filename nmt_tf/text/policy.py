"""A run's text policy: what becomes of raw text before the model reads it.

The policy is chosen when a run starts, is stored with its vocabulary, and never changes.
"""

import abc
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from nmt_tf.corpus.audit import CorpusView
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.formats.entries import CodeKind, SegmentContent
from nmt_tf.runs.folder import FORMAT_1_POLICY
from nmt_tf.text import spans

if TYPE_CHECKING:
    from nmt_tf.config.search import SearchConfig
    from nmt_tf.text.reader import Reader
    from nmt_tf.text.vocabulary import Vocabulary

_MARK_OF_CODE = {
    CodeKind.OPENS: spans.OPEN,
    CodeKind.CLOSES: spans.CLOSE,
    CodeKind.BREAKS_LINE: spans.BLOCK,
    CodeKind.STANDS_ALONE: spans.GLUE,
    CodeKind.DELETED_TEXT: "",
}


class TextPolicy(abc.ABC):
    NAME: ClassVar[str]
    CORPUS_VIEW: ClassVar[CorpusView]  # how the audit compares texts

    @abc.abstractmethod
    def training_pairs(self, pairs: Pairs) -> Pairs:
        """Raw pairs as the model learns from them."""

    @abc.abstractmethod
    def words_as_seen(self, texts: Sequence[str]) -> list[list[str]]:
        """What the model reads for each word between spaces, which is "" for a word that it never sees."""

    @abc.abstractmethod
    def reader(self, vocabulary: "Vocabulary", config: "SearchConfig") -> "Reader":
        """The same policy as graph code, for the signatures."""


def _without_codes(content: SegmentContent) -> str:
    return spans.without_marks("".join(item if isinstance(item, str) else _MARK_OF_CODE[item.kind] for item in content))


class StripSpans(TextPolicy):
    """The model never sees a protected span. Serving puts each one back where the model's attention suggests."""

    NAME = FORMAT_1_POLICY
    CORPUS_VIEW = CorpusView(spans.without_spans, _without_codes)

    def training_pairs(self, pairs: Pairs) -> Pairs:
        return pairs.map(spans.without_spans)

    def words_as_seen(self, texts: Sequence[str]) -> list[list[str]]:
        return [list(map(spans.without_spans, text.split())) for text in texts]

    def reader(self, vocabulary: "Vocabulary", config: "SearchConfig") -> "Reader":
        from nmt_tf.text.reader import Reader

        return Reader(vocabulary, config)

    def __repr__(self) -> str:
        return self.NAME


POLICIES: dict[str, type[TextPolicy]] = {policy.NAME: policy for policy in (StripSpans,)}
RAW_VIEW = CorpusView(spans.without_spans)  # for pairs that are to be written with all their spans
