"""Where the text comes from, and how it becomes tokens."""

import dataclasses
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from nmt_tf.config.lists import as_flag, split_columns
from nmt_tf.config.options import Options, option, paths, several
from nmt_tf.errors import UserError
from nmt_tf.files import user_path

SPLITS = ("train", "valid", "test")
VOCAB_TYPES = ("bpe", "unigram", "char", "word")
SMALLEST_VOCABULARY = 270
FILTERS = ("language", "numbers")
_CODE = re.compile(r"[\w@-]+")
COLUMNS_HELP = "The source and target columns of a table, by name or counted from 1, as in 2,3."
SHEET_HELP = "The sheet to read, of a workbook that has several."
PAIRS_HELP = "pairs: a file (TMX, XLIFF, PO, MO, XLSX, CSV, JSON lines, or source TAB target), a folder or a glob."
DOCUMENTS_HELP = "Or a document and its translation, or two folders of them, as in en/,fr/."
MEMORY_HELP = (
    "A translation memory: exact matches are returned, and the model edits near ones. Files, folders or globs. "
    + DOCUMENTS_HELP
)
ENCODER_HELP = (
    "Align documents with a multilingual sentence encoder: a folder, or a name such as "
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."
)

Codes = tuple[str, ...]  # the languages of one side


def directions_of(sources: Sequence[str], targets: Sequence[str]) -> list[tuple[str, str]]:
    """Each source language with each other target language. A corpus need not have all of these.

    A side that names no language has "".
    """
    directions = list(itertools.product(sources or [""], targets or [""]))
    if len(directions) == 1:
        return directions
    return [(source, target) for source, target in directions if source != target]


@dataclasses.dataclass(frozen=True)
class DataConfig(Options):
    """Data (a flag takes several files, separated by commas)"""

    corpus: str = option("", "A named corpus, in place of files: multi30k, tatoeba or phrasebook (synthetic).")
    data_dir: str = option(
        "", "A local folder that holds the named corpus, so that it is not downloaded; or where relative paths start."
    )
    train_source: tuple[str, ...] = paths("Training text, one sentence a line, plain or .gz.")
    train_target: tuple[str, ...] = paths("Its translation, line by line.")
    train: tuple[str, ...] = paths(f"Training {PAIRS_HELP} {DOCUMENTS_HELP} For a language model, also plain text.")
    prepared: str = option("", "In place of training text: a folder that nmt_tf.prepare wrote, as its --output_dir.")
    valid_source: tuple[str, ...] = paths(
        "Validation text. Without a validation set, one is held out of the training pairs."
    )
    valid_target: tuple[str, ...] = paths("Its translation, line by line.")
    valid: tuple[str, ...] = paths("Validation pairs in one file.")
    test_source: tuple[str, ...] = paths("Test text, scored once with the exported model.")
    test_target: tuple[str, ...] = paths("Its translation, line by line.")
    test: tuple[str, ...] = paths("Test pairs in one file.")
    columns: tuple[str, ...] = several(COLUMNS_HELP, split=split_columns)
    sheet: str = option("", SHEET_HELP)
    encoder: str = option("", ENCODER_HELP, fixed=True)
    corpus_weights: tuple[float, ...] = several(
        "Each corpus's share of the training pairs, as in 3,1: --corpus, then --train, then --train_source.",
        item_type=float,
    )
    clean: bool = option(True, "Drop duplicates, copies, odd lengths, misaligned lines and overlap.", fixed=True)
    filters: tuple[str, ...] = several(
        "For web text: language drops a pair in the wrong one, and numbers a pair whose numbers differ.",
        fixed=True,
        joint=",",
    )
    source_lang: tuple[str, ...] = several(
        "Code of the source language, such as en; or several, as in fr,de.", fixed=True
    )
    target_lang: tuple[str, ...] = several(
        "Code of the target language, or several. It picks BLEU's tokeniser.", fixed=True
    )
    language_temperature: float = option(
        5.0, "With several languages: 1 draws each direction by its size, and more draws them more evenly.", minimum=1
    )
    text_policy: str = option(
        "auto",
        "slots shows the model placeholders, numbers and names; strip_spans hides spans. auto is slots for most text.",
        choices=("auto", "slots", "strip_spans"),
        fixed=True,
    )
    vocab_type: str = option(
        "bpe",
        "Subwords of either kind, characters, or the most frequent words and one token for all others.",
        choices=VOCAB_TYPES,
        fixed=True,
    )
    vocab_size: int = option(
        8000, "The most tokens in the joint vocabulary.", minimum=SMALLEST_VOCABULARY, maximum=10**6, fixed=True
    )
    max_length: int = option(200, "Training pairs with more tokens on a side are left out.", minimum=2)
    subword_sampling: float = option(
        0.0, "Cut training text into subwords at random, as in 0.1; it harms short runs.", minimum=0, maximum=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in self.as_flags().items():
            if any("\ud800" <= character <= "\udfff" for character in str(value)):  # how Python keeps stray bytes
                raise UserError(f"--{name}={value!a} is not UTF-8, so a run cannot record it", "rename it")
        self._check_languages()
        if unknown := sorted(set(self.filters) - set(FILTERS)):
            raise UserError(f"--filters has {unknown[0]}", f"give {' or '.join(FILTERS)}, or both with a comma")
        if self.prepared and (self.corpus or self.train or self.train_source):
            raise UserError("--prepared takes the place of --corpus, --train and --train_source", "give one of them")
        for split in SPLITS:
            both, sources, targets = self.files(split)
            if bool(sources) != bool(targets):
                raise UserError(f"--{split}_source and --{split}_target go together", "give both")
            if both and sources and split != "train":
                raise UserError(f"--{split} and --{split}_source both name the {split} set", "give one of them")
        if sum(map(bool, (self.corpus, self.train, self.train_source))) > 1 and not self.corpus_weights:
            raise UserError(
                "over one of --corpus, --train and --train_source is given", "give one, or --corpus_weights to mix them"
            )
        if not all(0 < weight < math.inf for weight in self.corpus_weights):
            raise UserError(
                f"--corpus_weights={as_flag(self.corpus_weights)} must all be above 0",
                "leave out a corpus that is not wanted",
            )
        if self.subword_sampling and self.vocab_type in ("char", "word"):
            raise UserError(f"--subword_sampling has no effect with --vocab_type={self.vocab_type}", "remove it")
        if self.text_policy == "slots" and self.vocab_type == "word":
            raise UserError("--text_policy=slots needs subwords or characters, not --vocab_type=word", "remove one")

    def _check_languages(self) -> None:
        for flag, codes in (("source_lang", self.source_lang), ("target_lang", self.target_lang)):
            are_different = len(set(map(str.lower, codes))) == len(codes)
            if len(codes) > 1 and not (are_different and all(map(_CODE.fullmatch, codes))):
                raise UserError(f"--{flag}={as_flag(codes)} must be different codes", "write them as in fr,de,pt-BR")

    @property
    def is_multilingual(self) -> bool:
        return len(self.source_lang) > 1 or len(self.target_lang) > 1

    @property
    def directions(self) -> list[tuple[str, str]]:
        return directions_of(self.source_lang, self.target_lang)

    @property
    def direction(self) -> tuple[str, str]:
        """The source and the target language of a run that is not multilingual; of one that is, the first pair."""
        return self.directions[0]

    @property
    def language_flags(self) -> tuple[str, str]:
        """The languages as an export and a text policy store them, such as ("en", "fr,de")."""
        return as_flag(self.source_lang), as_flag(self.target_lang)

    @property
    def has_training_text(self) -> bool:
        return bool(self.corpus or self.prepared or any(self.files("train")))

    def require_weights(self, corpora: int) -> None:
        if len(self.corpus_weights) not in (0, corpora):
            raise UserError(
                f"--corpus_weights={as_flag(self.corpus_weights)} has {len(self.corpus_weights)} number(s)",
                f"give one for each of the {corpora} corpora",
            )

    @staticmethod
    def file_options(split: str) -> tuple[str, str, str]:
        return split, f"{split}_source", f"{split}_target"

    def files(self, split: str) -> list[tuple[str, ...]]:
        """The files with both sides, the source files and the target files; each may be empty."""
        return [getattr(self, name) for name in self.file_options(split)]


def from_data_dir(options: Mapping[str, Any]) -> dict[str, Any]:
    """Without a named corpus, the relative paths of the data and the memory start at --data_dir."""
    if options.get("corpus") or not options.get("data_dir"):
        return dict(options)
    folder, names = user_path(options["data_dir"]).absolute(), FILE_OPTIONS & options.keys()
    return dict(options) | {name: tuple(str(folder / user_path(file)) for file in options[name]) for name in names}


FILE_OPTIONS = {"memory", *(name for split in SPLITS for name in DataConfig.file_options(split))}


@dataclasses.dataclass(frozen=True)
class MemoryConfig(Options):
    """Translation memory"""

    memory: tuple[str, ...] = paths(MEMORY_HELP)


@dataclasses.dataclass(frozen=True)
class TokenIds:
    """All that a model or a search knows of the vocabulary. Imported models number their tokens differently."""

    size: int
    pad: int
    unknown: int
    start: int
    end: int
    # A pretrained model may need to be told its task. It puts these tokens in front of its own inputs.
    source_prefix: Sequence[int] = ()  # such as "translate English to French:", or the source's language
    target_prefix: Sequence[int] = ()  # what the decoder reads before `start`, which is then the target's language
    added: int = 0  # the ids below this were added to a pretrained vocabulary, so their embeddings are never frozen

    def __post_init__(self) -> None:
        for name in ("source_prefix", "target_prefix"):  # JSON has only lists
            object.__setattr__(self, name, tuple(getattr(self, name)))

    def never_written(self, banned: Sequence[int]) -> list[int]:
        """`banned`, and the special tokens. The end token stays, even if it shares its id with one of those."""
        return sorted({self.pad, self.unknown, self.start, *map(int, banned)} - {self.end})

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"source_prefix": list(self.source_prefix), "target_prefix": list(self.target_prefix)}
