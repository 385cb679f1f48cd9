"""The serve command under load. Each job starts a server of its own, and compares it with the export called directly.

throughput: clients that send single sentences, beside the export's batched rate.
fairness: a short request beside four long texts, their rate, and how soon work stops for clients that have left.
swap: a long run in which a new version appears, with the server's memory.
"""

import asyncio
import contextlib
import dataclasses
import itertools
import json
import math
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import requests

from benchmarks.processes import seconds_of
from nmt_tf.cli.command import Command
from nmt_tf.config.options import Options, option
from nmt_tf.formats.lines import read_lines
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.exports import add_version, read_description
from nmt_tf.server.versions import KERNELS
from nmt_tf.translation.export_model import ExportModel

_TURNS = 5
_HOST = "127.0.0.1"
_LONG_CLIENTS = 4
_GLANCE = 0.1  # seconds
_ALONE = 100  # short requests


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Benchmark"""

    model: str = option("", "One export.")
    input: str = option("", "Source sentences, one on each line.")
    job: str = option("throughput", "What to measure.", choices=("throughput", "fairness", "swap"))
    clients: int = option(32, "Clients that each send one sentence, and the next when it is answered.", minimum=1)
    requests: int = option(20_000, "Requests of swap.", minimum=10)
    long_bytes: int = option(95_000, "The size of a long text of fairness; less for a slow model.", minimum=1000)
    pause: float = option(0.0, "The mean of the short client's random pauses in fairness, in seconds.", minimum=0)
    seconds: int = option(20, "How long the long texts of fairness are sent, at least.", minimum=1)


class _Server(NamedTuple):
    port: int
    publish: Callable[[], object]  # a new version

    def metric(self, name: str) -> float:
        with urllib.request.urlopen(f"http://{_HOST}:{self.port}/metrics") as response:
            return float(re.findall(rf"(?m)^{name}\S* (\S+)", response.read().decode())[0])


class _Load:
    """The clients share this machine's cores with the server, so they speak HTTP with as little work as they can."""

    def __init__(self, server: _Server, texts: Sequence[str], expected: Sequence[str]) -> None:
        self._port, self._texts, self._expected = server.port, texts, expected
        self.seconds: list[float] = []
        self.failed = self.differing = self.characters = 0

    async def send(self, numbers: Iterator[int], clients: int, pause: float = 0) -> None:
        await asyncio.gather(*(self._client(numbers, pause) for _ in range(clients)))

    async def _client(self, numbers: Iterator[int], pause: float) -> None:
        reader, writer = await asyncio.open_connection(_HOST, self._port)
        for number in numbers:
            text, began = self._texts[number % len(self._texts)], time.perf_counter()
            writer.write(_prediction(text))
            headers = await reader.readuntil(b"\r\n\r\n")
            answer = json.loads(await reader.readexactly(int(re.findall(rb"content-length: (\d+)", headers)[0])))
            self.seconds.append(time.perf_counter() - began)
            self.characters += len(text)
            if "predictions" not in answer or answer["predictions"][0]["error"]:
                self.failed += 1
            elif answer["predictions"][0]["translation"] != self._expected[number % len(self._texts)]:
                self.differing += 1
            if pause:
                await asyncio.sleep(random.uniform(0, 2 * pause))
        writer.close()

    @property
    def high(self) -> float:
        return statistics.quantiles(self.seconds, n=20, method="inclusive")[-1]

    def summary(self) -> str:
        return (
            f"{len(self.seconds):,} requests, {self.failed} failed, {self.differing} differ from the export's; median "
            f"{1000 * statistics.median(self.seconds):,.0f} ms, 95th percentile {1000 * self.high:,.0f} ms, "
            f"longest {max(self.seconds):.1f} s"
        )


def _request(path: str, body: bytes, kind: str = "application/json") -> bytes:
    head = f"POST {path} HTTP/1.1\r\nHost: {_HOST}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def _prediction(text: str) -> bytes:
    return _request("/v1/models/nmt:predict", json.dumps({"instances": [text]}).encode())


def _upload(text: str, model: ExportModel) -> bytes:
    fields = {"model": "nmt", "source": "".join(model.languages[0][:1])}
    form = requests.Request("POST", f"http://{_HOST}", files={"file": ("a.txt", text)}, data=fields).prepare()
    assert isinstance(form.body, bytes)
    return _request("/translate_file", form.body, str(form.headers["Content-Type"]))


def _translations(model: ExportModel, texts: Sequence[str], size: int) -> list[str]:
    batches = (texts[start : start + size] for start in range(0, len(texts), size))
    return [row["translation"] for batch in batches for row in model.call("serving_default", {"text": batch})]


def _throughput(options: _Options, model: ExportModel, lines: list[str], server: _Server) -> None:
    load = _Load(server, lines, _translations(model, lines, 1))
    ways: dict[str, Callable[[], object]] = {
        f"the export, {options.clients} a call": lambda: _translations(model, lines, options.clients),
        "the export, 256 a call": lambda: _translations(model, lines, 256),
        f"the server, {options.clients} clients": lambda: asyncio.run(
            load.send(iter(range(len(lines))), options.clients)
        ),
    }
    for work in ways.values():
        work()
    load.seconds.clear()
    turns = [[seconds_of(work) for work in ways.values()] for _ in range(_TURNS)]
    rates = [len(lines) / statistics.median(seconds) for seconds in zip(*turns, strict=True)]
    for name, rate in zip(ways, rates, strict=True):
        print(f"{name}: {rate:.0f} sentences a second; the server has {rates[-1] / rate:.0%} of that")
    print(load.summary())


def _fairness(options: _Options, model: ExportModel, lines: list[str], server: _Server) -> None:
    """The long text is one line. A short client that never pauses is the worst case."""
    text, sentences = _filling(lines, " ", options.long_bytes), lines[:_ALONE]
    expected, whole = _translations(model, sentences, 1), list[str]()
    before = time.process_time()
    whole_seconds = min(seconds_of(lambda: whole.extend(_translations(model, [text], 1))) for _ in range(2))
    whole_cost = (time.process_time() - before) / (2 * len(text))
    alone, beside = (_Load(server, sentences, expected) for _ in range(2))
    asyncio.run(alone.send(iter(range(_ALONE)), 1))
    long, rounds = _Load(server, [text], whole), math.ceil(options.seconds / whole_seconds / _LONG_CLIENTS)

    async def together() -> None:
        longs = asyncio.ensure_future(long.send(iter(range(rounds * _LONG_CLIENTS)), _LONG_CLIENTS))
        await beside.send(itertools.takewhile(lambda _: not longs.done(), itertools.count()), 1, options.pause)
        await longs

    before = server.metric("process_cpu_seconds_total")
    seconds, characters = seconds_of(lambda: asyncio.run(together())), long.characters + beside.characters
    cost = (server.metric("process_cpu_seconds_total") - before) / characters
    rate, whole_rate = characters / seconds, len(text) / whole_seconds
    print(f"Short, alone: {alone.summary()}\nShort, beside long ones: {beside.summary()}\nLong: {long.summary()}")
    print(f"The short 95th percentile is {beside.high / statistics.median(alone.seconds):.1f} times the median alone.")
    print(f"The total rate is {rate:,.0f} characters a second, {rate / whole_rate:.0%} of the export's on whole texts.")
    print(f"By CPU time, it is {whole_cost / cost:.0%}. The server kept {cost * rate:.1f} cores busy.")
    uploaded = _filling(lines, "\n", options.long_bytes)
    for name, request in (("long texts", _prediction(text)), ("uploads", _upload(uploaded, model))):
        stop, later = asyncio.run(_abandon(server, request))
        print(f"After {_LONG_CLIENTS} {name} are abandoned, work stops within {stop:.2f} s; {later} calls follow.")


def _filling(lines: Sequence[str], joint: str, size: int) -> str:
    sizes = itertools.accumulate(len((line + joint).encode()) for line in itertools.cycle(lines))
    count = sum(1 for _ in itertools.takewhile(lambda own: own <= size, sizes))
    return joint.join(itertools.islice(itertools.cycle(lines), count))


async def _abandon(server: _Server, request: bytes) -> tuple[float, int]:
    """The seconds until the server is idle, and the model's calls after that."""
    writers = [(await asyncio.open_connection(_HOST, server.port))[1] for _ in range(_LONG_CLIENTS)]
    for writer in writers:
        writer.write(request)
    async with asyncio.timeout(60):
        while not server.metric("nmt_tf_waiting_texts"):
            await asyncio.sleep(0.01)
    await asyncio.sleep(0.5)
    assert server.metric("nmt_tf_waiting_texts"), "the work was over before the clients left; raise --long_bytes"
    for writer in writers:
        writer.close()
    began = time.perf_counter()
    await asyncio.sleep(0)
    while server.metric("nmt_tf_waiting_texts"):
        await asyncio.sleep(0.01)
    while await _is_busy(server):  # with the turn that is under way
        pass
    seconds, calls = time.perf_counter() - began, server.metric("nmt_tf_batch_texts_count")
    await asyncio.sleep(1)
    return seconds, int(server.metric("nmt_tf_batch_texts_count") - calls)


async def _is_busy(server: _Server) -> bool:
    before = server.metric("process_cpu_seconds_total")
    await asyncio.sleep(_GLANCE)
    return server.metric("process_cpu_seconds_total") - before > _GLANCE / 2


def _swap(options: _Options, model: ExportModel, lines: list[str], server: _Server) -> None:
    load, memory = _Load(server, lines, _translations(model, lines, 1)), list[str]()

    def note_memory() -> None:
        mib, version = server.metric("process_resident_memory_bytes") / 2**20, server.metric("nmt_tf_model_version")
        memory.append(f"{mib:,.0f} (version {version:.0f})")

    def numbers() -> Iterator[int]:
        for number in range(options.requests):
            if number % (options.requests // 10) == 0:
                note_memory()
            if number == options.requests // 4:  # early, as it is loaded while the cores are busy
                server.publish()
            yield number

    asyncio.run(load.send(numbers(), options.clients))
    note_memory()
    print(f"With a new version: {load.summary()}\nMiB at each tenth: {', '.join(memory)}")
    if server.metric("nmt_tf_model_version") == 1:
        print("The run ended before the new version was taken up. Raise --requests.")


@contextlib.contextmanager
def _serving(export: Path) -> Iterator[_Server]:
    def copy(scratch: Path) -> None:
        shutil.copytree(export, scratch)

    with tempfile.TemporaryDirectory() as folder:
        add_version(Path(folder), copy, description := read_description(export))
        command = [sys.executable, "-m", "nmt_tf.serve", f"--model={folder}", "--port=0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                port = int(process.stdout.readline().rpartition(":")[2])
                yield _Server(port, lambda: add_version(Path(folder), copy, description))
            finally:
                process.terminate()


def _measure(given: dict[str, Any]) -> None:
    options = _Options.pick(given)
    options.require("model", "input")
    lines, model = read_lines(Path(options.input)), ExportModel(Path(options.model), {})
    with _serving(Path(options.model)) as server:
        start_tensorflow(kernels=KERNELS)  # with more, a text that is repeated would find all of its kernels compiled
        model.load(optimised=True)
        {"throughput": _throughput, "fairness": _fairness, "swap": _swap}[options.job](options, model, lines, server)


if __name__ == "__main__":
    sys.exit(Command("benchmarks.server", __doc__, (_Options,), _measure).run(sys.argv[1:]))
