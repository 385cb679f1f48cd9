"""Translating an uploaded file, and keeping the result until it is fetched."""

import asyncio
import re
import secrets
import tempfile
from pathlib import Path

from nmt_tf.config.translating import FileOptions
from nmt_tf.errors import UserError
from nmt_tf.formats.kinds import ending
from nmt_tf.server.batching import MOST_ROWS
from nmt_tf.server.refusals import Refused
from nmt_tf.translation.files import translate_file
from nmt_tf.translation.reports import FileReport
from nmt_tf.translation.translator import Translator

_MOST_AT_ONCE = 4
_KEPT_SECONDS = 600
_KEPT_BYTES = 200_000_000


class Uploads:
    def __init__(self) -> None:
        self._running = 0
        self._results: dict[str, tuple[str, bytes]] = {}

    async def translate(self, translator: Translator, name: str, content: bytes) -> tuple[str, FileReport]:
        """Gives the token of the result."""
        if self._running >= _MOST_AT_ONCE or sum(len(kept) for _, kept in self._results.values()) > _KEPT_BYTES:
            raise Refused(429, "too many files are being translated", "try again soon")
        name = re.split(r"[/\\]", name)[-1].encode(errors="replace").decode() or "file"
        if name.lower().endswith(".gz"):  # which would get past the limit on a request's size
            raise Refused(400, f"{name} is packed", "unpack it")
        self._running += 1
        try:
            translated, report = await asyncio.to_thread(_translated, translator, name, content)
        finally:
            self._running -= 1
        self._results[token := secrets.token_urlsafe(24)] = name, translated
        asyncio.get_running_loop().call_later(_KEPT_SECONDS, self._results.pop, token)
        return token, report

    def result(self, token: str) -> tuple[str, bytes]:
        """Its name and its content."""
        if token not in self._results:
            raise Refused(
                404, f"no such file; a translation is kept for {_KEPT_SECONDS // 60} minutes", "send it again"
            )
        return self._results[token]


def _translated(translator: Translator, name: str, content: bytes) -> tuple[bytes, FileReport]:
    """Of the client's name for the file, only a plain ending reaches the disk."""
    own_ending = ending(name) if re.fullmatch(r"\.[a-z0-9]{1,20}", ending(name)) else ""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"file{own_ending}")).write_bytes(content)
        try:
            # In place, a refused line keeps its text; but Android's file would keep what no translation may hold.
            output = path.with_stem("new") if own_ending == ".xml" else path
            report = translate_file(translator, FileOptions(str(path), str(output), batch_size=MOST_ROWS))
        except UserError as error:
            raise Refused(400, error.cause.replace(str(path), name), error.remedy) from None
        return output.read_bytes(), report
