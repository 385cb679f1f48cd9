"""Files of every format that are made of numbered sentences, and the edits that developers and translators make."""

import io
import json
import re
import zipfile

import docx
from translate.storage import po, xliff

from tests.formats.structures import read

PO_HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
_XLIFF_1 = (
    '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">\n<file original="a" source-language="en">'
)
_XLIFF_2 = '<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en">\n<file id="a">'


def _joined(block, start="", end="", between=""):
    return lambda items: (start + between.join(block(key, text) for key, text in items) + end).encode()


def _cue(key, text):
    return f"00:{key // 60:02}:{key % 60:02}.000 --> 00:{key // 60:02}:{key % 60:02}.900\n{text}\n"


def _docx(items):
    document = docx.Document(io.BytesIO(_BLANK))
    for key, text in items:
        document.add_paragraph().add_run(text).bold = key % 3 == 0
    document.save(content := io.BytesIO())
    return content.getvalue()


def _blank_docx():
    """Without python-docx's styles, which take long to parse."""
    document = docx.Document()
    for name, relation in list(document.part.rels.items()):
        if not relation.reltype.endswith("/settings"):
            del document.part.rels[name]
    document.save(content := io.BytesIO())
    return content.getvalue()


def _nested(items):
    groups = {}
    for key, text in items:
        groups.setdefault(f"g{key % 4}", {})[f"k{key}"] = text
    return {name: list(group.values()) if name == "g0" else group for name, group in groups.items()}


def _yaml(items):
    lines = ["en:"]
    for name, group in _nested(items).items():
        own = (f"- {text}" for text in group) if name == "g0" else (f"{key}: {text}" for key, text in group.items())
        lines += [f"  {name}:", *(f"    {line}" for line in own)]
    return "\n".join([*lines, ""]).encode()


def _xcstrings(items):
    strings = {
        f"k{key}": {"localizations": {"en": {"stringUnit": {"state": "new", "value": text}}}} for key, text in items
    }
    return json.dumps({"sourceLanguage": "en", "strings": strings}, indent=2).encode()


_BLANK = _blank_docx()
_MARKDOWN = "{}\n", "{}\n\n```\nrun it\n```\n", "> {}\n", "- {}\n", "## {}\n"
_HTML = "<p>{}</p>", "<div class=a>\n<h2>{}</h2>\n</div>", '<p><img src="a.png" alt="{}"></p>'
DOCUMENTS = {
    "md": _joined(lambda key, text: _MARKDOWN[key % 5].format(text), between="\n"),
    "html": _joined(lambda key, text: _HTML[key % 3].format(text), "<html><body>\n", "\n</body></html>\n", "\n"),
    "txt": _joined(lambda key, text: f"{text}\r\n"),
    "vtt": _joined(lambda key, text: f"\n{_cue(key, text)}", "WEBVTT\n"),
    "srt": lambda items: "\n".join(
        f"{number}\n{_cue(*item).replace('.0', ',0').replace('.9', ',9')}" for number, item in enumerate(items, 1)
    ).encode(),
    "docx": _docx,
}
WRITERS = DOCUMENTS | {
    "json": lambda items: json.dumps(_nested(items), indent=2).encode(),
    "yml": _yaml,
    "xml": _joined(lambda key, text: f'  <string name="k{key}">{text}</string>\n', "<resources>\n", "</resources>\n"),
    "strings": _joined(lambda key, text: f'/* a note */\n"k{key}" = "{text}";\n'),
    "properties": _joined(lambda key, text: f"k{key}={text}\r\n"),
    "po": _joined(lambda key, text: f'\n#: a.c:{key}\nmsgid "{text}"\nmsgstr ""\n', PO_HEADER),
    "xlf": lambda items: _joined(
        lambda number, item: f'\n  <trans-unit id="{number}"><source>{item[1]}</source></trans-unit>',
        f"{_XLIFF_1}<body>",
        "\n</body></file></xliff>",
    )(enumerate(items)),
    "xliff": _joined(
        lambda key, text: (
            f'\n  <group id="g{key}"><unit id="k{key}"><segment><source>{text}</source></segment></unit></group>'
        ),
        _XLIFF_2,
        "\n</file></xliff>",
    ),
    "xcstrings": _xcstrings,
}


def raw_text(path):
    if path.suffix != ".docx":
        return path.read_bytes().decode()
    with zipfile.ZipFile(path) as archive:
        return archive.read("word/document.xml").decode()


def shown_text(path):
    """What a program or a reader gets, by a parser that is not ours."""
    content = path.read_bytes()
    if path.suffix in (".po", ".xlf"):
        store = (po.pofile if path.suffix == ".po" else xliff.xlifffile).parsestring(content)
        return " ".join(str(unit.target) for unit in store.units if not unit.isobsolete())
    if path.suffix == ".xliff":
        return " ".join(own.text for own in xliff.etree.fromstring(content).iter("{*}target"))
    if path.suffix == ".xcstrings":
        entries = json.loads(content)["strings"].values()
        return " ".join(
            own["localizations"]["fr"]["stringUnit"]["value"] for own in entries if "extractionState" not in own
        )
    if path.suffix == ".txt":
        return content.decode()
    return " ".join([*read(path.name, content).texts, *re.findall('alt="(.*?)"', content.decode(errors="ignore"))])


def replace_text(path, old, new):
    """As a translator would. In a document, `new` may be any number of blocks."""
    if path.suffix == ".docx":
        document = docx.Document(path)
        paragraph = next(own for own in document.paragraphs if old in own.text)
        for text in new:
            paragraph.insert_paragraph_before(text)
        paragraph._element.getparent().remove(paragraph._element)
        document.save(path)
        return
    text = raw_text(path)
    between = {".md": "\n\n", ".txt": "\r\n", ".html": "</p>\n<p>"}.get(path.suffix, " ")
    if path.suffix == ".html" and f"<p>{old}" not in text:
        between = " "
    path.write_bytes(text.replace(old, between.join(new)).encode())
