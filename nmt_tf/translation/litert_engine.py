"""An export's signatures with the network in LiteRT. The text stages and the searches are the SavedModel's own code.

A request's rows are dealt out to lanes, each a thread with its own core and interpreter. A request that cannot be
divided gets an interpreter with several threads instead. One more lane serves the requests that arrive meanwhile.
"""

import concurrent.futures
import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nmt_tf.config.training import usable_cores
from nmt_tf.process import native_stderr_discarded
from nmt_tf.runs.exports import LITERT_GRAPH, LITERT_NETWORK
from nmt_tf.translation.hosted_graph import HostedGraph
from nmt_tf.translation.litert_network import LiteRtNetwork

_Feeds = Mapping[str, Sequence[Any] | np.ndarray]
_HOST_FUNCTIONS = [name for name in vars(LiteRtNetwork) if not name.startswith("_")]  # a stored graph may call any
_MOST_LANES, _MOST_BYTES = 8, 10**9  # beyond two lanes, of weights in all, as each interpreter packs its own copy
_BYTES_FOR_A_THREAD = 15_000_000  # a step of a smaller network is over before a further thread has helped
_lane, _has_greeted, _greeting = threading.local(), threading.Event(), threading.Lock()


class LiteRtEngine:
    def __init__(self, folder: Path) -> None:
        content, cores = (folder / LITERT_NETWORK).read_bytes(), usable_cores()
        size = len(content)
        self._lanes = min(cores, _MOST_LANES, max(2, _MOST_BYTES // size))
        self._most_threads = min(cores, _MOST_LANES, 1 + size // _BYTES_FOR_A_THREAD)
        self._lane_threads = min(self._most_threads, cores // self._lanes)
        self._network = functools.cache(lambda lane, threads: LiteRtNetwork(content, threads))
        self._network(0, self._most_threads)  # which refuses a damaged file, and packs nothing yet
        self._graph = HostedGraph(folder / LITERT_GRAPH, {name: _in_this_lane(name) for name in _HOST_FUNCTIONS})
        self.definitions = self._graph.definitions
        # The caller's own thread only waits, or Ctrl-C would reach it as an error of a PyFunc op.
        self._threads = [concurrent.futures.ThreadPoolExecutor(1) for _ in range(self._lanes + 1)]

    def run(self, outputs: Mapping[str, str], feeds: _Feeds, has_the_cores: bool) -> dict[str, np.ndarray]:
        """As a session's. Each tensor has a row for each text."""
        is_over = threading.Event()

        def run_share(lane: int, threads: int, rows: np.ndarray) -> dict[str, np.ndarray]:
            _lane.network, _lane.is_over = self._network(lane, threads), is_over
            if not _has_greeted.is_set():  # XNNPACK announces itself on standard error, once in a process
                with _greeting, native_stderr_discarded():
                    _lane.network.pack_weights()
                    _has_greeted.set()
            return self._graph.run(outputs, {name: np.asarray(column)[rows] for name, column in feeds.items()})

        shares = _shares(_sizes(feeds), self._lanes if has_the_cores else 1)
        threads = 1 if not has_the_cores else self._lane_threads if shares[1:] else self._most_threads
        first_lane = 0 if has_the_cores else self._lanes
        jobs = [
            self._threads[lane].submit(run_share, lane, threads, own) for lane, own in enumerate(shares, first_lane)
        ]
        try:
            results = [job.result() for job in jobs]
        finally:  # after Ctrl-C or one lane's failure, the others stop at their next step
            is_over.set()
            concurrent.futures.wait(jobs)
        order = np.argsort(np.concatenate(shares))
        return {name: np.concatenate([own[name] for own in results])[order] for name in outputs}


def _in_this_lane(method: str) -> Callable[..., Any]:
    def call(*arrays: np.ndarray) -> Any:
        if _lane.is_over.is_set():
            raise concurrent.futures.CancelledError
        return getattr(_lane.network, method)(*arrays)

    return call


def _sizes(feeds: _Feeds) -> np.ndarray:
    """Of each row's texts."""
    return np.array(
        [sum(len(own) for own in row if isinstance(own, bytes)) for row in zip(*feeds.values(), strict=True)]
    )


def _shares(sizes: np.ndarray, lanes: int) -> list[np.ndarray]:
    """The rows of each lane. Each row, from the longest down, goes to the lane that has least."""
    if not len(sizes) or 3 * sizes.max() >= 2 * sizes.sum():
        return [np.arange(len(sizes))]
    shares: list[list[int]] = [[] for _ in range(lanes)]
    totals = [0] * lanes
    for row in np.argsort(-sizes, kind="stable"):
        lane = totals.index(min(totals))
        shares[lane].append(row)
        totals[lane] += sizes[row] + 1
    return [np.array(share) for share in shares if share]
