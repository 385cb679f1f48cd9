"""How the time of a beam-search step depends on the length already produced, for each architecture.

Untrained tiny presets are forced to each length, so only speed is measured.
"""

import dataclasses
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np

from nmt_tf.cli.command import Command
from nmt_tf.config.architecture import MODEL_CONFIGS
from nmt_tf.config.data import TokenIds
from nmt_tf.config.models import ModelConfig
from nmt_tf.config.options import Options, option
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.process import start_tensorflow

_IDS = TokenIds(size=8000, pad=0, unknown=1, start=2, end=3)
_SENTENCES, _SOURCE_TOKENS, _BEAMS = 16, 16, 4
_EARLY, _LATE = slice(8, 72), slice(192, 256)  # of the steps


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Benchmark"""

    rounds: int = option(5, "Times that each search is timed; the median is used.", minimum=1)


def _step_seconds(config: ModelConfig, rounds: int) -> np.ndarray:
    """Each step's seconds, as [rounds, steps], from timestamps that the search takes at the start of every step."""
    import tensorflow as tf

    from nmt_tf.models import build_model
    from nmt_tf.search.beam import beam_search
    from nmt_tf.search.common import Limits

    model, steps = build_model(config, _IDS), _LATE.stop
    source = tf.random.uniform([_SENTENCES, _SOURCE_TOKENS], 4, _IDS.size, tf.int32, seed=0)
    starts = tf.Variable(tf.zeros(steps + 1, tf.float64))

    def step(tokens: tf.Tensor, position: tf.Tensor, state: Any, memory: Any) -> Any:
        with tf.control_dependencies([tokens]):
            starts.scatter_nd_update([[position]], [tf.timestamp()])
        return model.step(tokens, position, state, memory)

    clocked: Any = SimpleNamespace(ids=_IDS, encode=model.encode, initial_state=model.initial_state, step=step)

    @tf.function(autograph=False)
    def search() -> tuple[tf.Tensor, tf.Tensor]:
        found = beam_search(clocked, source, Limits(tf.fill([_SENTENCES], steps), steps), _BEAMS, 1.0)
        return found.tokens, starts.read_value()

    search()  # traces, and compiles kernels
    return np.diff([search()[1] for _ in range(rounds)])


def _measure(given: dict[str, Any]) -> None:
    rounds = _Options.pick(given).rounds
    start_tensorflow()
    spans = [f"ms a step, steps {span.start + 1} to {span.stop}" for span in (_EARLY, _LATE)]
    print(f"| model | {' | '.join(spans)} | ratio |\n|---|---|---|---|")
    for name, config in MODEL_CONFIGS.items():
        if config.TASK != TRANSLATION:
            continue
        seconds = _step_seconds(config(), rounds)
        early, late = (1000 * np.median(seconds[:, span]) for span in (_EARLY, _LATE))
        print(f"| {name} | {early:.2f} | {late:.2f} | {late / early:.2f} |", flush=True)


if __name__ == "__main__":
    sys.exit(Command("benchmarks.step_cost", __doc__, (_Options,), _measure).run(sys.argv[1:]))
