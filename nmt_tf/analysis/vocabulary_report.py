"""A text's Zipf plot, and coverage and sequence length by vocabulary size."""

from collections.abc import Mapping
from typing import Any

from nmt_tf.analysis import page
from nmt_tf.analysis.pictures import Line, line_chart
from nmt_tf.analysis.report import Report, with_page_written
from nmt_tf.analysis.table import Table
from nmt_tf.analysis.word_counts import HELD_OUT_EVERY, count_words, size_effects, zipf_points
from nmt_tf.config.analysis import VocabularyOptions
from nmt_tf.config.data import DataConfig
from nmt_tf.config.lists import as_flag
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats.lines import read_lines
from nmt_tf.formats.streams import require_page_name


def _sizes(sizes: tuple[int, ...]) -> list[int]:
    rules = DataConfig.rules()["vocab_size"]
    if not sizes or any(map(rules.broken_by, sizes)):
        raise UserError(
            f"--sizes={as_flag(sizes)} must be numbers from {rules.minimum} to {rules.maximum}",
            "write them as in 1000,8000",
        )
    return sorted(set(sizes))


def describe_vocabulary(given: Mapping[str, Any]) -> Report:

    options = VocabularyOptions.pick(given)
    options.require("input")
    require_page_name(options.output)
    sizes, lines = _sizes(options.sizes), [line for line in read_lines(user_path(options.input)) if line.strip()]
    if len(lines) < HELD_OUT_EVERY:
        raise UserError(f"{options.input} has {len(lines)} lines of text", f"give at least {HELD_OUT_EVERY}")
    try:
        effects = size_effects(lines, sizes)
    except UserError as error:
        raise UserError(error.cause.replace("--vocab_size=", "in --sizes, "), error.remedy) from None
    counts = count_words(lines)
    rows = [
        [f"{each.size:,}", f"{each.coverage:.1%}", f"{each.subwords:,}", f"{each.whole:.1%}", f"{each.length:.1f}"]
        for each in effects
    ]
    notes = [
        f"{counts.total():,} words, of {len(counts):,} kinds, of which {list(counts.values()).count(1):,} occur once.",
        f"A line has {counts.total() / len(lines):.1f} words and {sum(map(len, lines)) / len(lines):.1f} characters.",
        f"The table is measured on every {HELD_OUT_EVERY}th line, with vocabularies learned from the others.",
    ]
    header = ["size", "words covered", "BPE pieces", "words in one piece", "pieces a line"]
    table = Table("By vocabulary size", header, rows, notes)
    points = zipf_points(counts)
    law = [(rank, points[0][1] / rank) for rank, _ in points if rank <= points[0][1]]
    coverage = [
        Line("the most frequent words", [(each.size, 100 * each.coverage) for each in effects]),
        Line("BPE: words in one piece", [(each.size, 100 * each.whole) for each in effects]),
    ]
    parts = [
        page.heading("Zipf's law"),
        line_chart([Line("this text", points), Line("in proportion to 1 / rank", law)], "rank", "count", True),
        page.table(table),
        line_chart(coverage, "vocabulary size", "running words covered, %"),
        line_chart([Line("BPE", [(each.size, each.length) for each in effects])], "vocabulary size", "pieces a line"),
    ]
    return with_page_written(Report(str(table), page.whole("Vocabulary", parts), effects), options.output)
