"""Discover the words of unsegmented text, from attention to its translation."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nmt_tf.analysis import word_discovery as discovery
from nmt_tf.analysis.inspected_run import InspectedRun
from nmt_tf.analysis.report import Report
from nmt_tf.analysis.table import Table
from nmt_tf.analysis.word_attention import NamedLines, word_attention
from nmt_tf.analysis.word_discovery import Word, characters, lexicon
from nmt_tf.config.analysis import SegmentationOptions
from nmt_tf.corpus.aligned import read_aligned
from nmt_tf.errors import UserError
from nmt_tf.files import atomic, user_path
from nmt_tf.formats.pairs.delimited import write_table
from nmt_tf.formats.streams import write_text
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.segmentation import score_segmentation
from nmt_tf.training.job import Job, OnStep

_log = logging.getLogger(__name__)
_MOST_UNITS = 500  # characters in an utterance, or words in its translation
_VALIDATED = 50
_RECIPE: dict[str, Any] = {
    "model": "rnn",
    "preset": "tiny",
    "attention": "concat",  # not "bahdanau", which attends before it has read the previous character
    "width": 96,
    "embedding_width": 64,
    "dropout": 0.2,
    "vocab_type": "word",
    "vocab_size": 8000,
    "clean": False,
    "max_length": 2 * _MOST_UNITS,
    "batch_tokens": 1024,
    "learning_rate": 0.005,
    "warmup_steps": 100,
    "average_last": 1,
}


def _read(options: SegmentationOptions) -> tuple[list[list[str]], list[list[str]], list[list[str]]]:
    """Each line's characters, the words of its translation, and its true words if they are given."""

    lines, translations = read_aligned(user_path(options.text), user_path(options.translation))
    units, words = list(map(characters, lines)), [line.split() for line in translations]
    for number, (own, translation) in enumerate(zip(units, words, strict=True), 1):
        if own and not translation:
            raise UserError(
                f"{options.translation}, line {number}: empty", "translate it, or remove it from both files"
            )
        if len(own) > _MOST_UNITS:
            raise UserError(f"{options.text}, line {number}: over {_MOST_UNITS} characters", "split it")
        if len(translation) > _MOST_UNITS:
            raise UserError(f"{options.translation}, line {number}: over {_MOST_UNITS} words", "split it")
    if not any(units):
        raise UserError(f"{options.text}: empty", "give one utterance on each line")
    true_lines = read_aligned(user_path(options.text), user_path(options.gold))[1] if options.gold else []
    gold = [line.split() for line in true_lines]
    for number, (own, true_words) in enumerate(zip(units, gold, strict=False), 1):
        if own != characters("".join(true_words)):
            raise UserError(
                f"{options.gold}, line {number}: differs from {options.text} in more than spaces", "mend it"
            )
    return units, words, gold


def _training_files(folder: Path, sources: Sequence[str], targets: Sequence[str]) -> dict[str, str]:
    """Write the training and validation files, and give their paths by flag.

    The aim is to explain this very text, so no pair is held out, and validation reuses the first training pairs.
    """
    pairs = [f"{source}\n{target}" for source, target in zip(sources, targets, strict=True) if target]
    files = {}
    folder.mkdir(parents=True, exist_ok=True)
    for split, chosen in (("train", pairs), ("valid", pairs[:_VALIDATED])):
        for side, name in enumerate((f"{split}_source", f"{split}_target")):
            path, text = folder / f"{name}.txt", "".join(pair.split("\n")[side] + "\n" for pair in chosen)
            if path.exists() and path.read_text(encoding="utf-8") != text:
                raise UserError(f"{folder.parent} holds the runs of another text", "give a new --output_dir")
            with atomic(path) as scratch:
                scratch.write_text(text, encoding="utf-8")
            files[name] = str(path)
    return files


def _attention(
    options: SegmentationOptions, sources: list[str], targets: list[str], on_step: OnStep | None
) -> list[np.ndarray]:
    """Train the models, and give each line's attention as [characters, words], summed over the models."""

    folder = user_path(options.output_dir) / "runs"
    flags = _RECIPE | _training_files(folder, sources, targets)
    flags |= {"max_steps": options.steps, "validate_every": options.steps}
    totals = [np.zeros((), np.float32)] * len(sources)
    for seed in range(1, options.runs + 1):
        _log.info("Run %d of %d.", seed, options.runs)
        with (run := RunFolder(folder / f"steps-{options.steps}-seed-{seed}")).claimed():
            job = Job.prepare(run, flags | {"seed": seed})
            start_tensorflow(job.config.training.cpu_stripes)

            from nmt_tf.training.replicas import Replicas

            job.train(Replicas(), on_step)
        found = word_attention(
            InspectedRun(str(run.path)), NamedLines(options.translation, sources), NamedLines(options.text, targets)
        )
        totals = [total + weights[0, 0] for total, weights in zip(totals, found, strict=True)]
    return totals


def _segmented(
    options: SegmentationOptions, text: list[list[str]], translations: list[list[str]], attention: list[np.ndarray]
) -> tuple[list[list[Word]], list[list[Word]]]:
    """Each line's words as attention finds them, and as the proportional baseline does."""

    lines = [number for number, units in enumerate(text) if units]
    spoken, weights = [text[n] for n in lines], [discovery.smoothed(attention[n], options.smoothing) for n in lines]
    if options.context:
        words = round(options.word_ratio * sum(len(translations[n]) for n in lines))
        ends = discovery.largest_moves(spoken, discovery.pooled_moves(spoken, weights, options.context), words)
    else:
        ends = list(map(discovery.best_word_changes, weights))
    found, baseline = {}, {}
    for n, own_weights, own_ends in zip(lines, weights, ends, strict=True):
        found[n] = discovery.cut(text[n], translations[n], own_weights, own_ends)
        even = discovery.proportional(len(text[n]), translations[n])
        baseline[n] = discovery.cut(text[n], translations[n], even, discovery.best_word_changes(even))
    return [found.get(n, []) for n in range(len(text))], [baseline.get(n, []) for n in range(len(text))]


def _write_lexicon(path: Path, rows: Sequence[Sequence[object]]) -> None:
    with atomic(path) as scratch:
        write_table(scratch, [("word", "translation", "count", "share"), *rows], "\t")
    _log.info("Wrote %s.", path)


def discover_words(given: Mapping[str, Any], on_step: OnStep | None = None) -> Report:

    options = SegmentationOptions.pick(given)
    options.require("text", "translation", "output_dir")
    if "word_ratio" in given and not options.context:
        raise UserError("--word_ratio has no effect with --context=0", "remove one")
    folder, (units, words, gold) = user_path(options.output_dir), _read(options)
    segmented_file, lexicon_file = folder / "segmented.txt", folder / "lexicon.tsv"
    for name in (options.text, options.translation, options.gold):
        if user_path(name).resolve() in (segmented_file.resolve(), lexicon_file.resolve()):
            raise UserError(f"{name} would be replaced by the result", "move it out of --output_dir")
    if folder.exists() and any(folder.iterdir()) and not (folder / "runs" / "train_source.txt").exists():
        raise UserError(f"{folder} holds other files", "give a new --output_dir")
    attention = _attention(options, list(map(" ".join, words)), list(map(" ".join, units)), on_step)
    found, baseline = _segmented(options, units, words, attention)
    spelled, even = ([[word.spelling for word in line] for line in text] for text in (found, baseline))
    write_text(str(segmented_file), "".join(" ".join(line) + "\n" for line in spelled))
    _write_lexicon(lexicon_file, lexicon(found))
    if not gold:
        return Report("", data=spelled)
    rows = [
        [f"{system}: {unit}", *(f"{figure:.1f}" for figure in score)]
        for system, text in (("attention", spelled), ("proportional", even))
        for unit, score in score_segmentation(text, gold).items()
    ]
    table = Table(f"{len(gold):,} utterances, in percent", ["cut by", "precision", "recall", "F"], rows, [])
    return Report(str(table), data=spelled)
