"""Output that is written a batch of lines at a time, and that outlives a kill.

It grows in a hidden folder beside its file, with a record of how far it has come. The file appears when it is whole.
"""

import collections
import contextlib
import fcntl
import hashlib
import io
import logging
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from nmt_tf.errors import UserError
from nmt_tf.files import read_json, user_path, write_json
from nmt_tf.formats.streams import file_state, is_stream, output_stream, require_folder_for, require_writable

_log = logging.getLogger(__name__)
_SMALLEST_INPUT = 50_000  # bytes; less is soon done again
_RECORD_EVERY = 1.0  # seconds


class Journal:
    def __init__(self, stream: BinaryIO | io.BufferedIOBase, lines: int = 0, notes: list[Any] | None = None) -> None:
        self._stream, self.lines, self.notes = stream, lines, notes or []
        self.counts = collections.Counter[str]()  # which a resumed job also still knows

    def add(self, lines: list[str], notes: list[Any]) -> None:
        """`notes` are anything that JSON can hold, and that a resumed job must still know."""
        self._stream.write("".join(f"{line}\n" for line in lines).encode())
        self._stream.flush()
        self.lines += len(lines)
        self.notes += notes

    def first_lines(self, count: int) -> list[str]:
        """Of those that an earlier process wrote."""
        return []

    def start_anew(self) -> None:
        _log.warning("The unfinished translation had another input, model or flag, so this one starts anew.")
        self.lines, self.notes, self.counts = 0, [], collections.Counter()


class _KeptJournal(Journal):
    def __init__(self, stream: BinaryIO, record: Path, job: str) -> None:
        stored = read_json(record) if record.is_file() else {}
        super().__init__(stream, stored.get("lines", 0), stored.get("notes"))
        self.counts.update(stored.get("counts", {}))
        self._record, self._job, self._recorded = record, job, -_RECORD_EVERY
        if stored and (stored["job"] != job or stored["bytes"] > os.fstat(stream.fileno()).st_size):
            self.start_anew()
        else:
            stream.truncate(stored.get("bytes", 0))

    def first_lines(self, count: int) -> list[str]:
        self._stream.seek(0)
        return [self._stream.readline().decode()[:-1] for _ in range(min(count, self.lines))]

    def start_anew(self) -> None:
        super().start_anew()
        self._record.unlink()
        self._stream.truncate(0)

    def add(self, lines: list[str], notes: list[Any]) -> None:
        super().add(lines, notes)
        if time.monotonic() - self._recorded >= _RECORD_EVERY:
            os.fsync(self._stream.fileno())
            size = os.fstat(self._stream.fileno()).st_size
            write_json(
                self._record,
                {"job": self._job, "lines": self.lines, "bytes": size, "notes": self.notes, "counts": self.counts},
            )
            self._recorded = time.monotonic()


@contextlib.contextmanager
def journal(input_name: str, output_name: str, method: object) -> Iterator[Journal]:
    """It goes on from an earlier one only if the input and the `repr` of `method` are the same.

    Pipes and small files are written as by `output_stream`.
    """
    source, output = user_path(input_name), user_path(output_name)
    state = None if is_stream(output_name) else file_state(output)

    def refuse_to_replace_an_edit() -> None:
        if not is_stream(output_name) and file_state(output) != state:
            raise UserError(f"{output}: was saved during the translation, and stays", "give another --output")

    has_files = not any(name in ("", "-") or name.startswith(("/dev/", "/proc/")) for name in (input_name, output_name))
    is_large = has_files and source.is_file() and source.stat().st_size >= _SMALLEST_INPUT
    if not is_large or (output.exists() and not output.is_file()):
        with output_stream(output_name) as stream:
            yield Journal(stream)
            refuse_to_replace_an_edit()
        return
    require_folder_for(output_name)
    require_writable(output)
    with source.open("rb") as stream:
        job = hashlib.sha256(hashlib.file_digest(stream, "sha256").digest() + repr(method).encode()).hexdigest()
    folder = output.resolve().with_name(f".{output.resolve().name[:100]}.partial")
    folder.mkdir(exist_ok=True)
    with (folder / "lines").open("a+b") as lines:
        try:
            fcntl.flock(lines, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another process is writing {output}", "wait for it, or change --output") from None
        except OSError:  # a file system without locks
            pass
        try:
            yield _KeptJournal(lines, folder / "record.json", job)
        except BaseException:
            if not (folder / "record.json").exists():
                shutil.rmtree(folder)
            raise
        lines.seek(0)
        with output_stream(output_name) as whole:
            shutil.copyfileobj(lines, whole)
            refuse_to_replace_an_edit()
        shutil.rmtree(folder)
