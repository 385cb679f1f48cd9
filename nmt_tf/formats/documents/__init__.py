"""Documents: files of running text, which are translated passage by passage. Only their text changes."""

import importlib
from collections.abc import Callable
from pathlib import Path

from nmt_tf.errors import needing_extra
from nmt_tf.formats.entries import Fillable, Languages
from nmt_tf.formats.kinds import ending

_CLASSES = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html.HtmlDocument"),
    **dict.fromkeys((".md", ".markdown"), "markdown.MarkdownDocument"),
    **dict.fromkeys((".docx", ".docm", ".dotx"), "docx.WordDocument"),
    ".srt": "subtitles.SubRipFile",
    ".vtt": "subtitles.WebVttFile",
}


def is_document(name: str) -> bool:
    return ending(name) in _CLASSES


def open_document(path: Path, languages: Languages) -> Fillable:
    module, name = _CLASSES[ending(path.name)].split(".")
    with needing_extra("documents", f"a {ending(path.name)} file"):
        kind: Callable[[Path, Languages], Fillable] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
        return kind(path, languages)
