"""Translating an uploaded file, and keeping the result until it is fetched."""

import asyncio
import concurrent.futures
import contextlib
import re
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from nmt_tf.config.translating import FileOptions
from nmt_tf.errors import UserError
from nmt_tf.formats.kinds import ending
from nmt_tf.server.detection import reader_of, sources_of
from nmt_tf.server.directions import Direction, FileTranslator
from nmt_tf.server.refusals import Refused
from nmt_tf.translation.detecting import detected_in_all, texts_to_detect
from nmt_tf.translation.file_names import translated_name
from nmt_tf.translation.files import translate_file
from nmt_tf.translation.reports import FileReport

_MOST_AT_ONCE = 4
_BATCH_SIZE = 512  # texts, among which those of like length are found for each turn
_KEPT_SECONDS = 600
_KEPT_BYTES = 200_000_000


class Result(NamedTuple):
    name: str
    content: bytes
    report: FileReport


class Uploads:
    def __init__(self) -> None:
        self._running = 0
        self._threads = concurrent.futures.ThreadPoolExecutor(_MOST_AT_ONCE)  # not those that short requests need
        self._kept: dict[str, tuple[str, bytes]] = {}

    async def translate(
        self, name: str, content: bytes, source: str, fitting: Sequence[Direction]
    ) -> tuple[str, Result]:
        """Gives the token of the result too. Without a `source`, the file's language is detected."""
        if self._running >= _MOST_AT_ONCE or sum(len(kept) for _, kept in self._kept.values()) > _KEPT_BYTES:
            raise Refused(429, "too many files are being translated", "try again soon")
        name = re.split(r"[/\\]", name)[-1].encode(errors="replace").decode() or "file"
        if name.lower().endswith(".gz"):  # which would get past the limit on a request's size
            raise Refused(400, f"{name} is packed", "unpack it")
        loop, departure = asyncio.get_running_loop(), concurrent.futures.Future[None]()
        translators = {direction: FileTranslator(*direction, departure) for direction in fitting}
        work = loop.run_in_executor(self._threads, _translated, name, content, translators, not source)
        self._running += 1
        try:
            result = await asyncio.shield(work)
        except asyncio.CancelledError:
            departure.set_result(None)
            with contextlib.suppress(Exception):  # the thread keeps its place until it has noticed
                await work
            raise
        finally:
            self._running -= 1
        self._kept[token := secrets.token_urlsafe(24)] = result.name, result.content
        loop.call_later(_KEPT_SECONDS, self._kept.pop, token)
        return token, result

    def kept(self, token: str) -> tuple[str, bytes]:
        """A result's name and content."""
        if token not in self._kept:
            raise Refused(
                404, f"no such file; a translation is kept for {_KEPT_SECONDS // 60} minutes", "send it again"
            )
        return self._kept[token]


def _translated(name: str, content: bytes, translators: Mapping[Direction, FileTranslator], detects: bool) -> Result:
    """Of the client's name for the file, only a plain ending reaches the disk."""
    own_ending = ending(name) if re.fullmatch(r"\.[a-z0-9]{1,20}", ending(name)) else ""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"file{own_ending}")).write_bytes(content)
        # In place, a refused line keeps its text; but Android's file would keep what no translation may hold.
        output = path.with_stem("new") if own_ending == ".xml" else path
        try:
            direction = _detected(name, path, output, translators) if detects else next(iter(translators))
            options = FileOptions(str(path), str(output), batch_size=_BATCH_SIZE, report="-")  # to list every warning
            report = translate_file(translators[direction], options)
        except UserError as error:
            status = error.status if isinstance(error, Refused) else 400
            raise Refused(status, error.cause.replace(str(path), name), error.remedy) from None
        return Result(translated_name(name, direction.languages), output.read_bytes(), report)


def _detected(name: str, path: Path, output: Path, translators: Mapping[Direction, FileTranslator]) -> Direction:
    """A file that states its languages can be read only for a direction that has them."""
    errors = []
    for translator in translators.values():
        try:
            texts = texts_to_detect(translator, path, output)
        except UserError as error:
            errors.append(error)
            continue
        left = list(translators)[len(errors) :]
        return reader_of(detected_in_all(texts, sources_of(left)), left, name).direction
    raise errors[0]
