"""A comparison as one HTML page that loads nothing and runs no script."""

from html import escape

from nmt_tf.analysis import pictures
from nmt_tf.analysis.comparison import Attempt, Comparison, Example
from nmt_tf.analysis.tables import Table, tables

_HEAD = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>Comparison of translation models</title>
<style>
body {{ font: 16px/1.45 system-ui, sans-serif; max-width: 68em; margin: 2em auto; padding: 0 1em; color: #111 }}
h2 {{ margin-top: 1.8em }}
.figures, figure {{ overflow-x: auto }}
.figures table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }}
.figures th, .figures td {{ padding: .25em .8em; border-bottom: 1px solid #ddd; text-align: left }}
.note {{ color: #555; font-size: 14px; margin: .4em 0; overflow-wrap: anywhere }}
.warning {{ background: #fff4d6; border-left: 4px solid #e69f00; padding: .5em .8em }}
article {{ border-top: 1px solid #bbb; margin-top: 1em }}
dl {{ display: grid; grid-template-columns: fit-content(35%) 1fr; gap: .2em 1em; overflow-wrap: anywhere }}
dt, figcaption {{ color: #555 }}
dd {{ margin: 0 }}
summary {{ cursor: pointer }}
.maps {{ display: flex; flex-wrap: wrap; gap: 1em 2em }}
figure {{ margin: .5em 0; max-width: 100% }}
{pictures.STYLE}</style>
<h1>Comparison of translation models</h1>
"""


def comparison_page(comparison: Comparison) -> str:
    entrants = [system.entrant for system in comparison.systems]
    names = [entrant.name for entrant in entrants]
    curves = [
        pictures.Line(entrant.name, [(point["seconds"] / 60, point["bleu"]) for point in entrant.validations])
        for entrant in entrants
    ]
    parts = [
        _HEAD,
        *(f'<p class="warning">{escape(warning)}</p>' for warning in comparison.warnings),
        *map(_table, tables(comparison)),
        "<h2>Learning curves</h2>",
        pictures.line_chart(curves, "minutes of training", "validation BLEU, greedy"),
    ]
    if comparison.examples:
        parts.append("<h2>Where the systems differ most</h2>")
        parts.append(
            '<p class="note">By the gap in chrF. A heat map has a row for each subword of the translation.</p>'
        )
        parts += (_example(example, names, not number) for number, example in enumerate(comparison.examples))
    return "\n".join(parts) + "\n</html>\n"


def _table(table: Table) -> str:
    notes = "".join(f'<p class="note">{escape(note)}</p>' for note in table.notes)
    return f'<h2>{escape(table.title)}</h2><div class="figures">{table.formatted("html")}</div>{notes}'


def _example(example: Example, names: list[str], is_open: bool) -> str:
    attempts = list(zip(names, example.attempts, strict=True))
    lines = [("source", example.source), ("reference", example.reference)]
    lines += [(f"{name} (chrF {attempt.chrf:.0f})", attempt.translation) for name, attempt in attempts]
    texts = "".join(f'<dt>{escape(label)}</dt><dd dir="auto">{escape(text)}</dd>' for label, text in lines)
    maps = "".join(_attention(name, attempt) for name, attempt in attempts)
    details = f'<details{" open" * is_open}><summary>Attention</summary><div class="maps">{maps}</div></details>'
    return f"<article><dl>{texts}</dl>{details}</article>"


def _attention(name: str, attempt: Attempt) -> str:
    picture = '<p class="note">This model has no attention.</p>'
    if attention := attempt.attention:
        picture = pictures.heat_map(attention.weights, attention.target, attention.source)
    return f"<figure><figcaption>{escape(name)}</figcaption>{picture}</figure>"
