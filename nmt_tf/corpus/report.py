"""What the audit found, for people and for programs."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from nmt_tf.corpus.reading import list_dropped
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Reason

_MOST_SHOWN = 3
_MOST_TABLES = 10
_SLIPS_LISTED = 20
DROPPED_FILE, REPORT_FILE = "dropped.jsonl", "audit.txt"


@dataclasses.dataclass
class Findings:
    """About one corpus, in one direction."""

    name: str
    unit: str  # "pairs" or "lines"
    files: list[str]
    counts: Mapping[Reason, int] = dataclasses.field(default_factory=dict)
    tolerated: Mapping[Reason, int] = dataclasses.field(default_factory=dict)  # in the pairs that --noclean keeps
    columns: Sequence[Sequence[str]] = ()  # for each table among the files: its name, and which columns were taken
    slips: list[str] = dataclasses.field(default_factory=list)
    unaligned: int = 0  # pairs whose alignment could not be checked
    # Training finds these, among the pairs of its sample:
    spans_disagree: int = 0  # that have a span on one side only
    unsampled: int = 0

    @property
    def kept(self) -> int:
        return self.counts.get(Reason.NONE, 0)

    def as_json(self) -> dict[str, Any]:
        by_name = {
            field: {reason.name: count for reason, count in getattr(self, field).items()}
            for field in ("counts", "tolerated")
        }
        return vars(self) | by_name

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Findings":
        by_reason: dict[str, Any] = {
            field: {Reason[name]: count for name, count in content[field].items()} for field in ("counts", "tolerated")
        }
        return cls(**content | by_reason)


class RefusedCorpus(UserError):
    """The audit refuses the corpus. Such a corpus needs its `report` most."""

    def __init__(self, error: UserError, report: str = "") -> None:
        super().__init__(error.cause, error.remedy)
        self.report, self._error = report, error

    def __reduce__(self) -> tuple[type["RefusedCorpus"], tuple[UserError, str]]:
        return RefusedCorpus, (self._error, self.report)


def require_pairs(findings: Sequence[Findings], needs_all: bool, max_length: int) -> None:
    """Refuse corpora that have nothing to train on, or if it `needs_all`, that include one such."""
    empty = [each for each in findings if not each.kept]
    if empty and (needs_all or len(empty) == len(findings)):
        counts, remedy = empty[0].counts, "give other data, or --noclean to keep more"
        if counts.get(Reason.WRONG_LANGUAGE):
            remedy = "check that its sides are not swapped, and that --source_lang and --target_lang are right"
        if counts.get(Reason.OVER_MAX_LENGTH):
            remedy = f"raise --max_length={max_length}, or split the text"
        raise UserError(f"{empty[0].name}: no pair is left to train on ({list_dropped(counts)})", remedy)


def report(findings: Sequence[Findings], is_multilingual: bool = False) -> str:
    """For each corpus; or for all together, if they would not fit on a screen."""
    groups = [[each] for each in findings] if len(findings) <= _MOST_SHOWN else [findings]
    lines = [line for group in groups for line in _lines(group)]
    if is_multilingual and len(findings) > _MOST_SHOWN:
        lines += (f"{each.kept:11,} to train on from {each.name}" for each in findings)
    return "\n".join(lines)


def _total(counts: Iterable[Mapping[Reason, int]]) -> dict[Reason, int]:
    return dict(sorted(sum(map(collections.Counter, counts), collections.Counter[Reason]()).items()))


def _lines(findings: Sequence[Findings]) -> Iterator[str]:
    counts, first = _total(each.counts for each in findings), findings[0]
    counts.pop(Reason.NO_TEXT, None)
    files = sum(len(each.files) for each in findings)
    if files <= 1:
        yield f"Audit of {first.name}:"
    elif len(findings) == 1:
        yield f"Audit of {first.name}, {files:,} files:"
    else:
        yield f"Audit of {files:,} files:"
    yield f"{sum(counts.values()):11,} {first.unit} read"
    yield from (f"{count:11,} dropped: {reason.text}" for reason, count in counts.items() if reason.is_dropped)
    if Reason.HELD_OUT in counts:
        yield f"{counts[Reason.HELD_OUT]:11,} held out for validation"
    yield f"{counts.get(Reason.NONE, 0):11,} to train on"
    for reason, count in _total(each.tolerated for each in findings).items():
        yield f"{count:11,} of them kept by --noclean: {reason.text}"
    if disagreeing := sum(each.spans_disagree for each in findings):
        yield f"{disagreeing:11,} of them have a tag or placeholder on one side only, which the model does not see"
    if unsampled := sum(each.unsampled for each in findings):
        yield f"{unsampled:11,} of them are checked for length and spans only as training reads them"
    tables = [told for each in findings for told in each.columns]
    for name, description in tables[:_MOST_TABLES]:
        yield f"  Columns of {name}: {description}." if files > 1 else f"  Columns: {description}."
    if len(tables) > _MOST_TABLES:
        yield f"  Columns of {len(tables) - _MOST_TABLES:,} more tables are not shown."
    if len(findings) > 1:
        yield from (f"  Alignment of {each.name}: {each.slips[0]}." for each in findings if each.slips)
    elif first.unit == "pairs":
        yield from (f"  Alignment: {line}." for line in _alignment(first))


def _alignment(findings: Findings) -> list[str]:
    why = "as the lengths of these sentences cannot tell"
    if findings.unaligned == sum(findings.counts.values()):
        return [f"not checked, {why}"]
    lines = findings.slips[:_SLIPS_LISTED]
    if len(findings.slips) > _SLIPS_LISTED:
        lines.append(f"{len(findings.slips) - _SLIPS_LISTED:,} more such places")
    if findings.unaligned:
        lines.append(f"not checked for {findings.unaligned:,} pairs, {why}")
    return lines or ["in step throughout"]
