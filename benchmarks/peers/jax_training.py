"""Trains from the folders that benchmarks.gpu wrote, in each precision. JAX only compiles and runs their StableHLO."""

import argparse
import functools
import math
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import jax.extend
import numpy as np

from benchmarks.peers.gpu_case import PRECISIONS, Case

_GROW_SCALE_AFTER = 2000  # steps without an overflow, as in nmt_tf.training.progress


def _compile(case: Case, name: str) -> Any:
    text = (case.folder / f"{name}.mlir").read_text(encoding="utf-8")
    options = jax.extend.backend.get_compile_options(num_replicas=1, num_partitions=1)
    return jax.extend.backend.get_backend().compile_and_load(text, jax.devices()[:1], options)


def _first_variables(case: Case) -> dict[str, jax.Array]:
    """The weights, and Adam's state."""
    variables = {"updates": np.zeros([], np.int64)}
    for name, weight in case.first_weights().items():
        variables[name] = weight
        variables[f"first_moment/{name}"] = np.zeros_like(weight)
        variables[f"second_moment/{name}"] = np.zeros_like(weight)
    return jax.device_put(variables)


def _train(case: Case, programs: dict[str, Any], precision: str, dropout_seed: int) -> str:
    """What `Trainer` and `Optimizer` do in Python between the programs: loss scaling, skipping and clipping."""
    variables, random = _first_variables(case), np.random.default_rng(dropout_seed)

    def run(name: str, *inputs: Any) -> list[jax.Array]:
        return programs[name].execute([*jax.device_put(inputs), *(variables[each] for each in case.programs[name])])

    is_scaled, clip_norm = precision == "mixed_float16", case.options["clip_norm"]
    scale = case.options["initial_loss_scale"] if is_scaled else 1.0
    steps_at_scale = skipped = 0
    losses, epoch_ends = [], []
    for step, (rate, batch) in enumerate(case.steps(), 1):
        tokens, seed = case.tokens(batch), random.integers(2**32, size=2)
        loss, flat = run(f"gradient_{precision}_{batch.shape[-1]}", *batch, seed, np.float32(scale / tokens))
        losses.append(float(loss) / tokens)
        norm = float(run("norm", flat)[0]) / scale
        if not math.isfinite(losses[-1]) or (not math.isfinite(norm) and scale <= 1):
            return f"diverged at step {step}"
        if math.isfinite(norm):
            clipping = clip_norm / norm if 0 < clip_norm < norm else 1.0
            updated = run("update", flat, np.float32(clipping / scale), np.float32(rate))
            variables.update(zip(case.programs["update"], updated, strict=True))
            steps_at_scale += 1
        else:
            scale, steps_at_scale, skipped = scale / 2, 0, skipped + 1
        if is_scaled and steps_at_scale >= _GROW_SCALE_AFTER:
            scale, steps_at_scale = scale * 2, 0
        if step % len(case.epoch) == 0:
            jax.block_until_ready(variables)
            epoch_ends.append(time.perf_counter())
    return f"{case.summary(losses, epoch_ends)}; {skipped} steps skipped, last loss scale {scale:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="such as runs/gpu/*")
    folders = parser.parse_args().folders
    jax.config.update("jax_enable_x64", True)  # the dropout seed and the count of updates are int64
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}", flush=True)
    for case in map(Case, folders):
        with ThreadPoolExecutor() as threads:
            compiled = threads.map(functools.partial(_compile, case), case.programs)
            programs = dict(zip(case.programs, compiled, strict=True))
        # The second float32 run shows how much the loss differs by chance.
        for precision, seed in [*((precision, 1) for precision in PRECISIONS), ("float32", 2)]:
            result = _train(case, programs, precision, seed)
            print(f"{case.folder.name}, {precision}, dropout seed {seed}: {result}", flush=True)


if __name__ == "__main__":
    main()
