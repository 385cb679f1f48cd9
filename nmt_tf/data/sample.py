"""The part of a corpus that goes through the text policy once, before training. A small corpus is all in it.

The vocabulary and the variants are learned from this sample. The other pairs go through the policy as they are read.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.prepared import Part, shards_as_json
from nmt_tf.corpus.report import DROPPED_FILE, Findings
from nmt_tf.corpus.shards import Shards
from nmt_tf.data.variants import Variants, variants_of
from nmt_tf.errors import UserError
from nmt_tf.files import read_json, write_json
from nmt_tf.formats.entries import Reason
from nmt_tf.formats.pairs.json_lines import write_records
from nmt_tf.text.pairs import SeenPairs
from nmt_tf.text.policy import TextPolicy
from nmt_tf.vocabulary.subwords import Vocabulary

_MANIFEST = "sample.json"


@dataclasses.dataclass(frozen=True)
class Sample:
    """Each list has an entry for each part."""

    folder: Path
    shards: list[Shards]
    chances: list[list[float]]
    findings: list[Findings]  # the audit's, with what only the policy and the vocabulary can tell

    @classmethod
    def load(cls, folder: Path) -> "Sample":
        content = read_json(folder / _MANIFEST)
        shards = [Shards(folder, **each) for each in content["shards"]]
        if not all(each.is_whole() for each in shards):
            raise UserError(f"files in {folder} are missing or have changed", "delete that folder")
        return cls(folder, shards, content["chances"], list(map(Findings.from_json, content["findings"])))


def write_sample(
    folder: Path,
    parts: Sequence[Part],
    seen: Sequence[SeenPairs],
    vocabulary: Vocabulary,
    policy: TextPolicy,
    max_length: int,
    seed: int,
) -> None:
    """`seen` has the first pairs of each part."""
    fits = [~vocabulary.is_longer(each.pairs, max_length) for each in seen]
    variants: dict[int, list[Variants]] = {}
    for direction in dict.fromkeys(part.direction for part in parts):
        numbers = [number for number, part in enumerate(parts) if part.direction == direction]
        rows = np.flatnonzero(flags := np.concatenate([fits[number] for number in numbers]))
        found = variants_of(joined(seen[number].pairs for number in numbers).where(flags), policy, direction, seed)
        first = 0
        for number in numbers:
            variants[number] = [each._replace(originals=rows[each.originals] - first) for each in found]
            first += len(fits[number])
    shards = [
        Shards.write(folder, f"seen-{n}", [(_records(own.pairs, variants[n]), part.shards.entries(len(own.pairs)))])
        for n, (part, own) in enumerate(zip(parts, seen, strict=True))
    ]
    each_part = list(zip(parts, seen, fits, strict=True))
    write_records(folder / DROPPED_FILE, (record for part, _, own in each_part for record in _too_long(part, own)))
    content = {
        "shards": list(map(shards_as_json, shards)),
        "chances": [[each.chance for each in variants[number]] for number in range(len(parts))],
        "findings": [_completed(*own).as_json() for own in each_part],
    }
    write_json(folder / _MANIFEST, content)


def _records(pairs: Pairs, variants: Sequence[Variants]) -> list[bytes]:
    """A variant whose original is not among `pairs` belongs to another part."""
    columns = [list(map(_as_lines, pairs))]
    for each in variants:
        by_original = dict(zip(each.originals.tolist(), map(_as_lines, each.pairs), strict=True))
        columns.append([by_original.get(number, b"\n\n") for number in range(len(pairs))])
    return list(map(b"".join, zip(*columns, strict=True)))


def _as_lines(pair: tuple[str, str]) -> bytes:
    return (pair[0].replace("\n", " ") + "\n" + pair[1].replace("\n", " ") + "\n").encode()


def _completed(part: Part, seen: SeenPairs, fits: np.ndarray) -> Findings:
    over = {Reason.OVER_MAX_LENGTH: int((~fits).sum())} if not fits.all() else {}
    return dataclasses.replace(
        part.findings,
        counts={**part.findings.counts, Reason.NONE: part.findings.kept - sum(over.values()), **over},
        spans_disagree=int((seen.disagrees & fits).sum()),
        unsampled=part.shards.size - len(fits),
    )


def _too_long(part: Part, fits: np.ndarray) -> Iterator[dict[str, Any]]:
    entries, rows = part.shards.entries(len(fits)), np.flatnonzero(~fits)
    for row in rows[np.argsort(entries["number"][rows])].tolist():
        source, target = (line.decode() for line in part.shards.lines(row, row + 1))
        place = {"file": part.findings.files[entries["file"][row]], "line": int(entries["line"][row])}
        sides = {"source": source} if part.findings.unit == "pairs" else {}
        yield place | {"reason": Reason.OVER_MAX_LENGTH.text} | sides | {"target": target}
