"""Options of comparing runs and of looking into a model."""

import dataclasses

from nmt_tf.config.data import COLUMNS_HELP, PAIRS_HELP, SHEET_HELP
from nmt_tf.config.lists import split_columns, split_words
from nmt_tf.config.options import Options, option, paths, several
from nmt_tf.config.training import TOKENIZE_HELP, TOKENIZERS


@dataclasses.dataclass(frozen=True)
class ComparisonOptions(Options):
    """Comparison"""

    output: str = option("comparison.html", "Where the page goes.")
    split: str = option("test", "Which of the runs' sets to use. Choose settings on valid.", choices=("test", "valid"))
    tokenize: str = option("auto", TOKENIZE_HELP, choices=TOKENIZERS)
    examples: int = option(10, "Sentences shown, of those where the runs differ most.", minimum=0, maximum=200)


@dataclasses.dataclass(frozen=True)
class TestSetOptions(Options):
    """A test set in place of the runs' own"""

    test_source: tuple[str, ...] = paths("Text, one sentence a line.")
    test_target: tuple[str, ...] = paths("Its translation, line by line.")
    test: tuple[str, ...] = paths(f"Test {PAIRS_HELP}")
    columns: tuple[str, ...] = several(COLUMNS_HELP, split=split_columns)
    sheet: str = option("", SHEET_HELP)


@dataclasses.dataclass(frozen=True)
class AttentionOptions(Options):
    """Attention"""

    model: str = option("", "A run folder.")
    text: str = option("", "The source sentence, or a language model's text.")
    translation: str = option("", "Its translation; the model's own if not given.")
    output: str = option("attention.html", "Where the page goes.")


@dataclasses.dataclass(frozen=True)
class EmbeddingsOptions(Options):
    """Embeddings (give one or more of --words, --analogy, --questions, --output, --word2vec and --projector)"""

    model: str = option("", "A run folder.")
    words: tuple[str, ...] = several(
        "List the neighbours of these words, separated by spaces or commas.", split=split_words
    )
    analogy: tuple[str, ...] = several(
        "Three words, as in man,king,woman: the first is to the second as the third is to what?", split=split_words
    )
    neighbours: int = option(8, "Tokens listed for each word, and for the analogy.", minimum=1, maximum=100)
    questions: str = option("", "Score a file of analogies, with four words on each line.")
    output: str = option("", "A page that plots --words and their neighbours, or else the first tokens that are words.")
    plotted: int = option(150, "How many of those first tokens.", minimum=2, maximum=2000)
    word2vec: str = option("", "Write the vectors to this file, in word2vec's text format.")
    projector: str = option("", "Write them to this new folder, for tensorboard --logdir.")


@dataclasses.dataclass(frozen=True)
class CellsOptions(Options):
    """Cells"""

    model: str = option("", "The run folder of an rnn_lm, or of an rnn, whose encoder is read.")
    input: str = option("", "Text, one sentence a line. A few thousand lines are enough.")
    cell: str = option("", "Also colour the text by this cell, as in layer_1:17.")
    lines: int = option(12, "Lines that are coloured for each cell.", minimum=1, maximum=1000)
    output: str = option("cells.html", "Where the page goes.")


@dataclasses.dataclass(frozen=True)
class VocabularyOptions(Options):
    """Vocabulary"""

    input: str = option("", "Text, one sentence a line. Words lie between spaces.")
    sizes: tuple[int, ...] = several(
        "The vocabulary sizes to try.", (500, 1000, 2000, 4000, 8000, 16000), item_type=int
    )
    output: str = option("vocabulary.html", "Where the page goes.")


@dataclasses.dataclass(frozen=True)
class AlignmentOptions(Options):
    """Alignment"""

    model: str = option("", "The run folder of a model that translates source to target, with attention.")
    reverse_model: str = option("", "That of one for the other direction, to symmetrise.")
    source: str = option("", "Text, one sentence a line.")
    target: str = option("", "Its translation, line by line.")
    output: str = option("", "Where the links go; standard output if not given.")
    gold: str = option("", "Score against these links: lines such as 0-0 1p2, or a link on each line, as 1 1 1 S.")
    gold_order: str = option("source", "The side that gold links name first.", choices=("source", "target"))
    dev_source: str = option("", "Other pairs, on which to choose whatever is not given of the rule below.")
    dev_target: str = option("", "Their translations.")
    dev_gold: str = option("", "Their gold links.")
    pool_source: str = option("", "Many more pairs, such as training text, whose attention sharpens each pair's own.")
    pool_target: str = option("", "Their translations.")


@dataclasses.dataclass(frozen=True)
class LinkOptions(Options):
    """The rule: each word is linked to the word that it attends to most"""

    layer: int = option(0, "The decoder layer, from 1; 0 is the middle one, or the lower of two.", minimum=0)
    shift: bool = option(True, "Read attention as the word is the input, not as it is predicted; off with one layer.")
    threshold: float = option(0.1, "The weight that a link must exceed.", minimum=0, maximum=1)
    symmetrize: str = option(
        "mean",
        "Link by the geometric mean of both directions' weights, or combine their links.",
        choices=("mean", "grow-diag", "intersection", "union"),
    )


@dataclasses.dataclass(frozen=True)
class SegmentationOptions(Options):
    """Word discovery"""

    text: str = option("", "One utterance a line. Any spaces in it are removed first.")
    translation: str = option("", "Its translation, line by line, with spaces between the words.")
    output_dir: str = option("", "Gets segmented.txt, lexicon.tsv, and the runs.")
    gold: str = option("", "Score against the text with its true spaces. It may be the same file as --text.")
    runs: int = option(2, "Models whose attention is averaged.", minimum=1, maximum=100)
    steps: int = option(4000, "Training steps of each, of about 1,000 characters.", minimum=1)
    smoothing: float = option(0.0, "What the characters on either side count, beside a character's own.", minimum=0)
    context: int = option(
        2,
        "Pool the gaps that share up to this many characters on either side; 0 judges each alone.",
        minimum=0,
        maximum=4,
    )
    word_ratio: float = option(1.0, "Words to find for each word of the translation.", minimum=0.01, maximum=100)
