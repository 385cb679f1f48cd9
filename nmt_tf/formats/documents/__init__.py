"""Documents: files of running text, which are translated passage by passage. Only their text changes."""

import importlib
from collections.abc import Callable
from pathlib import Path

from nmt_tf.errors import needing_extra
from nmt_tf.formats.entries import Fillable, Languages
from nmt_tf.formats.kinds import ending, foreign_kind

_CLASSES = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html_page.HtmlDocument"),
    **dict.fromkeys((".md", ".markdown", ".mdx", ".qmd"), "markdown.MarkdownDocument"),
    **dict.fromkeys((".docx", ".docm", ".dotx"), "docx.WordDocument"),
    ".srt": "subtitles.SubRipFile",
    ".vtt": "subtitles.WebVttFile",
}


def is_document(name: str) -> bool:
    return ending(name) in _CLASSES


def is_other_document(name: str, than: str) -> bool:
    """Whether the endings name two formats, of which one is a document's."""
    kinds = [_CLASSES.get(ending(own)) or foreign_kind(own) for own in (name, than)]
    return all(kinds) and kinds[0] != kinds[1] and (is_document(name) or is_document(than))


def open_document(path: Path, languages: Languages) -> Fillable:
    module, name = _CLASSES[ending(path.name)].split(".")
    with needing_extra("documents", f"a {ending(path.name)} file"):
        kind: Callable[[Path, Languages], Fillable] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
        return kind(path, languages)
