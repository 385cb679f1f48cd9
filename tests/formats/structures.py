"""What readers that others wrote find in a document or a catalogue: its structure, and its text.

`python -m tests.formats.structures FOLDER [MODEL]` checks every such file in a folder. With a translator that changes
nothing, the bytes must come back. With one that changes every word, and with MODEL, the structure must.
"""

import collections
import io
import json
import re
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import cmarkgfm
import docx
import html5lib
import pysubs2
import ruamel.yaml
from cmarkgfm.cmark import Options
from translate.storage import aresource, properties

import nmt_tf
from nmt_tf.formats import has_structure, open_for_translating
from nmt_tf.formats.documents.html_tokens import names

LANGUAGES = "en", "fr"
MARKUP = r"<!--tagx*\d+-->|<(?:/|br )?tagx*\d+/?>|\{tagx*\d+\}"
_INLINE = names("a abbr b br cite code del em font i img input kbd label mark q s small span strong sub sup tt u")
_KEPT = {"code", "kbd", "pre", "samp", "script", "style"}
_TEXT_ATTRIBUTES = {"alt", "title", "placeholder", "aria-label", "aria-description", "label", "content", "value"}
_LANGUAGE_ATTRIBUTES = {"lang", "dir", "xml:lang"}


class Reading(NamedTuple):
    structure: object
    texts: list[str]


def translated(path, translate, existing=None, languages=LANGUAGES):
    """The file's new bytes. No text may be refused."""
    file = open_for_translating(path, languages, existing, is_in_place=True)
    assert [file.fill(number, translate(text)) for number, text in enumerate(file.texts)] == [""] * len(file.texts)
    return file.to_bytes()


def shouted(text):
    """Every word changes, and markup and placeholders do not."""
    return re.sub(
        rf"({MARKUP}|<[^<>]*translate=.*?</[^<>]*>|<[^<>]*>|&\w+;)|[a-z]", lambda m: m[1] or m[0].upper(), text
    )


def _html(content):
    root = html5lib.parse(
        content, namespaceHTMLElements=False, **{"default_encoding": "utf-8"} if isinstance(content, bytes) else {}
    )
    blocks = []

    def visit(element, inline):
        name = element.tag if isinstance(element.tag, str) else "comment"
        attributes = sorted(
            (key, "" if key in _TEXT_ATTRIBUTES else value)
            for key, value in element.items()
            if key not in _LANGUAGE_ATTRIBUTES
        )
        own = name, tuple(attributes), "".join(element.itertext()) if name in _KEPT | {"comment"} else ""
        if name in _INLINE | {"comment"}:
            inline[own] += 1
        else:
            blocks.append((own, inline := collections.Counter()))
        for child in element:
            visit(child, inline)

    visit(root, None)
    return Reading(blocks, [" ".join("".join(root.itertext()).split())])


def _markdown(content):
    text = re.sub(r"(?s)\A---\r?\n.*?\n---\r?\n", "", content.decode("utf-8-sig"))
    text = re.sub(r'<a id="[\w-]+"></a>', "", text)  # which a translated heading gets
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    return _html(cmarkgfm.markdown_to_html_with_extensions(text, options, ["table", "strikethrough", "tasklist"]))


def _docx(content):
    document, paragraphs, texts = docx.Document(io.BytesIO(content)), [], []
    for language in document.element.xpath("//w:lang"):
        language.attrib.clear()
    for element in document.element.xpath("//w:p"):
        paragraph = docx.text.paragraph.Paragraph(element, document)
        runs = (docx.text.run.Run(run, paragraph) for run in element.xpath("./w:r | ./w:hyperlink/w:r"))
        looks = {(run.bold, run.italic, run.underline, run.font.size, run._r.style) for run in runs if run.text.strip()}
        tags = (each.tag.rpartition("}")[2] for each in element.xpath(".//*[not(ancestor-or-self::w:rPr)]"))
        others = collections.Counter(name for name in tags if not re.match("r$|t$|proofErr|lastRend|\\w+Hyphen", name))
        paragraphs.append((element.pPr is not None and element.pPr.xml, looks, others))
        texts.append(paragraph.text)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        has_text = re.compile(r"word/(document|header|footer|footnotes|endnotes|comments)\d*\.xml").match
        files = {name: has_text(name) is not None or archive.read(name) for name in archive.namelist()}
    files["word/styles.xml"] = [style.element.xml.partition("<w:lang")[0] for style in document.styles]
    return Reading((paragraphs, files), texts)


def _subtitles(content):
    text = _decoded(content)
    events = pysubs2.SSAFile.from_string(text.replace("\r\n", "\n"), format_="vtt" if text[:6] == "WEBVTT" else "srt")
    times = [(event.start, event.end, bool(event.plaintext.strip())) for event in events]
    return Reading((times, re.findall(r".*\d *--> *\d.*", text)), [event.plaintext for event in events])


def _tree(value):
    texts = []

    def shape(value):
        if isinstance(value, dict):
            return [(key, shape(own)) for key, own in value.items() if not str(key).endswith("many")]  # French gets it
        if isinstance(value, str):
            texts.append(value)
        return list(map(shape, value)) if isinstance(value, list) else str if isinstance(value, str) else value

    return Reading(shape(value), texts)


def _yaml(content):
    value = ruamel.yaml.YAML(typ="safe", pure=True).load(_decoded(content))
    return _tree(next(iter(value.values())) if isinstance(value, dict) and set(value) in ({"en"}, {"fr"}) else value)


def _units(store):
    units = [unit for unit in store.units if unit.getid()]
    texts = [list(map(str, getattr(unit.target, "strings", [unit.target or unit.source]))) for unit in units]
    keys = [(unit.getid(), unit.getnotes(), unit.istranslatable()) for unit in units]
    return Reading(keys, [text for own in texts for text in own])


def _decoded(content):
    return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")


def _java(content):
    is_utf_8 = content.decode(errors="ignore").encode() == content
    return _units((properties.javautf8file if is_utf_8 else properties.javafile).parsestring(content))


_READERS = {
    ".html": _html,
    ".md": _markdown,
    ".docx": _docx,
    ".srt": _subtitles,
    ".vtt": _subtitles,
    ".json": lambda content: _tree(json.loads(content)),
    ".yml": _yaml,
    ".xml": lambda content: _units(aresource.AndroidResourceFile.parsestring(content)),
    ".strings": lambda content: _units(properties.stringsutf8file.parsestring(_decoded(content).encode())),
    ".properties": _java,
}


def read(name, content):
    return _READERS[Path(name).suffix](content)


def _faults(path, model):
    content, file = path.read_bytes(), open_for_translating(path, LANGUAGES)
    results = {"shouted": translated(path, shouted)}
    if translated(path, str, languages=("en", "en")) != content:
        yield "changed by a translator that changes nothing"
    if model:
        output = path.parent.with_name(f"{path.parent.name}.translated") / path.name
        output.parent.mkdir(exist_ok=True)
        output.unlink(missing_ok=True)
        yield from (f"line {each.line}: {each.error}" for each in model.translate_file(path, output).refused)
        results["by the model"] = output.read_bytes()
    for name, result in results.items():
        if read(path.name, result).structure != read(path.name, content).structure:
            yield f"another structure, {name}"
    yield f"{len(file.texts)} texts"


def main(folder, model=None):
    nmt_tf.tune_process()
    model, is_sound = model and nmt_tf.load(model), True
    for path in sorted(path for path in Path(folder).iterdir() if path.suffix in _READERS and has_structure(path)):
        try:
            *faults, size = _faults(path, model)
        except nmt_tf.UserError as error:
            faults, size = [str(error)], "refused"
        print(f"{path.name}: {'; '.join([size, *faults])}", flush=True)
        is_sound &= not faults
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
