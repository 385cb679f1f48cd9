"""Where the text comes from, and how it becomes tokens."""

import dataclasses

from nmt_tf.config.options import Options, option
from nmt_tf.errors import UserError

SPLITS = ("train", "valid", "test")


@dataclasses.dataclass(frozen=True)
class DataConfig(Options):
    """Data"""

    corpus: str = option("", "A named corpus, in place of files: multi30k, tatoeba or phrasebook (synthetic).")
    data_dir: str = option("", "A local folder that holds the named corpus; without it the corpus is downloaded.")
    train_source: str = option("", "Training text, one sentence a line, plain or .gz.")
    train_target: str = option("", "Its translation, line by line.")
    train: str = option("", "Training pairs in one file: source TAB target.")
    valid_source: str = option("", "Validation text. Without a validation set, one is held out of the training pairs.")
    valid_target: str = option("", "Its translation, line by line.")
    valid: str = option("", "Validation pairs in one file.")
    test_source: str = option("", "Test text, scored once with the exported model.")
    test_target: str = option("", "Its translation, line by line.")
    test: str = option("", "Test pairs in one file.")
    columns: str = option("", "The source and target columns of such a file, counted from 1, as in 2,3.")
    source_lang: str = option("", "Code of the source language, such as en.", fixed=True)
    target_lang: str = option("", "Code of the target language; it also picks BLEU's tokeniser.", fixed=True)
    vocab_size: int = option(
        8000, "Subwords in the joint vocabulary; a small corpus may give fewer.", minimum=270, maximum=10**6, fixed=True
    )
    max_length: int = option(200, "Training pairs with more tokens on a side are left out.", minimum=2)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in dataclasses.asdict(self).items():
            if any("\ud800" <= character <= "\udfff" for character in str(value)):  # how Python keeps stray bytes
                raise UserError(f"--{name}={value!a} is not UTF-8, so a run cannot record it; rename it")
        for split in SPLITS:
            both, source, target = self.files(split)
            if bool(source) != bool(target):
                raise UserError(f"--{split}_source and --{split}_target go together; give both")
            if both and source:
                raise UserError(f"give either --{split} or --{split}_source with --{split}_target, not both")
        if self.corpus and any(self.files("train")):
            raise UserError("give either --corpus or training files, not both")
        if not self.corpus and not any(self.files("train")):
            raise UserError("no training data: give --train_source and --train_target, or --train, or --corpus")
        if self.data_dir and not self.corpus:
            raise UserError("--data_dir only says where --corpus is; give the files' whole paths instead")

    @staticmethod
    def file_options(split: str) -> tuple[str, str, str]:
        return split, f"{split}_source", f"{split}_target"

    def files(self, split: str) -> list[str]:
        """The file with both sides, the source file and the target file; each may be empty."""
        return [getattr(self, name) for name in self.file_options(split)]


@dataclasses.dataclass(frozen=True)
class TokenIds:
    """All that a model or a search knows of the vocabulary. Imported models number their tokens differently."""

    size: int
    pad: int
    unknown: int
    start: int
    end: int
