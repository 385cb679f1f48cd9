"""Translation memories: TMX 1.1 to 1.4."""

from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from nmt_tf.formats.control_characters import as_xml_text
from nmt_tf.formats.direction import require_both
from nmt_tf.formats.entries import Entry, Format, Languages, ReadOptions, Reason, TextPairs
from nmt_tf.formats.languages import standard_tag
from nmt_tf.formats.markup import XML, stream_elements
from nmt_tf.formats.pairs.multilingual import LanguageChoice
from nmt_tf.formats.pairs.segment_entries import entries_of
from nmt_tf.formats.segments import content_of
from nmt_tf.version import __version__


def read_tmx(path: Path, options: ReadOptions) -> Iterator[Entry]:
    choice = LanguageChoice(path, options)
    for unit in stream_elements(path, ["tmx"], ["tu"]):
        sources, targets = choice.sides(unit.iterchildren("{*}tuv"))
        # In a glossary, an empty side would mean that the term is to be kept as it is.
        reason = Reason.UNTRANSLATED if options.of_terms and not (sources and targets) else Reason.NONE
        source = content_of(path, sources[0].find("{*}seg")) if sources else []
        for target in [content_of(path, each.find("{*}seg")) for each in targets] or [[]]:  # there may be several
            yield from entries_of(path, unit.sourceline, source, target, reason, options)
    choice.check()


def write_tmx(path: Path, pairs: TextPairs, languages: Languages) -> None:
    codes = [standard_tag(language, "-") for language in require_both(languages, "TMX")]
    header = {"creationtool": "nmt_tf", "creationtoolversion": __version__, "o-tmf": "nmt_tf"}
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
