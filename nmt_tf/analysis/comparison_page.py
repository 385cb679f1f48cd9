"""A comparison as one HTML page."""

from html import escape

from nmt_tf.analysis import page, pictures
from nmt_tf.analysis.comparison import Attempt, Comparison, Example
from nmt_tf.analysis.comparison_tables import tables


def comparison_page(comparison: Comparison) -> str:
    runs = [system.compared for system in comparison.systems]
    names = [compared.name for compared in runs]
    curves = [
        pictures.Line(compared.name, [(point["seconds"] / 60, point["bleu"]) for point in compared.validations])
        for compared in runs
    ]
    parts = [
        *(f'<p class="warning">{escape(warning)}</p>' for warning in comparison.warnings),
        *map(page.table, tables(comparison)),
        "<h2>Learning curves</h2>",
        pictures.line_chart(curves, "minutes of training", "validation BLEU, greedy"),
    ]
    if comparison.examples:
        parts.append("<h2>Where the systems differ most</h2>")
        parts.append(page.note("By the gap in chrF. A heat map has a row for each subword of the translation."))
        parts += (_example(example, names, not number) for number, example in enumerate(comparison.examples))
    return page.whole("Comparison of translation models", parts)


def _example(example: Example, names: list[str], is_open: bool) -> str:
    attempts = list(zip(names, example.attempts, strict=True))
    lines = [("source", example.source), ("reference", example.reference)]
    lines += [(f"{name} (chrF {attempt.chrf:.0f})", attempt.translation) for name, attempt in attempts]
    texts = "".join(f'<dt>{escape(label)}</dt><dd dir="auto">{escape(text)}</dd>' for label, text in lines)
    maps = "".join(_attention(name, attempt) for name, attempt in attempts)
    start_tag = "<details open>" if is_open else "<details>"
    details = f'{start_tag}<summary>Attention</summary><div class="maps">{maps}</div></details>'
    return f"<article><dl>{texts}</dl>{details}</article>"


def _attention(name: str, attempt: Attempt) -> str:
    picture = page.note("This model has no attention.")
    if attention := attempt.attention:
        picture = pictures.heat_map(attention.weights, attention.target, attention.source)
    return page.figure(name, picture)
