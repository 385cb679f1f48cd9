"""Joining the requests of many clients into few calls of a model, and serving short ones beside long ones."""

import asyncio
import concurrent.futures
import contextlib
import time
from collections.abc import Callable
from typing import NamedTuple

from nmt_tf.server.pacing import MOST_CHARACTERS, Pace
from nmt_tf.translation.model import Columns, Model, Row

MOST_ROWS = 256  # in one call
_SHORT = 500  # characters of a request that goes before the next turn
_MOST_BESIDE = 1000  # characters of a call beside a turn, which has only one thread
_STRETCH = 1.3  # times its size, for a turn that ends a request, as a small rest would be slow
_REST = 2.5  # after a call beside a turn, times its length; or one eager client would take a third of the cores
_PATIENCE, _LONGEST_WAIT = 0.25, 0.05  # for clients to return: a share of the last call's time, and seconds


class _Request:
    def __init__(self, model: Model, signature: str, columns: Columns) -> None:
        self.kind, self.columns = (model, signature), columns
        self.sizes = [len(text) for text in columns["text"]]
        # Texts of like length share a call, as a search goes on until its longest translation ends.
        self.unsent = sorted(range(len(self.sizes)), key=self.sizes.__getitem__, reverse=True)
        self.unsent_characters = sum(self.sizes)
        self.rows: dict[int, Row] = {}
        self.answer = asyncio.Future[list[Row]]()  # which is cancelled if its client leaves

    def take(self) -> "_Text":
        number = self.unsent.pop()
        self.unsent_characters -= self.sizes[number]
        return _Text(self, number)

    def fill(self, number: int, row: Row) -> None:
        self.rows[number] = row
        if len(self.rows) == len(self.sizes):
            self.answer.set_result([self.rows[own] for own in range(len(self.sizes))])


class _Text(NamedTuple):
    request: _Request
    number: int


class Batcher:
    """The short requests that are waiting share a call. Then the next long request has a turn, and so on.

    A call keeps the cores busy, so only the short requests that arrive during a turn run beside another call.
    """

    def __init__(self, on_call: Callable[[int], object]) -> None:
        """`on_call` is told the rows of each call."""
        self._on_call, self._pace = on_call, Pace()
        self._short: list[_Request] = []
        self._long: list[_Request] = []
        self._arrival = asyncio.Event()

    async def call(self, model: Model, signature: str, columns: Columns) -> list[Row]:
        """If this is cancelled, what is left of its texts is dropped."""
        if not columns["text"]:
            return []
        request = _Request(model, signature, columns)
        is_short = request.unsent_characters <= _SHORT and len(request.unsent) <= MOST_ROWS
        (self._short if is_short else self._long).append(request)
        self._arrival.set()
        return await request.answer

    async def run(self) -> None:
        expected, deadline = 1, 0.0
        with concurrent.futures.ThreadPoolExecutor(1) as thread, concurrent.futures.ThreadPoolExecutor(1) as other:
            while True:
                await self._gather(expected, deadline)
                began, answered = time.monotonic(), 0
                for _ in range(len({request.kind for request in self._short})):
                    answered += await self._call(thread, _taken(self._short, MOST_CHARACTERS))
                # Clients that were just answered often ask again at once. Without a short wait for them, they and
                # those that are waiting would take turns for good, in calls of half the size.
                expected, ended = answered + len(self._short), time.monotonic()
                deadline = ended + min(_PATIENCE * (ended - began), _LONGEST_WAIT)
                if texts := _taken(self._long, self._pace.characters):
                    await self._beside(asyncio.ensure_future(self._call(thread, texts, is_turn=True)), other)

    async def _beside(self, turn: asyncio.Future[int], thread: concurrent.futures.Executor) -> None:
        """Serve short requests until `turn` has ended."""
        turn.add_done_callback(lambda _: self._arrival.set())
        while not turn.done():
            self._arrival.clear()
            if not self._short:
                await self._arrival.wait()
                continue
            began = time.monotonic()
            await self._call(thread, _taken(self._short, _MOST_BESIDE))
            await asyncio.wait([turn], timeout=_REST * (time.monotonic() - began))

    async def _gather(self, expected: int, deadline: float) -> None:
        def awaits_more() -> bool:
            return not self._short or (len(self._short) < min(expected, MOST_ROWS) and time.monotonic() < deadline)

        while not self._long and awaits_more():
            self._arrival.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(deadline - time.monotonic() if self._short else None):
                    await self._arrival.wait()

    async def _call(self, thread: concurrent.futures.Executor, texts: list[_Text], is_turn: bool = False) -> int:
        """Gives the number of requests that had a part in it."""
        if not texts:
            return 0
        (model, signature), names = texts[0].request.kind, texts[0].request.columns
        columns = {name: [request.columns[name][number] for request, number in texts] for name in names}
        self._on_call(len(texts))
        began = time.monotonic()
        await asyncio.wait([call := asyncio.wrap_future(thread.submit(model.call, signature, columns))])
        if is_turn:
            self._pace.note_turn(sum(map(len, columns["text"])), time.monotonic() - began)
        error = call.exception()
        for place, (request, number) in enumerate(texts):
            if request.answer.done():
                continue
            if error:
                request.answer.set_exception(error)
            else:
                request.fill(number, call.result()[place])
        return len({text.request for text in texts})


def _taken(queue: list[_Request], room: float) -> list[_Text]:
    """Texts of the first request, and of those for the same signature that fit beside them, up to `room` characters.

    A request that has had a part goes to the end of the queue.
    """
    queue[:] = [request for request in queue if not request.answer.done()]
    texts: list[_Text] = []
    if queue and room < queue[0].unsent_characters <= _STRETCH * room:
        room = queue[0].unsent_characters
    for request in [request for request in queue if request.kind == queue[0].kind]:
        while request.unsent and len(texts) < MOST_ROWS and not (texts and request.sizes[request.unsent[-1]] > room):
            texts.append(text := request.take())
            room -= request.sizes[text.number]
        if request.unsent:
            break
    served = {text.request for text in texts}
    queue[:] = sorted((request for request in queue if request.unsent), key=served.__contains__)
    return texts
