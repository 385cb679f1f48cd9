"""What translating a file or a folder did: its counts, and what became of each string."""

import collections
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from nmt_tf.formats.streams import output_stream
from nmt_tf.formats.updating.base import Outcome
from nmt_tf.translation.model import Row

COUNTS = ("kept", "exact", "near", "new", "flagged", "refused", "obsolete")
_FORMAT_VERSION = 1
_LEAST_MATCH = 0.005


class Refusal(NamedTuple):
    line: int  # 0 if a whole file was refused
    error: str
    file: str = ""  # if the input is a folder, or there are several outputs


class FileReport(NamedTuple):
    """What `translate_file` did, or with `dry_run`, what it would do."""

    texts: int  # lines, passages, strings or empty targets that needed a translation
    refused: list[Refusal]  # those that were not translated
    is_filled: bool  # whether it was an XLIFF or PO file, whose new targets are marked for review
    counts: Mapping[str, int] = dict.fromkeys(COUNTS, 0)  # a flagged string is also counted by its status
    strings: Sequence[Outcome] = ()  # of plain lines, all only with `report`
    pending: Sequence[str] = ()  # with `dry_run`, the outputs that are not up to date


def is_flagged(outcome: Outcome) -> bool:
    return bool(outcome.note) and outcome.status != "refused"


def counted(outcomes: Iterable[Outcome]) -> collections.Counter[str]:
    return collections.Counter(name for own in outcomes for name in (own.status, *["flagged"] * is_flagged(own)))


def all_counts(counts: Mapping[str, int]) -> dict[str, int]:
    return {name: counts.get(name, 0) for name in COUNTS}


def outcome_of(row: Row, line: int, source: str, translation: str) -> Outcome:
    """An export of an earlier release has no `match` or `warnings`."""
    if row["error"]:
        return Outcome("refused", line, source, "", row["error"])
    match = row.get("match", 0)
    status = "exact" if match >= 1 else "near" if match >= _LEAST_MATCH else "new"
    return Outcome(status, line, source, translation, row.get("warnings", ""))


def note_of(row: Row) -> str:
    """For the reviewer, in a file that has a place for notes."""
    notes = []
    if (match := row.get("match", 0)) >= _LEAST_MATCH:
        notes.append(f"memory match {match:.0%}")
    if warnings := row.get("warnings"):
        notes.append(f"check: {warnings}")
    return "; ".join(notes)


def refused_file(name: str, error: str) -> FileReport:
    outcome = Outcome("refused", 0, "", "", error, name)
    return FileReport(0, [Refusal(0, error, name)], False, all_counts(counted([outcome])), [outcome])


def combined(reports: Sequence[FileReport]) -> FileReport:
    refused = [own._replace(file=own.file or report.strings[0].file) for report in reports for own in report.refused]
    return FileReport(
        sum(report.texts for report in reports),
        refused,
        any(report.is_filled for report in reports),
        {name: sum(report.counts[name] for report in reports) for name in COUNTS},
        [outcome for report in reports for outcome in report.strings],
        [name for report in reports for name in report.pending],
    )


def write_report(name: str, report: FileReport) -> None:
    strings = [outcome._asdict() | {"flagged": is_flagged(outcome)} for outcome in report.strings]
    content = {
        "format_version": _FORMAT_VERSION,
        "counts": report.counts,
        "pending": report.pending,
        "strings": strings,
    }
    with output_stream(name) as stream:
        stream.write(f"{json.dumps(content, ensure_ascii=False, indent=1)}\n".encode(errors="backslashreplace"))
