"""The files of a folder that are copied, such as pictures. A copy follows its source, unless a person replaced it.

One record in the output folder has a unit for each: its path, its source's digest, and the digest of what stood there.
"""

import hashlib
import shutil
from pathlib import Path

from nmt_tf.files import atomic
from nmt_tf.formats.streams import require_writable
from nmt_tf.formats.updating.base import Outcome
from nmt_tf.formats.updating.record import ENDING, Author, Record, Unit, parse_record
from nmt_tf.translation.reports import FileReport, all_counts, counted

_DIFFERS = "it differs from its source file, which may be newer; edit it, or delete it to have that copied"


class Copies:
    def __init__(self, target: Path, is_dry_run: bool) -> None:
        self._target, self._path, self._is_dry_run = target, target / ENDING, is_dry_run
        stored = parse_record(self._path, self._path.read_bytes()).units if self._path.exists() else ()
        self._stored = {unit.key: unit for unit in stored}
        self._units = dict(self._stored)
        self.count = 0  # of the files that were written

    def update(self, source: Path, output: Path) -> FileReport:
        key = (output.relative_to(self._target).as_posix(),)
        old, wanted, found = self._stored.get(key), _digest(source), _digest(output) if output.exists() else ""
        if found != wanted and (not found or (old and old.source == (found,))):
            if self._is_dry_run:
                return FileReport(0, [], False, pending=[str(output)])
            require_writable(output)
            with atomic(output) as scratch:
                shutil.copy(source, scratch)
            found, self.count = wanted, self.count + 1
        if found == wanted:
            author = Author.MODEL
        elif old and old.source == (wanted,):
            author = old.by if old.wrote == found else Author.PERSON
        else:
            author = Author.UNKNOWN
        self._units[key] = Unit(key, (wanted,), wrote=found, by=author)
        doubt = Outcome("kept", 0, "", "", _DIFFERS, str(source), str(output))
        outcomes = [doubt] if author == Author.UNKNOWN else []
        return FileReport(0, [], False, all_counts(counted(outcomes)), outcomes)

    def save(self) -> None:
        if self._units != self._stored and not self._is_dry_run:
            with atomic(self._path) as scratch:
                scratch.write_bytes(Record([self._units[key] for key in sorted(self._units)]).to_bytes())


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]
