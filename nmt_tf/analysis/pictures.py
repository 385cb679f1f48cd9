"""Charts, heat maps and coloured text, as markup that needs no script, font or file."""

import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import numpy as np

# Okabe and Ito's colours, which colour-blind readers can tell apart. Further lines reuse them, dashed.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_WIDTH, _HEIGHT, _LEFT, _BOTTOM, _MARGIN = 720, 340, 66, 44, 24
_TICKS = 6

STYLE = """
svg { max-width: 720px; width: 100%; font-size: 13px }
.legend { list-style: none; padding: 0; display: flex; flex-wrap: wrap; gap: .2em 1.5em }
.legend svg { width: 28px; margin-right: .4em }
.heat { border-collapse: collapse; font-size: 12px; line-height: 1.25 }
.heat th { font-weight: normal; padding: 0 3px 0 0; white-space: pre; text-align: right; unicode-bidi: isolate }
.heat thead th { padding: 3px 0; vertical-align: bottom }
.heat thead span { writing-mode: vertical-rl }
.heat td { padding: 0; min-width: 15px; border: 1px solid #eee; print-color-adjust: exact }
.shaded { margin: .3em 0; white-space: pre-wrap; overflow-wrap: anywhere; print-color-adjust: exact }
"""


class Line(NamedTuple):
    name: str
    points: Sequence[tuple[float, float]]  # none is negative


def line_chart(lines: Sequence[Line], x_label: str, y_label: str, logarithmic: bool = False) -> str:
    """An SVG chart and its legend. With `logarithmic` axes, every coordinate must be at least 1."""
    if logarithmic:
        lines = [Line(name, [(math.log10(x), math.log10(y)) for x, y in points]) for name, points in lines]
    x_ticks, y_ticks = (
        _ticks(max(point[axis] for line in lines for point in line.points), logarithmic) for axis in (0, 1)
    )

    def label(tick: float) -> str:
        return f"{10**tick if logarithmic else tick:g}"

    def place(x: float, y: float) -> tuple[float, float]:
        across, up = x / x_ticks[-1] * (_WIDTH - _LEFT - _MARGIN), y / y_ticks[-1] * (_HEIGHT - _BOTTOM - _MARGIN)
        return round(_LEFT + across, 1), round(_HEIGHT - _BOTTOM - up, 1)

    parts, legend = [], []
    for tick in y_ticks:
        left, y = place(0, tick)
        parts.append(f'<path d="M{left} {y}H{_WIDTH - _MARGIN}" stroke="#ddd"/>')
        parts.append(f'<text x="{left - 6}" y="{y + 4}" text-anchor="end">{label(tick)}</text>')
    for tick in x_ticks:
        x, bottom = place(tick, 0)
        parts.append(f'<text x="{x}" y="{bottom + 18}" text-anchor="middle">{label(tick)}</text>')
    parts.append(f'<text x="{_WIDTH / 2}" y="{_HEIGHT - 5}" text-anchor="middle">{escape(x_label)}</text>')
    turned = f'transform="translate(13 {(_HEIGHT - _BOTTOM) / 2}) rotate(-90)"'
    parts.append(f'<text {turned} text-anchor="middle">{escape(y_label)}</text>')
    for number, line in enumerate(lines):
        dashes, colour = divmod(number, len(_COLOURS))
        pen = f'stroke="{_COLOURS[colour]}" stroke-width="2" stroke-dasharray="6 {3 * dashes}"'
        places = [place(*point) for point in line.points]
        parts.append(f'<polyline points="{" ".join(f"{x},{y}" for x, y in places)}" fill="none" {pen}/>')
        parts += (f'<circle cx="{x}" cy="{y}" r="2.5" fill="{_COLOURS[colour]}"/>' for x, y in places)
        legend.append(f'<li><svg viewBox="0 0 28 10"><path d="M0 5H28" {pen}/></svg>{escape(line.name)}</li>')
    described = f'role="img" aria-label="{escape(y_label)} against {escape(x_label)}"'
    chart = f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" {described}>{"".join(parts)}</svg>'
    return f'{chart}<ul class="legend">{"".join(legend)}</ul>'


def _ticks(highest: float, whole: bool) -> list[float]:
    """Round numbers from 0 to at least `highest`."""
    rough = (highest or 1) / _TICKS
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    step = math.ceil(step) if whole else step
    return [number * step for number in range(math.ceil((highest or 1) / step) + 1)]


def heat_map(weights: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> str:
    """Draw `weights`, [rows, columns] from 0 to 1, as an HTML table, so the browser lays out labels in any script."""
    head = "".join(f"<th><span>{escape(label)}</span></th>" for label in columns)
    body = "".join(
        f"<tr><th>{escape(label)}</th>{''.join(map(_cell, row))}</tr>" for label, row in zip(rows, weights, strict=True)
    )
    return f'<table class="heat"><thead><tr><th></th>{head}</tr></thead><tbody>{body}</tbody></table>'


def _cell(weight: float) -> str:
    return (
        f'<td style="background:rgba(0,60,130,{weight:.2f})" title="{weight:.2f}"></td>'
        if weight >= 0.005
        else "<td></td>"
    )


def word_map(points: np.ndarray, labels: Sequence[str]) -> str:
    """Each label at its point; `points` is [labels, 2], and both axes keep one scale."""
    low, high, margin = points.min(0), points.max(0), 50
    places = _WIDTH / 2 + (points - (low + high) / 2) * (_WIDTH - 2 * margin) / ((high - low).max() or 1)
    texts = "".join(
        f'<text x="{x:.1f}" y="{y:.1f}">{escape(label)}</text>' for label, (x, y) in zip(labels, places, strict=True)
    )
    return f'<svg viewBox="0 0 {_WIDTH} {_WIDTH}" text-anchor="middle" role="img" aria-label="words">{texts}</svg>'


def shaded_text(pieces: Sequence[str], values: np.ndarray) -> str:
    """Colour each piece of text by its value, from orange at -1 to blue at 1."""
    spans = (
        f'<span style="background:rgba({"86,180,233" if value > 0 else "230,159,0"},{abs(value):.2f})">'
        f"{escape(piece)}</span>"
        for piece, value in zip(pieces, values, strict=True)
    )
    return f'<p class="shaded" dir="auto">{"".join(spans)}</p>'
