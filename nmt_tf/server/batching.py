"""Joining the requests of many clients into few calls of a model."""

import asyncio
import collections
import concurrent.futures
import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nmt_tf.config.search import MAX_ROW_BYTES
from nmt_tf.translation.model import Columns, Model, Row

MOST_ROWS = 128  # in one call; a larger request takes turns with the others
_MOST_CHARACTERS = MAX_ROW_BYTES // 5
_PATIENCE, _LONGEST_WAIT = 0.25, 0.05  # for clients to return: a share of the last call's time, and seconds


class _Job(NamedTuple):
    model: Model
    signature: str
    columns: Columns
    characters: int
    rows: asyncio.Future[list[Row]]


class Batcher:
    """One call runs at a time, as a call keeps the cores busy. What arrives meanwhile makes up the next."""

    def __init__(self, on_call: Callable[[int], object]) -> None:
        """`on_call` is told the rows of each call."""
        self.waiting = 0  # texts
        self._on_call = on_call
        self._jobs = collections.deque[_Job]()
        self._arrival = asyncio.Event()

    async def call(self, model: Model, signature: str, columns: Columns) -> list[Row]:
        left = len(columns["text"])
        self.waiting += left
        rows: list[Row] = []
        try:
            for start, end, characters in _portions(columns["text"]):
                own = {name: column[start:end] for name, column in columns.items()}
                self._jobs.append(job := _Job(model, signature, own, characters, asyncio.Future()))
                self._arrival.set()
                rows += await job.rows
                self.waiting, left = self.waiting - (end - start), left - (end - start)
        finally:
            self.waiting -= left
        return rows

    async def run(self) -> None:
        expected, deadline = 1, 0.0
        with concurrent.futures.ThreadPoolExecutor(1) as thread:
            while True:
                await self._gather(expected, deadline)
                began = time.monotonic()
                answered = await self._call_once(thread)
                # Clients that were just answered often ask again at once. Without a short wait for them, they and
                # those that are waiting would take turns for good, in calls of half the size.
                expected, ended = answered + len(self._jobs), time.monotonic()
                deadline = ended + min(_PATIENCE * (ended - began), _LONGEST_WAIT)

    async def _gather(self, expected: int, deadline: float) -> None:
        while not self._jobs or (len(self._jobs) < min(expected, MOST_ROWS) and time.monotonic() < deadline):
            self._arrival.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(deadline - time.monotonic() if self._jobs else None):
                    await self._arrival.wait()

    async def _call_once(self, thread: concurrent.futures.Executor) -> int:
        jobs = self._take()
        columns = {name: [value for job in jobs for value in job.columns[name]] for name in jobs[0].columns}
        self._on_call(len(columns["text"]))
        call = asyncio.wrap_future(thread.submit(jobs[0].model.call, jobs[0].signature, columns))
        await asyncio.wait([call])
        start = 0
        for job in jobs:
            end = start + len(job.columns["text"])
            if not job.rows.cancelled():
                if error := call.exception():
                    job.rows.set_exception(error)
                else:
                    job.rows.set_result(call.result()[start:end])
            start = end
        return len(jobs)

    def _take(self) -> list[_Job]:
        """The oldest job, and those for the same signature that fit beside it."""
        taken, left = [first := self._jobs.popleft()], collections.deque[_Job]()
        rows, characters = len(first.columns["text"]), first.characters
        for job in self._jobs:
            fits = rows + len(job.columns["text"]) <= MOST_ROWS and characters + job.characters <= _MOST_CHARACTERS
            if fits and job.model is first.model and job.signature == first.signature:
                taken.append(job)
                rows, characters = rows + len(job.columns["text"]), characters + job.characters
            else:
                left.append(job)
        self._jobs = left
        return taken


def _portions(texts: Sequence[str | bytes]) -> Iterator[tuple[int, int, int]]:
    """The start, the end and the characters of each."""
    start = characters = 0
    for place, text in enumerate(texts):
        if place > start and (place - start == MOST_ROWS or characters + len(text) > _MOST_CHARACTERS):
            yield start, place, characters
            start, characters = place, 0
        characters += len(text)
    if texts:
        yield start, len(texts), characters
