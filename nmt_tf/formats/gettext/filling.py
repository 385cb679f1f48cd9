"""Filling a PO file's empty targets. Its text is edited in place, as writing it anew would rewrap what people wrote."""

import collections
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.formats.dialects.grammar import Syntax
from nmt_tf.formats.dialects.picking import Picker
from nmt_tf.formats.dialects.rst import RST
from nmt_tf.formats.direction import check_model
from nmt_tf.formats.edits import Edit, edited, insertion, require_same_bytes
from nmt_tf.formats.entries import Languages, memory_context
from nmt_tf.formats.gettext.catalog import PoFile
from nmt_tf.formats.gettext.plurals import plural_counts, plural_forms, source_of
from nmt_tf.formats.gettext.syntax import Block, Token, blocks, quoted, value_of
from nmt_tf.formats.languages import standard_tag

UTF_8 = "text/plain; charset=UTF-8"
# GNOME's and KDE's places for the translators' own names. A memory would fill them with another program's people.
_CREDITS = ("translator-credits", "translator_credits", "Your names", "Your emails")
_NOTE = "# nmt_tf: "
_FROM_RST = re.compile(r"^#: \S+\.rst:\d", re.MULTILINE)


class FillablePo:
    def __init__(self, path: Path, model_languages: Languages) -> None:
        self._file = file = PoFile(path)
        check_model(str(path), file.catalog.languages, model_languages)
        file.warn_of_wrong_charset()
        # Any other file keeps its charset: were that wrongly named, converting would garble people's text for good.
        is_ascii = file.content.isascii() and not re.search(r"\\[2-7][0-7]{2}|\\x[0-9a-fA-F]*[89a-fA-F]", file.text)
        self._charset = "utf-8" if is_ascii else file.charset
        require_same_bytes(path, file.charset, file.content, self._encoded(file.text))
        self._new_fields = self._missing_fields(model_languages[1])
        is_stray = file.stated_charset not in self._field("content-type")  # an edit of the header could drop it
        if self._new_fields and is_stray and not is_ascii:
            raise UserError(f"{path} names its charset outside Content-Type", "mend its header until msgfmt accepts it")
        counts = plural_counts(path, self._new_fields.get("Plural-Forms") or self._field("plural-forms")) or [[1]]
        self._counts, self._plural_forms = counts, len(counts)
        sources = [message.plural or message.source for message in file.catalog.messages]
        self._picker = Picker(sources, [RST] if _FROM_RST.search(file.text) else [])
        self.product = self._field("project-id-version")
        self.texts: list[str] = []
        self.lines: list[int] = []
        self._empty_targets: list[tuple[int, int]] = []  # a message's number, and a plural form
        self._notes: dict[int, dict[str, None]] = collections.defaultdict(dict)
        self._filled: dict[int, dict[int, str]] = collections.defaultdict(dict)
        self.old_pairs: dict[int, tuple[str, str]] = {}  # for a text in place of msgmerge's guess
        self._guessed: dict[int, str] = {}  # the messages that have such a guess, each with the source that it is for
        for number, message in enumerate(file.catalog.messages):
            if message.is_fuzzy and any(message.targets) and (previous := _previous(file, file.blocks[number])):
                self._guessed[number] = previous
            for form in range(1 if message.plural is None else len(counts)):
                is_open = number in self._guessed or not any(message.targets[form : form + 1])
                if is_open and not message.is_obsolete and message.source not in ("", *_CREDITS):
                    if number in self._guessed and message.plural is None:
                        self.old_pairs[len(self.texts)] = self._guessed[number], message.targets[0]
                    self.texts.append(source_of(message, form, counts))
                    self.lines.append(message.line)
                    self._empty_targets.append((number, form))

    def _field(self, name: str) -> str:
        return self._file.catalog.header.get(name, "")

    def _missing_fields(self, target_lang: str) -> dict[str, str]:
        """What a template's header leaves open."""
        file, fields = self._file, {}
        if self._charset == "utf-8" and file.stated_charset.lower() not in ("utf-8", "utf8"):
            fields["Content-Type"] = UTF_8
        if target_lang and not self._field("language"):
            fields["Language"] = standard_tag(target_lang, "_")
        has_plurals = any(message.plural is not None for message in file.catalog.messages)
        if (has_plurals or self._field("plural-forms")) and not plural_counts(file.path, self._field("plural-forms")):
            fields["Plural-Forms"] = plural_forms(file.catalog.languages[1] or target_lang)
        return fields

    def syntax(self, number: int) -> Syntax:
        comments = self._file.blocks[self._empty_targets[number][0]].flag_comments
        flags = [flag for comment in comments for flag in re.split(r"[,\s]", comment.text[2:])]
        return self._picker.syntax_of(self.texts[number], flags)

    def context(self, number: int) -> str:
        """By which a memory tells equal texts apart."""
        return self._context(*self._empty_targets[number])

    def _context(self, message: int, form: int) -> str:
        own = self._file.catalog.messages[message]
        return memory_context(own.context, None if own.plural is None else form)

    def confirmed(self) -> Iterator[tuple[str, str, str]]:
        """The source, the target and the context of each translation that is neither fuzzy nor obsolete."""
        for number, message in enumerate(self._file.catalog.messages):
            for form, target in enumerate(() if message.is_fuzzy or message.is_obsolete else message.targets):
                if target:
                    yield source_of(message, form, self._counts), target, self._context(number, form)

    def guesses(self) -> Iterator[tuple[list[int], str, Sequence[str]]]:
        """For each guess of msgmerge: the texts that replace it, the source that it is for, and its forms."""
        numbers = collections.defaultdict(list)
        for number, (message, _) in enumerate(self._empty_targets):
            numbers[message].append(number)
        for message, source in self._guessed.items():
            if numbers[message]:
                yield numbers[message], source, self._file.catalog.messages[message].targets

    def fill(self, number: int, translation: str, note: str = "") -> str:
        message, form = self._empty_targets[number]
        try:
            translation.encode(self._charset)
        except UnicodeEncodeError as error:
            lacking = translation[error.start]
            return f"the file's charset, {self._charset}, has no {lacking!r}; convert it with msgconv --to-code=UTF-8"
        self._filled[message][form] = re.sub("[\0\x04]", "", translation)  # gettext's own separators
        self._notes[message][" ".join(note.encode(self._charset, "replace").decode(self._charset).split())] = None
        return ""

    def to_bytes(self) -> bytes:
        if not self._filled:
            return self._file.content
        edits = [*self._header_edits(), *(edit for number in self._filled for edit in self._message_edits(number))]
        if self._file.line_end == "\r\n":
            edits = [edit._replace(text=edit.text.replace("\n", "\r\n")) for edit in edits]
        return self._encoded(edited(self._file.text, edits))

    def _encoded(self, text: str) -> bytes:
        content = self._file.bom + text.encode(self._charset, "surrogateescape")
        return content.replace(b"\n", b"\r") if self._file.line_end == "\r" else content

    def _header_edits(self) -> Iterator[Edit]:
        file, missing = self._file, {name.lower(): f"{name}: {value}\n" for name, value in self._new_fields.items()}
        if not file.header_block:
            if missing:
                yield insertion(0, "\n".join(['msgid ""', 'msgstr ""', *quoted("".join(missing.values())), "\n"]))
            return
        strings = file.header_block.translations[0].strings
        for run in _whole_lines(strings):
            old = value_of(file.path, run, file.charset)
            lines = re.findall(r"[^\n]*\n|[^\n]+", old)
            text = "".join(missing.pop(line.partition(":")[0].strip().lower(), line) for line in lines)
            if missing and text and not text.endswith("\n"):
                text += "\n"
            if text != old:
                yield Edit(run[0].start, run[-1].end, "\n".join(quoted(text)))
        if missing:
            yield insertion(strings[-1].end, "\n".join(["", *quoted("".join(missing.values()))]))

    def _begins_line(self, token: Token) -> bool:
        return not self._file.text[self._file.text.rfind("\n", 0, token.start) + 1 : token.start].strip()

    def _message_edits(self, number: int) -> Iterator[Edit]:
        block, message = self._file.blocks[number], self._file.catalog.messages[number]
        fields, filled = block.translations, self._filled[number]
        own_lines = (comment for comment in block.comments if self._begins_line(comment))
        first = next(own_lines, block.first)
        lines = [f"{_NOTE}{note}" for note in self._notes[number] if note]
        if number in self._guessed:
            lines = [*former_comment(self._guessed[number], message.targets), *lines]
            filled = dict.fromkeys(range(len(fields)), "") | filled
        yield from (insertion(first.start, f"{line}\n") for line in lines)
        # Our earlier notes are out of date. And with a previous source, the entry would be taken for a guess again.
        for comment in block.comments:
            if comment.text.startswith((_NOTE, "#|")) and self._begins_line(comment):
                yield Edit(comment.start, comment.end + 1, "")
        if not message.is_fuzzy:
            yield _fuzzy_mark(block)
        yield from (
            Edit(field.strings[0].start, field.end, _strings(filled[form]))
            for form, field in enumerate(fields)
            if form in filled
        )
        if message.plural is not None:
            for form in range(len(fields), self._plural_forms):
                yield insertion(fields[-1].end, f"\nmsgstr[{form}] {_strings(filled.get(form, ''))}")
            if len(fields) > self._plural_forms and not any(message.targets[self._plural_forms :]):
                yield Edit(fields[self._plural_forms - 1].end, fields[-1].end, "")


def former_comment(source: str, targets: Sequence[str]) -> list[str]:
    """The lines that keep a translation which is being replaced."""
    return [f"# nmt_tf replaced {' '.join(quoted(text))}, for {' '.join(quoted(source))}" for text in targets if text]


def _previous(file: PoFile, block: Block) -> str:
    """The source that `msgmerge --previous` took the entry's translation from; "" if it names none."""
    text = "\n".join(comment.text[2:] for comment in block.comments if comment.text.startswith("#|"))
    ending = '\nmsgstr[0] ""' if re.search(r"(?m)^\s*msgid_plural", text) else '\nmsgstr ""'
    try:
        found = list(blocks(file.path, text + ending)) if text else []
        return value_of(file.path, found[0].fields["msgid"].strings, file.charset) if found else ""
    except UserError:
        return ""


def _whole_lines(strings: list[Token]) -> Iterator[list[Token]]:
    """A long line of the header is wrapped over several strings."""
    run = []
    for string in strings:
        if string.text != '""':
            run.append(string)
        if run and (string.text.endswith('\\n"') or string is strings[-1]):
            yield run
            run = []


def _strings(text: str) -> str:
    lines = quoted(text)
    return "\n".join(['""', *lines] if len(lines) > 1 else lines)


def _fuzzy_mark(block: Block) -> Edit:
    """gettext reads only the last line of flags, and allows no comment after those that give the previous source."""
    if block.flag_comments:
        return insertion(block.flag_comments[-1].start + 2, " fuzzy,")
    previous = (comment for comment in block.comments if comment.text.startswith("#|"))
    return insertion(next(previous, block.first).start, "#, fuzzy\n")
