"""Kinds of file that are neither plain text nor a format of ours, so that they are refused by name."""

from pathlib import Path

from nmt_tf.errors import UserError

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
    "a program's resource file": ".yaml .yml .toml .ini .properties .strings .stringsdict .xcstrings .plist .resx .resw"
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


def ending(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def foreign_kind(name: str) -> str:
    """What the name's ending says that the file is, as in "a PDF file"; "" if it may be text or a format of ours."""
    return _KINDS.get(ending(name), "")


def refuse_binary(name: str, start: bytes) -> None:
    """For a file that should be text. Its name may not tell, and "not UTF-8" would hide the cause."""
    if kind := next((kind for first, kind in _FIRST_BYTES.items() if start.startswith(first)), ""):
        remedy = "unpack it" if kind.startswith("packed") else "save its text in the format that its name says"
        raise UserError(f"{name}: is {kind}, not text", remedy)
