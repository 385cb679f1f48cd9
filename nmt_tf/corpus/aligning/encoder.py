"""The sentence encoder of --encoder, which runs in a process of its own.

Training must load TensorFlow itself, with its own threads and workers, and the encoder's gigabyte is freed this way.
"""

import atexit
import functools
import importlib
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Executor

import numpy as np

from nmt_tf.corpus.processes import process_pool
from nmt_tf.errors import UserError
from nmt_tf.process import tune_command

Encoder = Callable[[Sequence[str]], np.ndarray]  # gives [texts, width]

_IDLE_SECONDS = 20
_AT_ONCE = 1024  # texts; a process that is exiting waits for the task in hand


def encoder_named(name: str) -> Encoder | None:
    """Nothing is loaded until it is called."""
    return functools.partial(_vectors, name) if name else None


def _vectors(name: str, texts: Sequence[str]) -> np.ndarray:
    parts = (list(texts[start : start + _AT_ONCE]) for start in range(0, len(texts), _AT_ONCE))
    try:
        return np.concatenate([_pool().submit(_in_the_process, name, part).result() for part in parts])
    except BrokenExecutor:
        _pool.cache_clear()
        raise UserError("the process of --encoder was killed", "free some memory, and run again") from None


@functools.cache
def _pool() -> Executor:
    pool = process_pool(1, _IDLE_SECONDS)
    atexit.register(pool.shutdown)
    return pool


def _in_the_process(name: str, texts: list[str]) -> np.ndarray:
    tune_command()
    return importlib.import_module("nmt_tf.pretrained.sentence_encoder").loaded(name)(texts)
