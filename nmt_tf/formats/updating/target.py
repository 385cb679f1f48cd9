"""The file that an update replaces, with its record. The two change together, or not at all.

Both are first written under hidden names. Renaming the file is the moment at which the update has happened, so after a
kill, a staged record counts only if the staged file is gone.
"""

import contextlib
import fcntl
import gzip
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from nmt_tf.errors import UserError
from nmt_tf.files import atomic, user_path
from nmt_tf.formats.streams import is_stream, output_stream, require_writable
from nmt_tf.formats.updating.record import Author, Record, digest, parse_record, record_path

_CONFLICT_MARKER = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?(?:<{7}|>{7}) [^\r\n]*")


class Target:
    """`path` is None for standard output and the like. `existing` is the file, if there is one to update."""

    def __init__(self, name: str, source: Path, overwrites: bool = False) -> None:
        self._name, self.path = name, None if is_stream(name) else user_path(name).resolve()
        self.is_in_place = self.path == source.resolve()
        self.existing: Path | None = None
        self.record_path = record_path(self.path) if self.path and not self.is_in_place else None
        self.record = self._stored = Record()
        if not self.path:
            return
        self._staged, self._staged_record = (
            self.path.with_name(f"{record_path(self.path).name}-{own}") for own in ("new", "record")
        )
        with _locked(self.path.parent):
            self._read = content, stored = self._state(self.path)
        if content and content.strip() and not (self.is_in_place or overwrites):
            self.existing = self.path
        if stored and self.record_path:
            try:
                self.record = self._stored = parse_record(self.record_path, stored)
            except UserError:
                if not overwrites or b'"displaced"' in stored:
                    raise
        if not self.existing:
            self.record = Record(displaced=self.record.displaced)

    def refuse_conflicts(self, source: Path) -> None:
        """Git's markers would pass for a person's text. A page about Git may show some, as its source does or did."""
        content = self._read[0] if self.existing else None
        if not content or b"\0" in content or not (markers := list(_CONFLICT_MARKER.finditer(content))):
            return
        written = {unit.body for unit in self.record.units if unit.by == Author.MODEL}
        strange = [own for own in markers if digest(own[0].decode(errors="replace")) not in written]
        if strange and len(markers) > len(_CONFLICT_MARKER.findall(source.read_bytes())):
            line = content.count(b"\n", 0, strange[0].start()) + 1
            raise UserError(f"{self._name}, line {line}: a merge left a conflict marker", "resolve the conflict")

    @property
    def is_unchanged(self) -> bool:
        """Since it was read."""
        return not self.path or self._state(self.path) == self._read

    def _state(self, path: Path) -> tuple[bytes | None, bytes | None]:
        is_half_done = self._staged_record.exists() and not self._staged.exists()
        return _content(path), _content(self._staged_record if is_half_done else record_path(path))

    def settle(self) -> None:
        """Finish, or else undo, what a killed run left."""
        if self.path and (self._staged.exists() or self._staged_record.exists()):
            with _locked(self.path.parent):
                self._settle(self.path)

    def _settle(self, path: Path) -> None:
        if self._staged_record.exists() and not self._staged.exists():
            self._staged_record.replace(record_path(path))
        self._staged_record.unlink(missing_ok=True)
        self._staged.unlink(missing_ok=True)

    def replace(self, content: bytes, record: Record | None = None, copy: Path | None = None) -> bool:
        """False, with nothing changed, if someone has saved the file since it was read. `copy` gets what it held."""
        if not (path := self.path):
            with output_stream(self._name) as stream:
                stream.write(content)
            return True
        old, old_record = self._read
        content = gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content
        stored = record.after(self._stored).to_bytes() if record and self.record_path else old_record
        with _locked(path.parent):
            self._settle(path)
            if content == old:
                if (is_done := self.is_unchanged) and stored and stored != old_record:
                    _write(record_path(path), stored)
                return is_done
            require_writable(path)
            try:
                _write(self._staged, content, path)
                if stored and stored != old_record:
                    _write(self._staged_record, stored, path)
                if copy and old:
                    _write(copy, old, path)
                if is_done := self.is_unchanged:
                    self._staged.replace(path)
            finally:
                self._settle(path)
        return is_done

    def place_for_copy(self) -> Path:
        """A hidden name, which no other version of the file has."""
        assert self.path
        mark = hashlib.sha256(self._read[0] or b"").hexdigest()[:8]
        return self.path.with_name(f".{self.path.stem}.{mark}{self.path.suffix}")


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _write(path: Path, content: bytes, like: Path | None = None) -> None:
    """It gets the permissions of `like`, as a record shows the text of a file that may be private."""
    like = like or path
    with atomic(path) as scratch, scratch.open("wb") as stream:
        if like.exists():
            shutil.copymode(like, scratch)
        stream.write(content)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Against other runs. The folder itself is locked, so that no lock file is left among the translations."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # a folder that is yet to be made, or a file system without locks
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
