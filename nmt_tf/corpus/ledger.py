"""All the pairs of a corpus in DuckDB, which compares, counts and shuffles them on several cores and in bounded memory.

No row is ever changed. Each rule is a condition, and a pair's reason is that of the first rule that it meets.
"""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from nmt_tf.config.training import usable_cores
from nmt_tf.corpus.audit import Measures
from nmt_tf.corpus.reading import Reading
from nmt_tf.corpus.shards import INDEX
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Reason

_MEGABYTES_A_THREAD, _FEWEST_MEGABYTES = 125, 500  # beyond that, DuckDB spills to disk
_MOST_THREADS = 8  # more would need more memory
_FETCHED = 16_384  # rows


@contextlib.contextmanager
def open_ledger(spill_dir: Path) -> Iterator["Ledger"]:
    threads = min(usable_cores(), _MOST_THREADS)
    settings: dict[str, Any] = {
        "threads": threads,
        "memory_limit": f"{max(_FEWEST_MEGABYTES, _MEGABYTES_A_THREAD * threads)}MB",
        "temp_directory": str(spill_dir),
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
    }
    with duckdb.connect(config=settings) as connection:
        connection.execute("SET enable_progress_bar = false")
        try:
            yield Ledger(connection)
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.OutOfMemoryException:
            raise UserError(
                f"the audit ran out of room in {spill_dir.parent.parent}", "make room on that disk"
            ) from None


class Ledger:
    """A row has the fields of `Measures`, its `number` in the order of reading, its `part`, `file` and `line`, its
    `source` and `target`, and the reason that its file gives, which is `found`.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection, self._count, self._names = connection, 0, itertools.count()
        self._dropping, self._tolerating = ["WHEN found > 0 THEN found"], ["WHEN false THEN 0"]

    def add(self, part: int, reading: Reading, measures: Measures) -> None:
        count = len(reading.pairs)
        columns = {
            "number": np.arange(self._count, self._count + count),
            "part": np.full(count, part, np.int32),
            "file": reading.files,
            "line": reading.lines,
            "found": reading.reasons,
            "source": pa.array(reading.pairs.sources, pa.string()),
            "target": pa.array(reading.pairs.targets, pa.string()),
        }
        block = self._connection.from_arrow(pa.table(columns | measures._asdict()))
        if self._count:
            block.insert_into("pairs")
        else:
            block.create("pairs")
            self._define()
        self._count += count

    def rule(self, reason: Reason, condition: str, drops: bool = True) -> None:
        """A rule that does not drop pairs only counts them, as `tolerated`."""
        (self._dropping if drops else self._tolerating).append(f"WHEN {condition} THEN {reason.value}")
        self._define()

    def table(self, query: str) -> str:
        """Keep what `query` gives now, and give the table's name. The view `judged` has each pair's `reason`."""
        name = f"table_{next(self._names)}"
        self._connection.execute(f"CREATE TABLE {name} AS {query}")
        return name

    def values(self, values: np.ndarray) -> str:
        """For the right side of IN."""
        name = f"table_{next(self._names)}"
        self._connection.from_arrow(pa.table({"value": values})).create(name)
        return f"(FROM {name})"

    def rows(self, query: str) -> Iterator[tuple[Any, ...]]:
        for batch in self._batches(query):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    def counts(self, parts: int) -> Sequence[tuple[Mapping[Reason, int], Mapping[Reason, int]]]:
        """For each part, its pairs by their reasons, and the kept ones by what was tolerated in them."""
        counts: list[tuple[dict[Reason, int], dict[Reason, int]]] = [({}, {}) for _ in range(parts)]
        for part, reason, tolerated, count in self.rows(
            "SELECT part, reason, tolerated, count(*) FROM judged GROUP BY ALL ORDER BY ALL"
        ):
            reasons, kept = counts[part]
            reasons[Reason(reason)] = reasons.get(reason, 0) + count
            if tolerated and not reason:
                kept[Reason(tolerated)] = count
        return counts

    def shuffled(self, part: int) -> Iterator[tuple[Sequence[bytes], np.ndarray]]:
        """Its kept pairs, for `Shards.write`. The order depends only on their text."""
        for batch in self._batches(
            f"""SELECT encode(source || chr(10) || target || chr(10)) AS record, number, file, line FROM judged
            WHERE part = {part} AND reason = 0 ORDER BY xor(source_key, target_key >> 1), number"""
        ):
            entries = np.zeros(len(batch), INDEX)
            for name in ("number", "file", "line"):
                entries[name] = batch[name].to_numpy()
            yield batch["record"].to_pylist(), entries

    def _batches(self, query: str) -> Iterator[pa.RecordBatch]:
        with self._connection.cursor() as cursor:
            yield from cursor.sql(query).to_arrow_reader(_FETCHED)

    def _define(self) -> None:
        self._connection.execute(
            f"""CREATE OR REPLACE VIEW judged AS SELECT *, CASE {" ".join(self._dropping)} ELSE 0 END AS reason,
            CASE {" ".join(self._tolerating)} ELSE 0 END AS tolerated FROM pairs"""
        )
