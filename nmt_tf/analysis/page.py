"""One HTML page that loads nothing and runs no script.

The arguments `parts` and `picture` are HTML. All other text is escaped.
"""

from collections.abc import Iterable
from html import escape

from nmt_tf.analysis import pictures
from nmt_tf.analysis.table import Table

_HEAD = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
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
{pictures.STYLE}</style>"""


def whole(title: str, parts: Iterable[str]) -> str:
    return "\n".join([_HEAD, f"<title>{escape(title)}</title>", f"<h1>{escape(title)}</h1>", *parts, "</html>\n"])


def heading(text: str) -> str:
    return f"<h2>{escape(text)}</h2>"


def sentence(text: str) -> str:
    return f'<p dir="auto">{escape(text)}</p>'


def note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def figure(caption: str, picture: str) -> str:
    return f"<figure><figcaption>{escape(caption)}</figcaption>{picture}</figure>"


def table(content: Table) -> str:
    notes = "".join(map(note, content.notes))
    return f'{heading(content.title)}<div class="figures">{content.formatted("html")}</div>{notes}'
