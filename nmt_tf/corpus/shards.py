"""Records of text on disk, of which any range can be read without the rest.

A record is a fixed number of lines. A shard is a file of records, with an index that says where each one ends.
"""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from nmt_tf.corpus.pairs import Pairs

SHARD = 2**18  # records
# A pair's number among all that were read, the number of its file, and its line there.
INDEX = np.dtype([("end", "<u8"), ("number", "<u8"), ("file", "<u4"), ("line", "<u8")])


@dataclasses.dataclass(frozen=True)
class Shards:
    folder: Path
    name: str
    size: int  # records
    disk_bytes: int  # of all its files

    @classmethod
    def write(cls, folder: Path, name: str, batches: Iterable[tuple[Sequence[bytes], np.ndarray]]) -> "Shards":
        """Each batch has some records, with their line ends, and an `INDEX` entry for each, whose end is set here."""
        folder.mkdir(exist_ok=True)
        shards, size = cls(folder, name, 0, 0), 0
        for records, entries in batches:
            for shard, start, stop in _by_shard(size, size + len(records)):
                own = slice(shard * SHARD + start - size, shard * SHARD + stop - size)
                text_file, index_file = shards._files(shard)
                with text_file.open("ab") as text, index_file.open("ab") as index:
                    entries["end"][own] = text.tell() + np.cumsum(list(map(len, records[own])))
                    text.writelines(records[own])
                    index.write(entries[own].tobytes())
            size += len(records)
        return cls(folder, name, size, dataclasses.replace(shards, size=size)._bytes_on_disk())

    def is_whole(self) -> bool:
        return self._bytes_on_disk() == self.disk_bytes

    def lines(self, start: int, stop: int) -> list[bytes]:
        """Those of the records from `start` up to `stop`."""
        lines = []
        for shard, first, end in _by_shard(start, stop):
            begins, ends = (self._end_of(shard, record - 1) for record in (first, end))
            lines += _read(self._files(shard)[0], begins, ends).split(b"\n")[:-1]
        return lines

    def pairs(self, stop: int) -> Pairs:
        """The first records, if those are pairs."""
        lines = [line.decode() for line in self.lines(0, stop)]
        return Pairs(lines[::2], lines[1::2])

    def entries(self, stop: int) -> np.ndarray:
        """The index of the first records."""
        parts = (_read(self._files(shard)[1], 0, end * INDEX.itemsize) for shard, _, end in _by_shard(0, stop))
        return np.frombuffer(bytearray().join(parts), INDEX)

    def _end_of(self, shard: int, record: int) -> int:
        place = record * INDEX.itemsize
        return int.from_bytes(_read(self._files(shard)[1], place, place + 8), "little") if record >= 0 else 0

    def _files(self, shard: int) -> tuple[Path, Path]:
        return self.folder / f"{self.name}-{shard:05d}.txt", self.folder / f"{self.name}-{shard:05d}.index"

    def _bytes_on_disk(self) -> int:
        files = itertools.chain.from_iterable(self._files(shard) for shard, _, _ in _by_shard(0, self.size))
        return sum(file.stat().st_size for file in files if file.is_file())


def _by_shard(start: int, stop: int) -> Iterator[tuple[int, int, int]]:
    """Each shard that holds some of these records, and their range within it."""
    for shard in range(start // SHARD, -(-stop // SHARD)) if start < stop else ():
        yield shard, max(0, start - shard * SHARD), min(SHARD, stop - shard * SHARD)


def _read(path: Path, start: int, stop: int) -> bytes:
    with path.open("rb", buffering=8) as stream:  # a usual buffer would read other workers' records too
        stream.seek(start)
        return stream.read(stop - start)
