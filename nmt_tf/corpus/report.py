"""What the audit found, for people and for programs."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from nmt_tf.corpus.audit import Audit
from nmt_tf.corpus.reading import Reason, count_reasons
from nmt_tf.files import atomic

DROPPED_FILE, REPORT_FILE = "dropped.jsonl", "audit.txt"
_SLIPS_LISTED = 20


def report(audits: Sequence[Audit]) -> str:
    return "\n".join(line for audit in audits for line in _lines(audit))


def write_report(audits: Sequence[Audit], folder: Path) -> None:
    write_json_lines(folder / DROPPED_FILE, (record for audit in audits for record in audit.dropped()))
    with atomic(folder / REPORT_FILE) as scratch:
        scratch.write_text(report(audits) + "\n", encoding="utf-8")


def write_json_lines(path: Path, records: Iterable[dict[str, Any]]) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _lines(audit: Audit) -> Iterator[str]:
    counts = count_reasons(audit.reasons)
    counts.pop(Reason.NO_TEXT, None)
    yield f"Audit of {audit.reading.name}:"
    yield f"{sum(counts.values()):11,} {'pairs' if audit.reading.is_parallel else 'lines'} read"
    yield from (f"{count:11,} dropped: {reason.text}" for reason, count in counts.items() if reason.is_dropped)
    if Reason.HELD_OUT in counts:
        yield f"{counts[Reason.HELD_OUT]:11,} held out for validation"
    yield f"{counts.get(Reason.NONE, 0):11,} to train on"
    for reason, count in count_reasons(audit.tolerated[audit.is_kept]).items():
        if reason:
            yield f"{count:11,} of them kept by --noclean: {reason.text}"
    if audit.reading.is_parallel:
        yield from _alignment(audit)


def _alignment(audit: Audit) -> Iterator[str]:
    slips = audit.describe_slips()
    if audit.slips is None:
        yield "  Alignment: not checked, as the lengths of these sentences cannot tell."
    elif not slips:
        yield "  Alignment: in step throughout."
    yield from (f"  Alignment: {slip}." for slip in slips[:_SLIPS_LISTED])
    if slips[_SLIPS_LISTED:]:
        yield f"  Alignment: {len(slips) - _SLIPS_LISTED:,} more such places."
