"""What the audit found, for people and for programs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from nmt_tf.corpus.audit import Audit
from nmt_tf.corpus.reading import count_reasons
from nmt_tf.files import atomic
from nmt_tf.formats.entries import Reason
from nmt_tf.formats.json_lines import write_records

_MOST_SHOWN = 3
_MOST_TABLES = 10
DROPPED_FILE, REPORT_FILE = "dropped.jsonl", "audit.txt"


def report(audits: Sequence[Audit]) -> str:
    """For each corpus; or for all together, if they would not fit on a screen."""
    groups = [[audit] for audit in audits] if len(audits) <= _MOST_SHOWN else [audits]
    return "\n".join(line for group in groups for line in _lines(group))


def write_report(audits: Sequence[Audit], folder: Path) -> None:
    with atomic(folder / DROPPED_FILE) as scratch:
        write_records(scratch, (record for audit in audits for record in audit.dropped()))
    with atomic(folder / REPORT_FILE) as scratch:
        scratch.write_text(report(audits) + "\n", encoding="utf-8")


def _lines(audits: Sequence[Audit]) -> Iterator[str]:
    counts = count_reasons(np.concatenate([audit.reasons for audit in audits]))
    counts.pop(Reason.NO_TEXT, None)
    files = sum(len(audit.reading.files) or 1 for audit in audits)
    yield (
        f"Audit of {f'{audits[0].reading.name}, ' * (len(audits) == 1)}{files:,} files:"
        if files > 1
        else f"Audit of {audits[0].reading.name}:"
    )
    yield f"{sum(counts.values()):11,} {audits[0].UNIT} read"
    yield from (f"{count:11,} dropped: {reason.text}" for reason, count in counts.items() if reason.is_dropped)
    if Reason.HELD_OUT in counts:
        yield f"{counts[Reason.HELD_OUT]:11,} held out for validation"
    yield f"{counts.get(Reason.NONE, 0):11,} to train on"
    for reason, count in count_reasons(np.concatenate([audit.tolerated[audit.is_kept] for audit in audits])).items():
        if reason:
            yield f"{count:11,} of them kept by --noclean: {reason.text}"
    if disagreeing := sum(audit.spans_disagree for audit in audits):
        yield f"{disagreeing:11,} of them have a tag or placeholder on one side only, which the model does not see"
    tables = [told for audit in audits for told in audit.reading.columns]
    for name, description in tables[:_MOST_TABLES]:
        yield f"  Columns{f' of {name}' * (files > 1)}: {description}."
    if len(tables) > _MOST_TABLES:
        yield f"  Columns of {len(tables) - _MOST_TABLES:,} more tables are not shown."
    if len(audits) == 1:
        yield from (f"  Alignment: {line}." for line in audits[0].describe_alignment())
    else:
        yield from (
            f"  Alignment of {audit.reading.name}: {audit.describe_slips()[0]}." for audit in audits if audit.slips
        )
