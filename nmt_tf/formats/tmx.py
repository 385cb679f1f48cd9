"""Translation memories: TMX 1.1 to 1.4."""

import functools
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

import nmt_tf
from nmt_tf.errors import UserError
from nmt_tf.formats.direction import require_both
from nmt_tf.formats.entries import Entry, Format, Languages, ReadOptions, TextPairs
from nmt_tf.formats.inline_codes import read_segments
from nmt_tf.formats.languages import matching, standard_tag
from nmt_tf.formats.markup import XML, Element, as_xml_text, stream_elements


def read_tmx(path: Path, options: ReadOptions) -> Iterator[Entry]:
    wanted = options.languages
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
            yield Entry(unit.sourceline, *read_segments(path, sides[0][0], target, options))
    if seen:
        _check_languages(path, wanted, used, seen)


def _segments(path: Path, unit: Element) -> dict[str, list[Element]]:
    segments: dict[str, list[Element]] = {}
    for variant in unit.iterchildren("{*}tuv"):
        if not (language := variant.get(f"{XML}lang") or variant.get("lang")):
            raise UserError(f"{path}, line {variant.sourceline}: a <tuv> has no xml:lang", "add it")
        segments.setdefault(language.lower().replace("_", "-"), []).append(variant.find("{*}seg"))
    return segments


def _check_languages(path: Path, wanted: tuple[str, str], used: tuple[set[str], set[str]], seen: set[str]) -> None:
    for flag, language, taken in zip(("--source_lang", "--target_lang"), wanted, used, strict=True):
        if len(variants := sorted(variant for variant in taken if "-" in variant)) > 1:
            raise UserError(f"{path}: {flag}={language} could be {' or '.join(variants)}", "give one of those")
    if not all(used) or used[0] & used[1]:
        raise UserError(
            f"{path}: has {', '.join(sorted(seen))}", "give two of those as --source_lang and --target_lang"
        )


def write_tmx(path: Path, pairs: TextPairs, languages: Languages) -> None:
    codes = [standard_tag(language, "-") for language in require_both(languages, "TMX")]
    header = {"creationtool": "nmt_tf", "creationtoolversion": nmt_tf.__version__, "o-tmf": "nmt_tf"}
    header |= {"segtype": "sentence", "adminlang": "en", "srclang": codes[0], "datatype": "plaintext"}
    with etree.xmlfile(str(path), encoding="utf-8") as file:
        file.write_declaration()
        with file.element("tmx", version="1.4"):
            file.write(etree.Element("header", header))
            with file.element("body"):
                for pair in pairs:
                    unit = etree.Element("tu")
                    for code, text in zip(codes, pair, strict=True):
                        variant = etree.SubElement(unit, "tuv", {f"{XML}lang": code})
                        etree.SubElement(variant, "seg").text = as_xml_text(text)
                    file.write("\n", unit)


TMX = Format((".tmx",), read_tmx, write_tmx)
