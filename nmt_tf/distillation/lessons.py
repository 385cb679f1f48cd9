"""The teacher's translations of the text. They are kept in the student's run folder, a part at a time."""

import dataclasses
import hashlib
import logging
import math
import random
import shutil
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from nmt_tf.config.distillation import DistillationOptions
from nmt_tf.config.options import stored_options
from nmt_tf.config.run import OPTION_GROUPS, RunConfig
from nmt_tf.corpus.reading import as_one_line
from nmt_tf.distillation.cutting_down import DISTILLATION_DEFAULTS, own_pairs
from nmt_tf.distillation.splicing import spliced_lines
from nmt_tf.distillation.teacher import Teacher
from nmt_tf.errors import UserError, writing_to
from nmt_tf.files import atomic, read_json, user_path, write_json
from nmt_tf.formats import format_of, read_entries, write_pairs
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.formats.folders import files_in, names_several, visible_files
from nmt_tf.formats.kinds import ending, foreign_kind
from nmt_tf.formats.lines import are_mostly_tabbed, read_lines
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.folder import RunFolder
from nmt_tf.translation.rewording import Rewording

_log = logging.getLogger(__name__)
_LEAST_PART, _MOST_PART = 32, 1024  # lines
_PART_SHARE = 0.25  # of the lines that are done, so that a slow teacher overruns its time by little
_REPORT_EVERY = 30  # seconds
_TEACHERS_SHARE = 0.5  # the most of --max_minutes that goes to translating
_SHARE_IF_CUT_DOWN = 0.3  # less, or such a slow student could not read all the translations even once
_SPLICES_SHARE = 0.25  # once this much of --max_minutes has gone, no more spliced lines are begun
_CLOSING_SHARE, _CLOSING_MINUTES = 0.2, 3  # the lesser is kept for starting, the export and the comparison
_LEAST_MINUTES = 0.01


def read_sources(names: Sequence[str], options: ReadOptions) -> Iterator[str]:
    """`names` are those of --text."""
    for path in (path for name in names for path in _files(name, options)):
        if format_of(path.name) or foreign_kind(path.name):
            yield from (entry.source for entry in read_entries(path, options))
            continue
        lines = read_lines(path)
        if are_mostly_tabbed(lines):
            raise UserError(f"{path}: most lines hold a TAB", "name it .tsv to use its source column")
        yield from lines


def _files(name: str, options: ReadOptions) -> list[Path]:
    """A folder gives its files of pairs, or if it has none, its .txt files. A glob gives whatever it matches."""
    if not names_several(name):
        return [user_path(name)]
    found = visible_files(user_path(name)) if user_path(name).is_dir() else []
    plain = [path for path in found if ending(path.name) == ".txt"]
    if plain and not any(format_of(path.name) for path in found):
        return plain
    if plain:
        _log.warning(f"{name} has files of pairs, so its .txt files are not read. To add them, give a glob.")
    return files_in(name, options.languages)


def in_teaching_order(sources: Iterable[str]) -> list[str]:
    """Each once, and shuffled, so that a teacher which runs out of time has translated a fair sample."""
    distinct = sorted(set(map(as_one_line, sources)) - {""})
    random.Random(0).shuffle(distinct)
    return distinct


@dataclasses.dataclass
class Lessons:
    """Its fields but the first are stored, so that the same command goes on where it stopped."""

    run: RunFolder
    flags: dict[str, Any] = dataclasses.field(default_factory=dict)  # of all commands so far, with absolute paths
    terms: dict[str, str] = dataclasses.field(default_factory=dict)  # of --glossary
    checksums: dict[str, str] = dataclasses.field(default_factory=dict)  # of the teacher and the text
    all_lines: int = 0  # of the text
    lines: int = 0  # that have been translated: those of the text, and then spliced ones
    seconds: float = 0.0  # that this took
    is_cut_down: bool = False  # the student is the teacher itself, with fewer layers

    @classmethod
    def of(cls, run: RunFolder) -> "Lessons":
        if run.distillation_file.is_file():
            stored = read_json(run.distillation_file)
            stored["flags"] = stored_options(stored["flags"], (DistillationOptions, *OPTION_GROUPS))
            return cls(run, **stored)
        if run.is_started() or run.distillation_dir.exists():
            raise UserError(f"{run.path} is not a student's folder", "choose a new --run_dir")
        return cls(run)

    @property
    def is_whole(self) -> bool:
        """Whether the teacher has done its part."""
        return self.run.distilled_file("train").is_file()

    def options(self) -> DistillationOptions:
        return DistillationOptions.pick((DISTILLATION_DEFAULTS if self.is_cut_down else {}) | self.flags)

    def save(self) -> None:
        write_json(self.run.distillation_file, {name: value for name, value in vars(self).items() if name != "run"})

    def require_same(self, what: str, checksum: str) -> None:
        if self.lines and self.checksums[what] != checksum:
            raise UserError(
                f"the {what} differs from what {self.run.path} was started with",
                "give the same one, or choose a new --run_dir",
            )
        self.checksums[what] = checksum

    def translate(
        self,
        teacher: Teacher,
        text: Sequence[str],
        scored: Collection[str],
        options: DistillationOptions,
        student: RunConfig,
    ) -> None:
        """Go on until `text` and its splices are translated or the time is up, but for one part at least.

        The student will be scored on the sources in `scored`, so no splice may hold a piece of them.
        """
        self.require_same("text", hashlib.sha256(repr(text).encode()).hexdigest())
        if self.is_whole:
            return
        self.all_lines, parts = len(text), self.run.distillation_dir / "parts"
        self.save()
        parts.mkdir(parents=True, exist_ok=True)
        sources = [*text, *spliced_lines(text, options.splices, scored, student.search.protect)]
        spliced = f", and up to {len(sources) - len(text):,} spliced from them" if len(sources) > len(text) else ""
        done = f" {self.lines:,} are done." if self.lines else ""
        _log.info(f"The teacher translates {len(text):,} lines{spliced}.{done}")
        _log.info("Its translations are saved as they come. If you stop it, run the same command to go on.")
        began, reported = time.monotonic() - self.seconds, time.monotonic()
        start_tensorflow(student.training.cpu_stripes)  # with the settings for the training that follows
        litert_dir = parts / "teacher" if self.is_cut_down and options.litert else None
        translator = teacher.translator(options.teacher_beam_size, litert_dir)
        with writing_to(self.run.path):
            while self.lines < len(sources) and self._has_time():
                size = min(_MOST_PART, max(_LEAST_PART, int(_PART_SHARE * self.lines)))
                part = sources[self.lines : self.lines + size]
                # The student will be asked for the branches of an ICU message, and never for the whole message.
                texts = [text for line in part for text in Rewording(line, student.data.direction).texts]
                pairs = zip(texts, translator.translations(texts), strict=True)
                write_pairs(parts / f"{self.lines:010d}.jsonl", list(pairs), ("", ""))
                self.lines, self.seconds = self.lines + len(part), time.monotonic() - began
                self.save()
                if time.monotonic() - reported > _REPORT_EVERY:
                    _log.info(f"{self.lines:,} of {len(sources):,} lines, {self.lines / self.seconds:,.0f} a second.")
                    reported = time.monotonic()
            if self.is_cut_down and (own := own_pairs(teacher, self.lines)):
                write_pairs(parts / f"{self.lines:010d}.jsonl", own, ("", ""))
            with atomic(self.run.distilled_file("train")) as scratch, scratch.open("wb") as whole:
                whole.writelines(path.read_bytes() for path in sorted(parts.glob("[0-9]*.jsonl")))
        shutil.rmtree(parts)
        if len(text) <= self.lines < len(sources):
            _log.info(f"The teacher had time for the whole text, and for {self.lines - len(text):,} spliced lines.")

    def _has_time(self) -> bool:
        share = _SHARE_IF_CUT_DOWN if self.is_cut_down else _TEACHERS_SHARE
        share = share if self.lines < self.all_lines else _SPLICES_SHARE
        return not self.lines or self.seconds < (60 * share * self.flags.get("max_minutes", 0) or math.inf)

    def time_left(self) -> dict[str, float]:
        """The student's own --max_minutes, if that flag was given."""
        if self.lines < self.all_lines:
            _log.warning(
                f"The teacher had time for only {self.lines:,} of {self.all_lines:,} lines. "
                "For more, start a new --run_dir with a higher --max_minutes."
            )
        if not (minutes := self.flags.get("max_minutes")):
            return {}
        closing = min(_CLOSING_MINUTES, _CLOSING_SHARE * minutes)
        left = max(_LEAST_MINUTES, round(minutes - closing - self.seconds / 60, 2))
        if left == _LEAST_MINUTES:
            _log.warning("The teacher left no time for training. Run the command again with a higher --max_minutes.")
        _log.info(f"Of --max_minutes={minutes:g}, training gets {left:g}.")
        return {"max_minutes": left}
