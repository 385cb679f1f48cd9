"""The serve command under load: its throughput beside the same export's batched rate, its latency and its memory."""

import asyncio
import dataclasses
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nmt_tf.cli.command import Command
from nmt_tf.config.options import Options, option
from nmt_tf.formats.lines import read_lines
from nmt_tf.process import start_tensorflow
from nmt_tf.runs.exports import add_version, read_description
from nmt_tf.translation.export_model import ExportModel

_TURNS = 5
_HOST = "127.0.0.1"


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Benchmark"""

    model: str = option("", "One export.")
    input: str = option("", "Source sentences, one on each line.")
    clients: int = option(32, "Clients that each send one sentence, and the next when it is answered.", minimum=1)
    requests: int = option(20_000, "Requests of the long run, in which a new version appears halfway.", minimum=10)


class _Load:
    """The clients share this machine's cores with the server, so they speak HTTP with as little work as they can."""

    def __init__(self, port: int, lines: list[str], expected: list[str], clients: int) -> None:
        self._port, self._lines, self._expected, self._clients = port, lines, expected, clients
        self.seconds: list[float] = []
        self.failed = self.differing = 0

    def run(self, count: int, on_request: Callable[[int], object] = lambda number: None) -> float:
        """Gives the seconds that it took."""
        numbers = iter(range(count))

        async def client() -> None:
            reader, writer = await asyncio.open_connection(_HOST, self._port)
            for number in numbers:
                on_request(number)
                body, began = json.dumps({"instances": [self._lines[number % len(self._lines)]]}), time.perf_counter()
                head = f"POST /v1/models/nmt:predict HTTP/1.1\r\nHost: {_HOST}\r\nContent-Length: {len(body)}\r\n\r\n"
                writer.write((head + body).encode())
                headers = await reader.readuntil(b"\r\n\r\n")
                answer = json.loads(await reader.readexactly(int(re.findall(rb"content-length: (\d+)", headers)[0])))
                self.seconds.append(time.perf_counter() - began)
                if "predictions" not in answer:
                    self.failed += 1
                elif answer["predictions"][0]["translation"] != self._expected[number % len(self._lines)]:
                    self.differing += 1
            writer.close()

        async def clients() -> None:
            await asyncio.gather(*(client() for _ in range(self._clients)))

        return _timed(lambda: asyncio.run(clients()))

    def summary(self) -> str:
        median, high = 1000 * statistics.median(self.seconds), 1000 * statistics.quantiles(self.seconds, n=20)[-1]
        return (
            f"{len(self.seconds):,} requests, {self.failed} failed, {self.differing} differ from single calls; "
            f"median {median:.0f} ms, 95th percentile {high:.0f} ms, longest {max(self.seconds):.1f} s"
        )


def _timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _metric(port: int, name: str) -> float:
    with urllib.request.urlopen(f"http://{_HOST}:{port}/metrics") as response:
        return float(re.findall(rf"(?m)^{name}\S* (\S+)", response.read().decode())[0])


def _compare(options: _Options, port: int, publish: Callable[[], object]) -> None:
    start_tensorflow()
    lines, model = read_lines(Path(options.input)), ExportModel(Path(options.model), {})
    model.load(optimised=True)

    def in_batches(size: int) -> list[str]:
        calls = (
            model.call("serving_default", {"text": lines[start : start + size]}) for start in range(0, len(lines), size)
        )
        return [row["translation"] for call in calls for row in call]

    expected = in_batches(1)
    load = _Load(port, lines, expected, options.clients)
    ways: dict[str, Callable[[], object]] = {
        f"the export, {options.clients} a call": lambda: in_batches(options.clients),
        "the export, 256 a call": lambda: in_batches(256),
        f"the server, {options.clients} clients": lambda: load.run(len(lines)),
    }
    for work in ways.values():
        work()
    load.seconds.clear()
    turns = [[_timed(work) for work in ways.values()] for _ in range(_TURNS)]
    rates = [len(lines) / statistics.median(seconds) for seconds in zip(*turns, strict=True)]
    for name, rate in zip(ways, rates, strict=True):
        print(f"{name}: {rate:.0f} sentences a second; the server has {rates[-1] / rate:.0%} of that")
    print(load.summary(), flush=True)

    load, memory = _Load(port, lines, expected, options.clients), list[str]()

    def note_memory() -> None:
        mib, version = _metric(port, "process_resident_memory_bytes") / 2**20, _metric(port, "nmt_tf_model_version")
        memory.append(f"{mib:,.0f} (version {version:.0f})")

    def on_request(number: int) -> None:
        if number % (options.requests // 10) == 0:
            note_memory()
        if number == options.requests // 2:
            publish()

    load.run(options.requests, on_request)
    note_memory()
    print(f"With a new version halfway: {load.summary()}\nMiB at each tenth: {', '.join(memory)}")


def _measure(given: dict[str, Any]) -> None:
    options = _Options.pick(given)
    options.require("model", "input")
    with tempfile.TemporaryDirectory() as folder:

        def publish() -> None:
            def copy(scratch: Path) -> None:
                shutil.copytree(options.model, scratch)

            add_version(Path(folder), copy, read_description(Path(options.model)))

        publish()
        command = [sys.executable, "-m", "nmt_tf.serve", f"--model={folder}", "--port=0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                _compare(options, int(server.stdout.readline().rpartition(":")[2]), publish)
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(Command("benchmarks.server", __doc__, (_Options,), _measure).run(sys.argv[1:]))
