"""Reading a corpus once, and measuring its blocks in several processes."""

import collections
import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future

from nmt_tf.config.training import usable_cores
from nmt_tf.corpus import sources
from nmt_tf.corpus.audit import Audit, CorpusView, Measures
from nmt_tf.corpus.filters import Filters
from nmt_tf.corpus.processes import process_pool
from nmt_tf.corpus.reading import Reading, count_reasons
from nmt_tf.corpus.slips import Slip
from nmt_tf.corpus.sources import Source
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Reason

_FED_BY_ONE_READER = 4  # processes; without a filter, more would only wait

_Result = tuple[Measures, list[Slip] | None]
Measured = tuple[int, Reading, Measures, list[Slip] | None]  # the first is the number of the block's source


def measured_blocks(
    parts: Sequence[Source], view: CorpusView, kind: type[Audit], filters: Sequence[str]
) -> Iterator[Measured]:
    """In the order of reading. A small block is measured in this process, which is quicker than starting another."""
    processes = usable_cores() if filters else min(usable_cores(), _FED_BY_ONE_READER)
    waiting: collections.deque[tuple[int, Reading, Future[_Result]]] = collections.deque()
    with contextlib.ExitStack() as stack:
        pool = None
        for number, block in _blocks(parts, kind):
            given = block.pairs, view, Filters(filters, parts[number].options.languages)
            if processes > 1 and len(block.pairs) >= sources.BLOCK:
                if not pool:
                    pool = process_pool(processes)
                    stack.callback(pool.shutdown, kill_workers=True)
                waiting.append((number, block, pool.submit(kind.measure, *given)))
            else:
                waiting.append((number, block, Future()))
                waiting[-1][2].set_result(kind.measure(*given))
            while waiting and (len(waiting) > processes or waiting[0][2].done()):
                yield _finished(*waiting.popleft())
        yield from (_finished(*each) for each in waiting)


def _blocks(parts: Sequence[Source], kind: type[Audit]) -> Iterator[tuple[int, Reading]]:
    for number, source in enumerate(parts):
        counts = collections.Counter[Reason]()
        for block in source.blocks():
            counts.update(count_reasons(block.reasons))
            if block.pairs:
                yield number, block
        source.require_text(counts, kind)


def _finished(number: int, block: Reading, future: Future[_Result]) -> Measured:
    try:
        measures, slips = future.result()
    except BrokenExecutor:
        raise UserError("a process of the audit was killed", "free some memory, and run again") from None
    return number, block, measures, slips
