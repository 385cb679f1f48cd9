"""See what a model has learned, or what a text is like."""

import contextlib
import sys
from typing import Any

import nmt_tf
from nmt_tf.cli.command import Command, Subcommands
from nmt_tf.cli.progress_bar import ProgressBar
from nmt_tf.config.analysis import (
    AlignmentOptions,
    AttentionOptions,
    CellsOptions,
    EmbeddingsOptions,
    LinkOptions,
    SegmentationOptions,
    VocabularyOptions,
)
from nmt_tf.errors import UserError

_EMBEDDING_OUTPUTS = ("words", "analogy", "questions", "output", "word2vec", "projector")
_ALIGN = """Word alignments of given sentence pairs, and their error rate.

Each output line links source to target words, counted from 0 between spaces, as in 0-0 1-2.
"""
_SEGMENT = """Discover the words of unsegmented text, from attention to its translation.

Trains small RNNs that write the text's characters from the translation's words, and averages their attention.
Run the same command again to resume, or with more --runs.
"""


def _run(given: dict[str, Any]) -> "nmt_tf.Run":
    if not given.get("model"):
        raise UserError("--model is required", "see --help")
    return nmt_tf.Run(given.pop("model"))


def _show(report: "nmt_tf.Report", beside_output: bool = False) -> None:
    if report.text:
        print(report, file=sys.stderr if beside_output else sys.stdout)


def _attention(given: dict[str, Any]) -> None:
    _show(_run(given).attention(**{"text": "", "output": AttentionOptions().output} | given))


def _embeddings(given: dict[str, Any]) -> None:
    run = _run(given)
    if not any(map(given.get, _EMBEDDING_OUTPUTS)):
        raise UserError("nothing is asked for", f"give one or more of --{', --'.join(_EMBEDDING_OUTPUTS)}")
    _show(run.embeddings(**given))


def _cells(given: dict[str, Any]) -> None:
    _show(_run(given).cells(**{"input": "", "output": CellsOptions().output} | given))


def _vocabulary(given: dict[str, Any]) -> None:
    _show(nmt_tf.describe_vocabulary(**{"input": "", "output": VocabularyOptions().output} | given))


def _align(given: dict[str, Any]) -> None:
    run, output = _run(given), given.get("output") or "-"
    _show(run.align(**{"source": "", "target": ""} | given | {"output": output}), beside_output=output == "-")


def _segment(given: dict[str, Any]) -> None:
    with contextlib.closing(ProgressBar()) as bar:
        _show(nmt_tf.discover_words(on_step=bar, **{"text": "", "translation": "", "output_dir": ""} | given))


COMMAND = Subcommands(
    "nmt_tf.analyze",
    __doc__,
    [
        Command(
            "nmt_tf.analyze attention", "Heat maps of one sentence, by layer and head.", (AttentionOptions,), _attention
        ),
        Command(
            "nmt_tf.analyze embeddings",
            "Nearest neighbours, analogies, a plot, and the vectors for other tools.",
            (EmbeddingsOptions,),
            _embeddings,
        ),
        Command(
            "nmt_tf.analyze cells",
            "The recurrent cells that best track position, quotes and brackets, and text coloured by them.",
            (CellsOptions,),
            _cells,
        ),
        Command(
            "nmt_tf.analyze vocabulary",
            "A text's Zipf plot, and coverage and sequence length by vocabulary size.",
            (VocabularyOptions,),
            _vocabulary,
        ),
        Command("nmt_tf.analyze align", _ALIGN, (AlignmentOptions, LinkOptions), _align),
        Command("nmt_tf.analyze segment", _SEGMENT, (SegmentationOptions,), _segment),
    ],
)
