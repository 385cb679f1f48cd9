"""How the time of a beam-search step depends on the length already produced, for each architecture.

Untrained tiny presets are forced to each length, so only speed is measured.
"""

import dataclasses
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from nmt_tf.cli.command import Command
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.config.data import TokenIds
from nmt_tf.config.models import MODEL_CONFIGS, ModelConfig
from nmt_tf.config.options import Options, option

_IDS = TokenIds(size=8000, pad=0, unknown=1, start=2, end=3)
_SENTENCES, _SOURCE_TOKENS, _BEAMS = 16, 16, 4
_EARLY, _LATE = (8, 72), (192, 256)  # ranges of steps


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Benchmark"""

    rounds: int = option(5, "Times that each search is timed; the median is used.", minimum=1)


def _timer(config: ModelConfig) -> Callable[[int], float]:
    """Gives a function from a number of steps to the seconds that a search of so many takes."""
    import tensorflow as tf

    from nmt_tf.models import build_model
    from nmt_tf.search.beam import beam_search
    from nmt_tf.search.common import Limits

    model = build_model(config, _IDS)
    source = tf.random.uniform([_SENTENCES, _SOURCE_TOKENS], 4, _IDS.size, tf.int32, seed=0)

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)], autograph=False)
    def search(steps: tf.Tensor) -> tf.Tensor:
        return beam_search(model, source, Limits(tf.fill([_SENTENCES], steps - 1), _LATE[1]), _BEAMS, 1.0).tokens

    def seconds(steps: int) -> float:
        began = time.perf_counter()
        search(steps).numpy()
        return time.perf_counter() - began

    seconds(_LATE[1])  # traces, and compiles kernels
    return seconds


def _measure(given: dict[str, Any]) -> None:
    rounds = _Options.pick(given).rounds
    start_tensorflow()
    spans = [f"ms a step, steps {first + 1} to {last}" for first, last in (_EARLY, _LATE)]
    print(f"| model | {' | '.join(spans)} | ratio |\n|---|---|---|---|")
    for name, config in MODEL_CONFIGS.items():
        seconds = _timer(config())
        times = [{steps: seconds(steps) for steps in (*_EARLY, *_LATE)} for _ in range(rounds)]
        early, late = (
            1000 * statistics.median(each[last] - each[first] for each in times) / (last - first)
            for first, last in (_EARLY, _LATE)
        )
        print(f"| {name} | {early:.2f} | {late:.2f} | {late / early:.2f} |", flush=True)


if __name__ == "__main__":
    sys.exit(Command("benchmarks.step_cost", __doc__, (_Options,), _measure).run(sys.argv[1:]))
