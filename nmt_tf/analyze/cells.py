"""The recurrent cells that best track position, quotes and brackets, and text coloured by them."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from nmt_tf.cli.command import Command, require
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.cli.streams import require_page_name, write_text
from nmt_tf.config.options import Options, option
from nmt_tf.errors import UserError
from nmt_tf.files import user_path

if TYPE_CHECKING:
    from nmt_tf.analysis.cell_roles import Cell
    from nmt_tf.analysis.subject import Subject, Tokens

_LISTED = 3  # cells for each property


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Cells"""

    model: str = option("", "The run folder of an rnn_lm, or of an rnn, whose encoder is read.")
    input: str = option("", "Text, one sentence a line. A few thousand lines are enough.")
    cell: str = option("", "Also colour the text by this cell, as in layer_1:17.")
    lines: int = option(12, "Lines that are coloured for each cell.", minimum=1, maximum=1000)
    output: str = option("cells.html", "Where the page goes.")


def _find(given: dict[str, Any]) -> None:
    from nmt_tf.analysis import page
    from nmt_tf.analysis.cell_roles import PROPERTIES, correlations, properties
    from nmt_tf.analysis.subject import Subject
    from nmt_tf.analysis.table import Table
    from nmt_tf.corpus.lines import read_lines

    options = _Options.pick(given)
    require(options, "model", "input")
    require_page_name(options.output)
    subject, lines = Subject(options.model), read_lines(user_path(options.input))
    if not subject.config.model.IS_RECURRENT:
        raise UserError(f"{options.model} has no recurrent cells; give a run of --model=rnn_lm or --model=rnn")
    start_tensorflow()
    if not (sentences := [each for each in subject.tokens(lines, "source", options.input) if len(each.ids)]):
        raise UserError(f"{options.input}: empty; give one sentence on each line")
    found, notes = correlations(subject, sentences), []
    rows: list[list[str]] = []
    parts: list[str] = []
    if options.cell:
        parts += _coloured(subject, _named(options.cell, list(found)), "your choice", sentences[: options.lines])
    for index, name in enumerate(PROPERTIES):
        having = (each for each in sentences if properties(each.spellings)[:, index].any())
        if not (examples := list(itertools.islice(having, options.lines))):
            notes.append(f"The text has too little to show a cell for: {name}.")
            continue
        best = sorted(found, key=lambda cell: -abs(found[cell][index]))[:_LISTED]
        rows += ([name, str(cell), f"{found[cell][index]:.2f}"] for cell in best)
        parts += _coloured(subject, best[0], name, examples)
    if not rows:
        raise UserError(f"{options.input}: no line has two tokens; give sentences")
    table = Table("The cells that follow each property best", ["property", "cell", "correlation"], rows, notes)
    print(table)
    colours = page.note("Blue is above the cell's middle value in these lines, and orange below it.")
    write_text(options.output, page.whole("Recurrent cells", [page.table(table), colours, *parts]))


def _named(name: str, cells: Sequence["Cell"]) -> "Cell":
    for cell in cells:
        if str(cell) == name:
            return cell
    ranges = (f"{layer}:1 to {layer}:{last}" for layer, last in dict(cells).items())
    raise UserError(f"--cell={name} must be one of {', '.join(ranges)}")


def _coloured(subject: "Subject", cell: "Cell", reason: str, sentences: Sequence["Tokens"]) -> Iterator[str]:
    from nmt_tf.analysis import page, pictures
    from nmt_tf.analysis.cell_roles import activations
    from nmt_tf.corpus.spans import without_spans

    values = [layers[cell.layer][:, cell.number - 1] for layers in activations(subject, sentences)]
    low, high = min(map(min, values)), max(map(max, values))
    yield page.heading(f"{cell}: {reason}")
    for tokens, own in zip(sentences, values, strict=True):
        yield pictures.shaded_text(tokens.spellings, (2 * own - low - high) / (high - low or 1))
        if without_spans(tokens.text).split() != tokens.text.split():
            yield page.note(f"With the spans that the model never sees: {tokens.text}")


COMMAND = Command("nmt_tf.analyze cells", __doc__, (_Options,), _find)
