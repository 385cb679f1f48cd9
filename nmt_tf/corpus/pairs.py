"""Sentence pairs in memory."""

import collections
import dataclasses
import hashlib
import heapq
from collections.abc import Iterable, Iterator

from nmt_tf.errors import UserError

_HELD_OUT_SHARE = 0.05
_MAX_HELD_OUT = 1000


@dataclasses.dataclass(frozen=True)
class Pairs:
    sources: list[str]
    targets: list[str]

    @classmethod
    def of(cls, rows: Iterable[tuple[str, str]]) -> "Pairs":
        pairs = cls([], [])
        for source, target in rows:
            pairs.sources.append(source)
            pairs.targets.append(target)
        return pairs

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return zip(self.sources, self.targets, strict=True)


@dataclasses.dataclass(frozen=True)
class Corpus:
    train: Pairs
    valid: Pairs
    test: Pairs | None
    incomplete: int  # training pairs left out because one side is blank

    def fingerprint(self) -> str:
        """Identifies the text that a resumed run depends on. The test set is free to change."""
        digest = hashlib.sha256()
        for pairs in (self.train, self.valid):
            for source, target in pairs:
                digest.update(f"{source}\n{target}\n".encode())
            digest.update(b"\n")
        return digest.hexdigest()


def hold_out(pairs: Pairs) -> tuple[Pairs, Pairs]:
    """Training and validation pairs with no sentence in common, chosen by hash and so by no seed or order."""
    distinct = set(pairs)
    sources_of = collections.Counter(target for _, target in distinct)
    unshared = sorted((source, target) for source, target in distinct if sources_of[target] == 1)
    sources, candidates = set(pairs.sources), dict(unshared)
    if len(sources) < 2 or not candidates:
        raise UserError("the corpus has too few distinct sentences to hold any out; add more, or give a validation set")
    count = max(1, min(_MAX_HELD_OUT, int(len(sources) * _HELD_OUT_SHARE)))
    held = heapq.nsmallest(count, candidates, key=lambda source: hashlib.sha256(source.encode()).digest())
    valid = {source: candidates[source] for source in held}
    return Pairs.of(pair for pair in pairs if pair[0] not in valid), Pairs.of(valid.items())
