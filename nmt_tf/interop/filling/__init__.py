"""Filling the empty targets of a translator's file."""

from pathlib import Path
from typing import Protocol

from nmt_tf.corpus.formats import PO_ENDINGS, ending
from nmt_tf.interop.filling.po import PoForm
from nmt_tf.interop.filling.xliff import XliffForm


class Form(Protocol):
    texts: list[str]  # to translate
    lines: list[int]  # where each is in the file

    def fill(self, number: int, translation: str) -> str:
        """Take the translation of one of the texts, or say why not."""

    def to_bytes(self) -> bytes: ...


def open_form(path: Path, languages: tuple[str, str]) -> Form:
    return (PoForm if ending(path.name) in PO_ENDINGS else XliffForm)(path, languages)
