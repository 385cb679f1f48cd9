"""A run's text policy: the settings by which raw text is read for its model.

The policy is chosen when a run starts, is stored in its folder, and never changes. This file needs no TensorFlow.
"""

import dataclasses
import enum
import re
from typing import Any

import regex

from nmt_tf.config.lists import split_at_commas
from nmt_tf.corpus.audit import CorpusView
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.files import read_json, write_json
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.inline_codes import CodeKind, Fragment
from nmt_tf.formats.languages import primary_code
from nmt_tf.runs.folder import FORMAT_1_POLICY, RunFolder
from nmt_tf.text import spans
from nmt_tf.text.word_list import WordList
from nmt_tf.vocabulary import slots

# The least similarity of a match that the model is shown. A run that is trained for a memory sees most of its matches.
# Any other run sees a few close ones, which costs little and lets it take a memory later.
MATCH_FOR_A_MEMORY, MATCH_FOR_LATER = 0.6, 0.7
# Made-up tags alone do not teach a model to place tags as well as attention places them.
_TAGGED_PAIRS_FOR_TAGS = 1_000
_ACCELERATOR = re.compile(r"[^_&~]*(?:&[& ][^_&~]*)*([_&~])[^\W_][^_&~]*(?:&[& ][^_&~]*)*")
_DIGITS, _DENSE = re.compile(r"\d"), regex.compile(spans.DENSE)
_MARK_OF_CODE = {
    CodeKind.OPENS: spans.OPEN,
    CodeKind.CLOSES: spans.CLOSE,
    CodeKind.BREAKS_LINE: spans.BLOCK,
    CodeKind.STANDS_ALONE: spans.GLUE,
    CodeKind.DELETED_TEXT: "",
}


class Spans(enum.Enum):
    """Which spans are known."""

    COMMON = enum.auto()  # those of spans.py: tags, entities, usual placeholders, addresses and emoji
    SOFTWARE = enum.auto()  # also those of software_spans.py, and keyboard accelerators


class Normalised(enum.Enum):
    """What gets one spelling in the source."""

    NOTHING = enum.auto()
    LETTERS = enum.auto()  # accents, spaces and invisible characters
    LETTERS_AND_PUNCTUATION = enum.auto()  # also quotation marks, apostrophes and hyphens


class Substitute(enum.Enum):
    """What the model reads in the place of a span."""

    NOTHING = enum.auto()  # attention puts the span back; see placing.py
    STAND_IN = enum.auto()  # a code such as X1, which a pretrained model copies; see stand_ins.py
    SLOT = enum.auto()  # a reserved token, as for a code or a name; see slotting.py


@dataclasses.dataclass(frozen=True)
class TextPolicy:
    name: str
    spans: Spans
    normalised: Normalised
    substitute: Substitute
    reads_numbers: bool = True  # as digits; a run of an earlier release knows them only as slots
    reads_terms: bool = False  # whether it was trained to use a term that it is shown; see hints.py
    languages: Languages = ("", "")
    # The rest matters only for slots, and is learned from the run's text.
    words: WordList = dataclasses.field(default_factory=WordList, repr=False)
    length_ratio: float = 1.0  # of a usual translation to its source
    match_threshold: float = MATCH_FOR_LATER
    writes_tags: bool = True  # whether tags get slots too
    writes_bytes: bool = True  # not where each letter of the training text has a token, and no byte was learned
    is_pretrained: bool = False  # then a word that the corpus lacks need not be a name

    @property
    def has_slots(self) -> bool:
        return self.substitute is Substitute.SLOT

    @property
    def reserved_pieces(self) -> list[str]:
        """The pieces that the vocabulary must have."""
        if not self.has_slots:
            return []
        return slots.RESERVED_PIECES + slots.TERM_PIECES if self.reads_terms else slots.RESERVED_PIECES

    @property
    def reads_english(self) -> bool:
        return "en" in map(primary_code, split_at_commas(self.languages[0]))

    @property
    def corpus_view(self) -> CorpusView:
        """How the audit compares texts."""
        if self.has_slots:
            return CorpusView(_words_of, keeps_short_copies=True)
        if self.substitute is Substitute.STAND_IN:
            return CorpusView(spans.without_spans, hashes_held_out_words=True)
        return CorpusView(spans.without_spans, _without_codes)

    def suits(self, pairs: Pairs) -> bool:
        """Slots do not suit a task that changes numbers, as in spelling them out, sorting digits or rewriting dates."""
        if not self.has_slots:
            return True
        sample = list(pairs)[:: 1 + len(pairs) // 2000]
        changed = sum(
            _DIGITS.findall(source) != _DIGITS.findall(target) or not any(map(str.isalpha, source))
            for source, target in sample
            if _DIGITS.search(source)
        )
        return changed < len(sample) / 2

    def for_corpus(self, pairs: Pairs) -> "TextPolicy":
        """With the choices that are made once, by the first run that has this policy, on its raw pairs."""
        if not self.has_slots:
            return self
        tagged = sum("</" in source for source in pairs.sources)
        return dataclasses.replace(
            self, writes_tags=tagged >= _TAGGED_PAIRS_FOR_TAGS, writes_bytes=not self.is_pretrained
        )

    def learned(self, pairs: Pairs, languages: Languages, has_memory: bool) -> "TextPolicy":
        """With the words of these raw training pairs added."""
        if not self.has_slots:
            return self
        known = self.words.extended(pairs.map(_words_of))
        known = dataclasses.replace(known, copies_names=known.copies_names and not self.is_pretrained)
        threshold = MATCH_FOR_A_MEMORY if has_memory else self.match_threshold
        return dataclasses.replace(
            self, words=known, languages=languages, match_threshold=threshold, length_ratio=_length_ratio(pairs)
        )

    def as_json(self) -> dict[str, Any]:
        """What it has learned. The run's config.json holds its name."""
        return {
            "words": self.words.as_json(),
            "languages": self.languages,
            "match_threshold": self.match_threshold,
            "writes_tags": self.writes_tags,
            "writes_bytes": self.writes_bytes,
            "is_pretrained": self.is_pretrained,
            "reads_numbers": self.reads_numbers,
            "reads_terms": self.reads_terms,
            "length_ratio": self.length_ratio,
        }

    def with_json(self, content: dict[str, Any]) -> "TextPolicy":
        source_lang, target_lang = content["languages"]
        return dataclasses.replace(
            self,
            words=WordList.from_json(content["words"]),
            languages=(source_lang, target_lang),
            match_threshold=content["match_threshold"],
            writes_tags=content.get("writes_tags", True),
            writes_bytes=content.get("writes_bytes", True),
            is_pretrained=content.get("is_pretrained", False),
            reads_numbers=content.get("reads_numbers", False),
            reads_terms=content.get("reads_terms", False),
            length_ratio=content.get("length_ratio", 1.0),
        )


# For new translators, and for pretrained models that are fine-tuned.
SLOTS = TextPolicy("slots", Spans.SOFTWARE, Normalised.LETTERS_AND_PUNCTUATION, Substitute.SLOT, reads_terms=True)
# For a pretrained model that keeps its own vocabulary.
STAND_INS = TextPolicy("stand_ins", Spans.SOFTWARE, Normalised.LETTERS, Substitute.STAND_IN)
# For language models, and for weights that were trained without slots.
STRIP_SPANS = TextPolicy(FORMAT_1_POLICY, Spans.COMMON, Normalised.NOTHING, Substitute.NOTHING)


def policy_named(name: str) -> TextPolicy:
    for policy in (SLOTS, STAND_INS, STRIP_SPANS):
        if policy.name == name:
            return policy
    raise UserError(f"this nmt_tf has no text policy {name!r}", "upgrade nmt_tf")


def load_policy(run: RunFolder) -> TextPolicy:
    policy = policy_named(run.policy_name())
    if policy.has_slots:
        return policy.with_json(read_json(run.policy_file))
    return dataclasses.replace(policy, languages=run.config().data.language_flags)


def save_policy(policy: TextPolicy, run: RunFolder) -> None:
    if policy.has_slots:  # the others learn nothing
        write_json(run.policy_file, policy.as_json())


def _length_ratio(pairs: Pairs) -> float:
    """As `checks.py` measures lengths."""
    step = 1 + len(pairs) // 2000
    source, target = (len(_DENSE.sub("...", "".join(side[::step]))) for side in (pairs.sources, pairs.targets))
    return round(max(1, target) / max(1, source), 2)


def _words_of(text: str) -> str:
    """Without its spans, and without the marker of any accelerator."""
    words = spans.without_spans(text)
    label = ("_" in words or "&" in words or "~" in words) and _ACCELERATOR.fullmatch(words)
    return words[: label.start(1)] + words[label.end(1) :] if label else words


def _without_codes(content: Fragment) -> str:
    return spans.without_marks("".join(item if isinstance(item, str) else _MARK_OF_CODE[item.kind] for item in content))
