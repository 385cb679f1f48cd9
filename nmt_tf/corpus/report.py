"""What the audit found, for people and for programs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from nmt_tf.corpus.audit import Audit
from nmt_tf.corpus.reading import count_reasons
from nmt_tf.files import atomic
from nmt_tf.formats.entries import Reason
from nmt_tf.formats.json_lines import write_records

DROPPED_FILE, REPORT_FILE = "dropped.jsonl", "audit.txt"


def report(audits: Sequence[Audit]) -> str:
    return "\n".join(line for audit in audits for line in _lines(audit))


def write_report(audits: Sequence[Audit], folder: Path) -> None:
    with atomic(folder / DROPPED_FILE) as scratch:
        write_records(scratch, (record for audit in audits for record in audit.dropped()))
    with atomic(folder / REPORT_FILE) as scratch:
        scratch.write_text(report(audits) + "\n", encoding="utf-8")


def _lines(audit: Audit) -> Iterator[str]:
    counts = count_reasons(audit.reasons)
    counts.pop(Reason.NO_TEXT, None)
    yield f"Audit of {audit.reading.name}:"
    yield f"{sum(counts.values()):11,} {audit.UNIT} read"
    yield from (f"{count:11,} dropped: {reason.text}" for reason, count in counts.items() if reason.is_dropped)
    if Reason.HELD_OUT in counts:
        yield f"{counts[Reason.HELD_OUT]:11,} held out for validation"
    yield f"{counts.get(Reason.NONE, 0):11,} to train on"
    for reason, count in count_reasons(audit.tolerated[audit.is_kept]).items():
        if reason:
            yield f"{count:11,} of them kept by --noclean: {reason.text}"
    yield from (f"  Alignment: {line}." for line in audit.describe_alignment())
