"""The teacher's translations of the text. They are kept in the student's run folder, a part at a time."""

import dataclasses
import hashlib
import logging
import random
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nmt_tf.config.data import file_list
from nmt_tf.corpus.reading import as_one_line
from nmt_tf.distillation.teacher import Teacher
from nmt_tf.errors import UserError
from nmt_tf.files import atomic, read_json, user_path, write_json
from nmt_tf.formats import read_text_entries, write_pairs
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.formats.folders import files_in, names_several
from nmt_tf.runs.folder import RunFolder

_log = logging.getLogger(__name__)
_PART = 1024  # lines
_REPORT_EVERY = 30  # seconds


def read_sources(names: str, options: ReadOptions) -> Iterator[str]:
    """`names` is the value of --text."""
    for name in file_list(names):
        for path in files_in(name, options.languages) if names_several(name) else [user_path(name)]:
            entries = list(read_text_entries(path, options))
            has_pairs = any(entry.source for entry in entries)  # plain text is read as targets
            yield from (entry.source if has_pairs else entry.target for entry in entries)


def in_teaching_order(sources: Iterable[str]) -> list[str]:
    """Each once, and shuffled, so that a teacher which runs out of time has translated a fair sample."""
    distinct = sorted(set(map(as_one_line, sources)) - {""})
    random.Random(0).shuffle(distinct)
    return distinct


@dataclasses.dataclass
class Lessons:
    """Its fields but the first are stored, so that the same command goes on where it stopped."""

    run: RunFolder
    teacher: str = ""  # the flags of the latest command, with absolute paths
    text: str = ""
    shortlist: int | None = None
    max_minutes: float = 0.0
    checksum: str = ""  # of the teacher and the text
    lines: int = 0  # that have been translated
    seconds: float = 0.0  # that this took
    teacher_credit: str = ""

    @classmethod
    def of(cls, run: RunFolder) -> "Lessons":
        if run.distillation_file.is_file():
            return cls(run, **read_json(run.distillation_file))
        if run.is_started() or run.distillation_dir.exists():
            raise UserError(f"{run.path} is not a student's folder", "choose a new --run_dir")
        return cls(run)

    @property
    def file(self) -> Path:
        """The pairs, once they are whole."""
        return self.run.distillation_dir / "train.jsonl"

    @property
    def is_whole(self) -> bool:
        return self.file.is_file()

    @property
    def _parts_dir(self) -> Path:
        return self.run.distillation_dir / "parts"

    def save(self) -> None:
        write_json(self.run.distillation_file, {name: value for name, value in vars(self).items() if name != "run"})

    def translate(self, teacher: Teacher, sources: Sequence[str], most_seconds: float) -> None:
        """Go on until all `sources` are translated or the time is up, but for one part at least."""
        checksum = hashlib.sha256(repr((teacher.checksum(), sources)).encode()).hexdigest()
        if self.lines and checksum != self.checksum:
            raise UserError(
                f"the teacher or the text differs from what {self.run.path} was started with",
                "give the same ones, or choose a new --run_dir",
            )
        self.checksum, began, reported = checksum, time.monotonic() - self.seconds, time.monotonic()
        self.save()
        self._parts_dir.mkdir(parents=True, exist_ok=True)
        _log.info(f"The teacher translates {len(sources) - self.lines:,} {'more ' * bool(self.lines)}lines.")
        while self.lines < len(sources) and not (self.lines and self.seconds >= most_seconds):
            part = sources[self.lines : self.lines + _PART]
            pairs = zip(part, (row.translation for row in teacher.translator.translate(part)), strict=True)
            write_pairs(self._parts_dir / f"{self.lines:010d}.jsonl", list(pairs), ("", ""))
            self.lines, self.seconds = self.lines + len(part), time.monotonic() - began
            self.save()
            if time.monotonic() - reported > _REPORT_EVERY:
                _log.info(f"{self.lines:,} of {len(sources):,} lines, {self.lines / self.seconds:,.0f} a second.")
                reported = time.monotonic()
        if self.lines < len(sources):
            _log.warning(f"--max_minutes left the teacher time for only {self.lines:,} of {len(sources):,} lines.")
        with atomic(self.file) as scratch, scratch.open("wb") as whole:
            whole.writelines(path.read_bytes() for path in sorted(self._parts_dir.glob("[0-9]*.jsonl")))
        shutil.rmtree(self._parts_dir)
