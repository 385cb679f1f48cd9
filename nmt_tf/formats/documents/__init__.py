"""Documents: files of running text, which are translated passage by passage. Only their text changes."""

import importlib
from collections.abc import Callable
from pathlib import Path

from nmt_tf.errors import needing_extra
from nmt_tf.formats.documents.pieces import Updatable
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.kinds import ending, foreign_kind

_CLASSES = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html_page.HtmlDocument"),
    **dict.fromkeys((".md", ".markdown", ".mdx", ".qmd"), "markdown.MarkdownDocument"),
    **dict.fromkeys((".docx", ".docm", ".dotx"), "docx.WordDocument"),
    ".srt": "subtitles.SubRipFile",
    ".vtt": "subtitles.WebVttFile",
}
ENDINGS = tuple(_CLASSES)


def is_document(name: str) -> bool:
    return ending(name) in _CLASSES


def is_other_document(name: str, than: str) -> bool:
    """Whether the endings name two formats, of which one is a document's."""
    kinds = [_CLASSES.get(ending(own)) or foreign_kind(own) for own in (name, than)]
    return all(kinds) and kinds[0] != kinds[1] and (is_document(name) or is_document(than))


def open_document(path: Path, languages: Languages, like: Path | None = None) -> Updatable:
    """`like` is a file whose ending says the format, in place of this one's. Any other ending is plain text's."""
    own_ending = ending((like or path).name)
    module, name = _CLASSES.get(own_ending, "plain_text.PlainText").split(".")
    with needing_extra("documents", f"a {own_ending} file"):
        kind: Callable[[Path, Languages], Updatable] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
        return kind(path, languages)
