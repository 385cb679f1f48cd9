"""The recurrent cells that best track position, quotes and brackets, and text coloured by them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from nmt_tf.analysis import page, pictures
from nmt_tf.analysis.cell_roles import PROPERTIES, Cell, activations, correlations, properties
from nmt_tf.analysis.inspected_run import InspectedRun, Tokens
from nmt_tf.analysis.report import Report, with_page_written
from nmt_tf.analysis.table import Table
from nmt_tf.config.analysis import CellsOptions
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats.lines import read_lines
from nmt_tf.formats.streams import require_page_name

_LISTED = 3  # cells for each property


def find_cells(given: Mapping[str, Any]) -> Report:

    options = CellsOptions.pick(given)
    options.require("model", "input")
    require_page_name(options.output)
    inspected, lines = InspectedRun(options.model), read_lines(user_path(options.input))
    if not inspected.config.model.IS_RECURRENT:
        raise UserError(f"{options.model} has no recurrent cells", "give a run of --model=rnn_lm or --model=rnn")
    if not (sentences := [each for each in inspected.tokens(lines, "source", options.input) if len(each.ids)]):
        raise UserError(f"{options.input}: empty", "give one sentence on each line")
    found, notes = correlations(inspected, sentences), []
    rows: list[list[str]] = []
    parts: list[str] = []
    if options.cell:
        parts += _coloured(inspected, _named(options.cell, list(found)), "your choice", sentences[: options.lines])
    for index, name in enumerate(PROPERTIES):
        having = (each for each in sentences if properties(each.spellings)[:, index].any())
        if not (examples := list(itertools.islice(having, options.lines))):
            notes.append(f"The text has too little to show a cell for: {name}.")
            continue
        best = sorted(found, key=lambda cell: -abs(found[cell][index]))[:_LISTED]
        rows += ([name, str(cell), f"{found[cell][index]:.2f}"] for cell in best)
        parts += _coloured(inspected, best[0], name, examples)
    if not rows:
        raise UserError(f"{options.input}: no line has two tokens", "give sentences")
    table = Table("The cells that follow each property best", ["property", "cell", "correlation"], rows, notes)
    colours = page.note("Blue is above the cell's middle value in these lines, and orange below it.")
    drawn = page.whole("Recurrent cells", [page.table(table), colours, *parts])
    by_name = {str(cell): dict(zip(PROPERTIES, values.tolist(), strict=True)) for cell, values in found.items()}
    return with_page_written(Report(str(table), drawn, by_name), options.output)


def _named(name: str, cells: Sequence[Cell]) -> Cell:
    for cell in cells:
        if str(cell) == name:
            return cell
    ranges = (f"{layer}:1 to {layer}:{last}" for layer, last in dict(cells).items())
    raise UserError(f"--cell={name} must be one of {', '.join(ranges)}", "give one of those")


def _coloured(inspected: InspectedRun, cell: Cell, reason: str, sentences: Sequence[Tokens]) -> Iterator[str]:

    values = [layers[cell.layer][:, cell.number - 1] for layers in activations(inspected, sentences)]
    low, high = min(map(min, values)), max(map(max, values))
    yield page.heading(f"{cell}: {reason}")
    for tokens, own in zip(sentences, values, strict=True):
        yield pictures.shaded_text(tokens.spellings, (2 * own - low - high) / (high - low or 1))
        if "".join(tokens.spellings).split() != tokens.text.split():
            yield page.note(f"As it is written, with any tags and other protected spans: {tokens.text}")
