"""Kinds of file that are neither plain text nor a format of ours, so that they are refused by name."""

import re
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats.compression import open_bytes

_ENDINGS = {
    "a word processor's document": ".doc .docx .docm .dotx .odt .rtf .pages",
    "a presentation": ".ppt .pptx .odp",
    "a spreadsheet": ".xls .xlsb .ods .numbers",
    "a PDF file": ".pdf",
    "a packed document": ".epub .idml .indd",
    "an archive": ".zip .7z .rar .tar .tgz .bz2 .xz .zst",
    "a translation tool's own file": ".sdltm .sdltb .sdlppx .sdlrpx .mqxlz .xlz .wsxz .ttx .txml .txlf",
    "a data file": ".parquet .arrow .sqlite .ipynb",
    "a marked-up document": ".md .markdown .mdx .rst .adoc .tex",
    "an XML file": ".xml .svg .dita",
    "a program's resource file": ".yaml .yml .toml .ini .properties .strings .stringsdict .plist .resx .resw"
    " .ftl .json5 .jsonc .qm",
    "a subtitle file": ".srt .vtt .ttml .ass .ssa",
}
_KINDS = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings.split()}
_FIRST_BYTES = {
    b"%PDF-": "a PDF file",
    b"PK\x03\x04": "a zip archive, as .docx and .xlsx files are",
    b"\xd0\xcf\x11\xe0": "a Word or Excel file of the old kind, or one with a password",
    b"{\\rtf": "an RTF document",
    b"SQLite format 3\0": "a database",
    b"\x1f\x8b": "packed with gzip",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"\xde\x12\x04\x95": "a compiled gettext catalogue",
}
# Not .pl, .cs and .ml, which are also languages that the name of a corpus may end in.
_CODE = (
    ".py .pyi .js .mjs .cjs .jsx .tsx .vue .svelte .astro .java .kt .kts .swift .c .h .cc .cpp .hpp .rs .go .rb .erb"
    " .php .lua .dart .sh .bat .ps1 .sql .css .scss .jinja .j2 .twig .liquid .hbs .ejs .jsp .aspx .cshtml .org"
    " .textile .typ"
)
_CODE_START = re.compile(r"#!\s?/|<\?(?:xml|php)|(?i:<!doctype|<html)|(?:---|\+\+\+)\r?\n[\w-]+ ?[:=]|\\documentclass")
_BLOCK = re.compile(r"^(?:(```|~~~)[^`~\n]*\n(?s:.*?)^\1|\.\. [\w-]+::|\\begin\{\w+\})", re.MULTILINE)
_CODE_LINE = re.compile(
    r"[\[\]{}()]+[;,]?|.*(?:\);|\) ?\{|[=:] ?[\[{])|</?[\w:-]+(?: [^<>]*)?/?>|\[[\w. -]+\]"
    r"|(?:#include|import|using|package|def|class) [\w<\"][^ ]*(?:[.;:>\"]\w*| = .*|\(.*)(?<!\.)"
    r"|(?:\w+ )?[\w.$\[\]-]+ ?:?= ?\S.*|\"[^\"]*\" ?: .*|[\w.]+\(.*\)"
)
_SAMPLE_BYTES = 8192


def ending(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def foreign_kind(name: str) -> str:
    """What the name's ending says that the file is, as in "a PDF file"; "" if it may be text or a format of ours."""
    return _KINDS.get(ending(name), "")


def is_code(path: Path) -> bool:
    """Whether a file of no known format is a program or markup, by its ending or else by its first lines."""
    if ending(path.name) in _CODE.split():
        return True
    if not path.is_file() or path.is_relative_to("/dev"):  # a pipe can be read only once
        return False
    with open_bytes(path) as stream:
        text = stream.read(_SAMPLE_BYTES).replace(b"\0", b"").decode(errors="ignore").removeprefix("\ufeff")
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    count = sum(len(line) < 200 and bool(_CODE_LINE.fullmatch(line)) for line in lines)
    return bool(_CODE_START.match(text) or _BLOCK.search(text)) or count >= max(2, len(lines) / 2)


def refuse_binary(name: str, start: bytes) -> None:
    """For a file that should be text. Its name may not tell, and "not UTF-8" would hide the cause."""
    if kind := next((kind for first, kind in _FIRST_BYTES.items() if start.startswith(first)), ""):
        remedy = "unpack it" if kind.startswith("packed") else "save its text in the format that its name says"
        raise UserError(f"{name}: is {kind}, not text", remedy)
