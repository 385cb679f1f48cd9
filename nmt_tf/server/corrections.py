"""Reviewers' corrections: a memory for each pair of languages, and the file that keeps them.

The file has JSON lines. The first names the format, and each other one is a `Correction`. Lines are only added: a later
one replaces an earlier one for the same source and context, and an empty target deletes it.
"""

import collections
import fcntl
import json
import logging
import os
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nmt_tf.config.search import MAX_ROW_BYTES
from nmt_tf.errors import UserError, writing_to
from nmt_tf.files import check_format
from nmt_tf.formats.dialects.grammar import Malformed
from nmt_tf.formats.dialects.message import Message
from nmt_tf.formats.dialects.picking import Picker
from nmt_tf.formats.documents.html_page import MarkupString
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.languages import split_prefix
from nmt_tf.server.refusals import Refused
from nmt_tf.translation.memory import Memory, is_for, tags_of

FORMAT_VERSION = 1
_HEADER = {"nmt_tf": "corrections", "format_version": FORMAT_VERSION}
_NO_TEXT = re.compile("[\0-\x08\x0e-\x1f\ud800-\udfff]")
_TAG = re.compile(r"</?[A-Za-z][^<>]*+>")
_log = logging.getLogger(__name__)


class Correction(NamedTuple):
    source_lang: str
    target_lang: str
    source: str
    target: str
    context: str = ""  # a `memory_context`

    @property
    def languages(self) -> Languages:
        return self.source_lang, self.target_lang


class Corrections:
    """It holds the file until `close`. A change is on the disk before it counts."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._memories: dict[Languages, Memory] = collections.defaultdict(lambda: Memory(are_corrections=True))
        self._of_passages: dict[Languages, Memory] = collections.defaultdict(lambda: Memory(are_corrections=True))
        self._file = path.open("a+b", buffering=0)
        try:
            self._claim()
            self._read()
        except BaseException:
            self.close()
            raise
        for memory in (*self._memories.values(), *self._of_passages.values()):
            memory.index()  # or the first request would wait for that

    def close(self) -> None:
        self._file.close()

    def memories(self, languages: Languages) -> list[Memory]:
        every = [*self._memories.items(), *self._of_passages.items()]
        return [memory for own, memory in every if is_for(own, languages)]

    def __iter__(self) -> Iterator[Correction]:
        return (Correction(*own, *entry) for own, memory in list(self._memories.items()) for entry in memory)

    def confirm(self, correction: Correction) -> None:
        _check(correction)
        with self._lock:
            self._append(_line(correction._asdict()))
            self._apply(correction)

    def delete(self, languages: Languages, source: str, context: str) -> None:
        with self._lock:
            if context not in self._memories[languages].targets(source):
                raise Refused(404, "there is no correction for that source and context", "send them as they are listed")
            deletion = Correction(*languages, source, "", context)
            self._append(_line(deletion._asdict()))
            self._apply(deletion)

    def _apply(self, correction: Correction) -> None:
        memory = self._memories[correction.languages]
        if correction.target:
            memory.add(correction.source, correction.target, correction.context)
        else:
            memory.remove(correction.source, correction.context)
        if not correction.context and (passage := _as_passage(correction)):
            self._of_passages[correction.languages].remove(passage[0])
            self._of_passages[correction.languages].add(*passage)

    def _claim(self) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"{self._path} is in use by another server", "give each its own --corrections") from None

    def _read(self) -> None:
        self._file.seek(0)
        content = self._file.read()
        if not content.strip():
            self._file.truncate(0)
            self._append(_line(_HEADER))
            return
        header, *lines = content.split(b"\n")
        if (fields := _fields(header)).get("nmt_tf") != _HEADER["nmt_tf"]:
            raise UserError(f"{self._path} is not a file of corrections", "give --corrections a new file's name")
        check_format(self._path, fields, FORMAT_VERSION)
        for number, line in enumerate(lines, 2):
            if correction := _correction(line):
                self._apply(correction)
            elif line.strip() and (number <= len(lines) or line.rstrip().endswith(b'"}')):
                raise UserError(f"{self._path}, line {number}: is no correction", "mend or remove that line")
            elif line.strip():
                _log.warning(f"{self._path}, line {number}: was never finished or confirmed, and is removed.")
                self._file.truncate(len(content) - len(line))
                return
        if not content.endswith(b"\n"):
            self._append(b"\n")

    def _append(self, line: bytes) -> None:
        state = os.fstat(self._file.fileno())
        if not (self._path.exists() and os.path.samestat(state, self._path.stat())):  # the line would be lost
            raise Refused(409, "the file of corrections was moved or replaced", "restart the server")
        try:
            with writing_to(self._path):
                while line:
                    line = line[self._file.write(line) :]
                os.fsync(self._file.fileno())
        except OSError:
            self._file.truncate(state.st_size)
            raise


def _as_passage(correction: Correction) -> tuple[str, str] | None:
    """The pair with its tags numbered, as a document's passage has them. The target is empty if its tags differ."""
    if not (tags := _TAG.findall(correction.source)):
        return None
    try:
        (passage,) = MarkupString(correction.source, Path("source"), correction.languages).texts
    except (UserError, ValueError):  # it is no single passage
        return None
    if _TAG.sub("<>", passage) != _TAG.sub("<>", correction.source):
        return None
    numbered = collections.defaultdict(list)
    for tag, own in zip(tags, _TAG.findall(passage), strict=True):
        numbered[tag].append(own)
    if sorted(_TAG.findall(correction.target)) != sorted(tags):
        return passage, ""
    return passage, _TAG.sub(lambda tag: numbered[tag[0]].pop(0), correction.target)


def _line(fields: dict[str, object]) -> bytes:
    return json.dumps(fields, ensure_ascii=False).encode() + b"\n"


def _fields(line: bytes) -> dict[str, object]:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _correction(line: bytes) -> Correction | None:
    fields = {"context": ""} | _fields(line)
    texts = [text for name in Correction._fields if isinstance(text := fields.get(name), str)]
    return Correction(*texts) if len(texts) == len(Correction._fields) else None


def _check(correction: Correction) -> None:
    """Its target will be given to programs as it stands."""
    source, target = correction.source, correction.target
    for name, text in (("source", source), ("target", target)):
        if not text or _NO_TEXT.search(text) or len(text.encode()) > MAX_ROW_BYTES:
            raise Refused(400, f"{name} is empty, too long, or has a control character", "send a text")
    if split_prefix(source)[0]:
        raise Refused(400, "source begins with a language's prefix", "send the language as target_lang")
    try:
        message = Message(source, Picker([source]).syntax_of(source), correction.languages)
    except Malformed:
        raise Refused(400, "source has a plural or another choice that is malformed", "mend it") from None
    if message.adopted(target) is None or tags_of(source) != tags_of(target):
        raise Refused(400, "target does not have the source's placeholders, tags and syntax", "mend it")
