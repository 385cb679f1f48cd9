"""The languages of texts and files that come without one."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from nmt_tf.config.translating import FileOptions
from nmt_tf.corpus.identifying import Identified, identify, is_too_short
from nmt_tf.formats import has_structure
from nmt_tf.formats.streams import input_lines
from nmt_tf.text.spans import without_spans
from nmt_tf.translation.files import translate_file
from nmt_tf.translation.translator import Translator

_READ, _JUDGED = 20_000, 1000  # characters of a text, with and without its markup
_TEXTS = 200  # of a file or a list, that stand for all of it
_A_FEW_WORDS, _MANY = 6, 5
_CODE = re.compile(r"<(pre|code|script|style)\b.*?(?:</\1>|\Z)", re.IGNORECASE | re.DOTALL)


def detected(texts: Sequence[str], expected: Sequence[str]) -> list[Identified]:
    """A text that is too short to tell is taken to be in the language of them all.

    So are a few words in Latin letters that seem foreign, as among many labels some do by chance.
    """
    if not texts:
        return []
    of_all = detected_in_all(texts, expected)

    def of_one(text: str) -> Identified:
        found = of_all if is_too_short(text) else identify(text, expected)
        is_a_label = len(text.split()) <= _A_FEW_WORDS and re.search("[A-Za-z]", text) and len(texts) >= _MANY
        return of_all if found.is_foreign and is_a_label else found

    return [of_one(_prose(text)) for text in texts]


def detected_in_all(texts: Sequence[str], expected: Sequence[str]) -> Identified:
    return identify(_prose(" ".join(map(_prose, texts[:_TEXTS]))), expected)


def texts_to_detect(translator: Translator, source: Path, output: Path) -> list[str]:
    """Those that `translator` would be given for a file, as its keys and its markup are in no language."""
    if not has_structure(source):
        return list(itertools.islice(input_lines(str(source)), _TEXTS))
    report = translate_file(translator, FileOptions(str(source), str(output), dry_run=True))
    return [string.source for string in report.strings]


def _prose(text: str) -> str:
    """An accelerator's marker would cut its word in two."""
    valid = text[:_READ].encode(errors="replace").decode()
    return without_spans(_CODE.sub(" ", valid))[:_JUDGED].replace("&", "")
