"""Loading TensorFlow, which the library does only once the input has been checked."""

import contextlib
import ctypes
import gc
import importlib
import os
import platform
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_tf.config.search import LANES
from nmt_tf.config.training import usable_cores

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h

_may_tune = _is_command = False


def tune_process() -> None:
    """Let nmt_tf change settings of the whole process when it loads TensorFlow, as the commands do.

    These are TensorFlow's threads and kernel cache, malloc's thresholds and the garbage collector's. They make training
    and translation on a CPU faster. Call this before TensorFlow is imported. An environment variable that is already
    set is left alone.
    """
    global _may_tune
    _may_tune = True


def tune_command() -> None:
    """As `tune_process`, for a process that will do one job and end."""
    global _is_command
    _is_command = True
    tune_process()
    if os.getpid() == 1:  # as in a container; the system ignores a signal for which this process has no handler
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def start_tensorflow(jobs: int = LANES, kernels: int = 16384, optimises: bool = True) -> None:
    """`jobs` is how many jobs will run side by side, each on a core of its own. oneDNN keeps `kernels` compiled.

    A process that only translates batches starts sooner, and runs about as fast, if it never `optimises` a graph.
    """
    if "tensorflow" in sys.modules:
        return
    if _may_tune:
        _tune(jobs, kernels)
    wants_logs = os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0"
    with contextlib.nullcontext() if wants_logs else native_stderr_discarded():
        tensorflow = importlib.import_module("tensorflow")
    if _is_command:  # which shows no traceback of bad input, and filtering slows every op that is traced
        tensorflow.debugging.disable_traceback_filtering()
        gc.freeze()  # or each full collection, and the exit, would visit all that TensorFlow has just made
    if _is_command and not optimises:
        tensorflow.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    if not wants_logs:  # it takes the tracing of several models for a mistake
        tensorflow.get_logger().setLevel("ERROR")


def turn_off_optimising(session_config: Any) -> None:
    options = session_config.graph_options
    options.rewrite_options.disable_meta_optimizer = True
    options.optimizer_options.do_function_inlining = True  # or each function would be optimised all the same
    options.place_pruned_graph = True


def _tune(jobs: int, kernels: int) -> None:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # or the first command takes the whole card
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    # oneDNN compiles a kernel for each shape, and an epoch's shapes overflow its default cache of 1,024.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(kernels))
    # Ops get threads of their own only where the jobs leave cores idle.
    has_idle_cores = usable_cores() >= 2 * jobs
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(usable_cores() if has_idle_cores else 1))
    _keep_freed_memory()
    gc.set_threshold(100_000)  # tracing makes millions of objects that live on, and each collection visits them


@contextlib.contextmanager
def native_stderr_discarded() -> Iterator[None]:
    """Some of TensorFlow's libraries write as they load, before they read the log level."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def release_freed_memory() -> None:
    """Return to the system what malloc has kept, as after a model was unloaded."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _keep_freed_memory() -> None:
    """By default malloc returns large blocks to the system, and every step pays page faults to get them back."""
    is_set = any(name.startswith("MALLOC_") for name in os.environ) or "malloc" in os.environ.get("GLIBC_TUNABLES", "")
    if platform.libc_ver()[0] == "glibc" and not is_set:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**30)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(_M_TOP_PAD, 2**28)
