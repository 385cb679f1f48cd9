"""The processor's name; as a command, the GFLOPS that its cores, or its first GPU, reach on a large float32 product."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nmt_tf.config.training import usable_cores
from nmt_tf.process import start_tensorflow, tune_process

_TRIALS, _PRODUCTS = 10, 10


def cpu_name() -> str:
    info = dict(re.findall(r"^(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    return f"{info.get('model name', 'unnamed')} (family {info.get('cpu family', 'unknown')}), {usable_cores()} cores"


def _peak_gflops() -> float:
    tune_process()
    start_tensorflow(usable_cores())
    import tensorflow as tf

    size, lanes = (8192, 1) if tf.config.list_physical_devices("GPU") else (1536, usable_cores())
    matrix = tf.random.normal([size, size])

    def multiply(_: int) -> float:
        return float(sum((matrix @ matrix)[0, 0] for _ in range(_PRODUCTS)))

    def seconds() -> float:
        began = time.perf_counter()
        with ThreadPoolExecutor(lanes) as threads:
            list(threads.map(multiply, range(lanes)))
        return time.perf_counter() - began

    return 2 * size**3 * _PRODUCTS * lanes / min(seconds() for _ in range(_TRIALS)) / 1e9


if __name__ == "__main__":
    print("GFLOPS:", _peak_gflops())
