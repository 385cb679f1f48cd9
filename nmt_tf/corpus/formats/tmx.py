"""Translation memories: TMX 1.1 to 1.4."""

import functools
from collections.abc import Iterator
from pathlib import Path

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.formats.markup import XML, Element, plain_text, stream_elements
from nmt_tf.corpus.languages import matching
from nmt_tf.corpus.reading import Entry
from nmt_tf.errors import UserError


def read_tmx(path: Path, config: DataConfig) -> Iterator[Entry]:
    wanted = config.source_lang, config.target_lang
    seen: set[str] = set()
    used: tuple[set[str], set[str]] = set(), set()  # the languages that were taken for each side
    choose = functools.cache(matching)
    for unit in stream_elements(path, "tmx", ["tu"]):
        segments = _segments(path, unit)
        seen.update(segments)
        sides = []
        for language, taken in zip(wanted, used, strict=True):
            taken.update(matches := choose(language, tuple(segments)))
            sides.append([segment for match in matches[:1] for segment in segments[match]] or [None])
        for target in sides[1]:  # a unit may have several translations
            yield Entry(unit.sourceline, plain_text(path, sides[0][0]), plain_text(path, target))
    if seen:
        _check_languages(path, wanted, used, seen)


def _segments(path: Path, unit: Element) -> dict[str, list[Element]]:
    segments: dict[str, list[Element]] = {}
    for variant in unit.iterchildren("{*}tuv"):
        if not (language := variant.get(f"{XML}lang") or variant.get("lang")):
            raise UserError(f"{path}, line {variant.sourceline}: a <tuv> has no xml:lang; add it")
        segments.setdefault(language.lower().replace("_", "-"), []).append(variant.find("{*}seg"))
    return segments


def _check_languages(path: Path, wanted: tuple[str, str], used: tuple[set[str], set[str]], seen: set[str]) -> None:
    for flag, language, taken in zip(("--source_lang", "--target_lang"), wanted, used, strict=True):
        if len(variants := sorted(variant for variant in taken if "-" in variant)) > 1:
            raise UserError(f"{path}: {flag}={language} could be {' or '.join(variants)}; give one of those")
    if not all(used) or used[0] & used[1]:
        raise UserError(f"{path}: has {', '.join(sorted(seen))}; give two of those as --source_lang and --target_lang")
