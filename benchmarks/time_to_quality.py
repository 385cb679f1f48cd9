"""The time to 35 BLEU on Multi30k's validation set, for nmt_tf, OpenNMT-tf and Marian.

All train the tiny Transformer on the same subwords and batch size, are timed from the start of their process, and
search greedily. A peer's checkpoints are scored afterwards, off the clock, and its first to reach the goal counts.
nmt_tf is scored only at the end of its run, on the clock. OpenNMT-tf gets our process settings, which speed it up.
"""

import argparse
import dataclasses
import functools
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import ctranslate2
import numpy as np

from benchmarks.processes import PROCESS_SETTINGS, as_flags, run
from benchmarks.trainers import marian_training, nmt_tf_command, opennmt_command, opennmt_config
from benchmarks.workload import SHAPES, Workload
from nmt_tf.config.training import TrainingConfig
from nmt_tf.formats.lines import read_lines
from nmt_tf.scoring.metrics import Scorer

_GOAL = 35
_SAVE_EVERY = 100
_HOPELESS = _GOAL - 1.5  # checkpoints before one that scores this low are not scored
_LONGEST_OUTPUT = 60
_ADAM = TrainingConfig()
_MARIAN_CONFIG = "special:model.yml"


class Recipe(NamedTuple):
    steps: int
    learning_rate: float
    warmup_steps: int
    dropout: float


class Reading(NamedTuple):
    step: int
    seconds: float
    bleu: float


def _nmt_tf(precision: str, workload: Workload, recipe: Recipe, folder: Path) -> Iterator[Reading]:
    command = nmt_tf_command(
        workload,
        folder,
        **{name: workload.folder / f"{name}.txt" for name in ("valid_source", "valid_target")},
        min_output_length=1,
        max_output_length=_LONGEST_OUTPUT,
        text_policy="strip_spans",  # the peers have no slots to learn either
        precision=precision,
        learning_rate=recipe.learning_rate,
        warmup_steps=recipe.warmup_steps,
        validate_every=recipe.steps,
    )
    began = time.time()
    log = run(command, until=f"step {recipe.steps:,}: validation").log
    yield Reading(recipe.steps, time.time() - began, float(re.findall(r"validation BLEU ([\d.]+)", log)[-1]))


def _opennmt(workload: Workload, recipe: Recipe, folder: Path) -> Iterator[Reading]:
    config = opennmt_config(workload, recipe.steps, beams=1)
    config["train"] |= {"save_checkpoints_steps": _SAVE_EVERY, "keep_checkpoint_max": recipe.steps}
    config["params"] |= {
        "optimizer": "AdamWithScheduledDecay",
        "optimizer_params": {
            "beta_1": _ADAM.momentum,
            "beta_2": _ADAM.adam_beta2,
            "global_clipnorm": _ADAM.clip_norm,
            "weight_decay": _ADAM.weight_decay,
        },
        "learning_rate": recipe.learning_rate,
        "decay_type": "CosineAnnealing",
        "decay_params": {"max_step": recipe.steps, "warmup_steps": recipe.warmup_steps},
        "minimum_decoding_length": 0,
        "maximum_decoding_length": _LONGEST_OUTPUT,
    }
    began = time.time()
    run(opennmt_command(workload, folder, config, "train"), PROCESS_SETTINGS)
    for step in range(recipe.steps, 0, -_SAVE_EVERY):
        saved, output = folder / "model" / f"ckpt-{step}", folder / f"{step}.pieces"
        files = as_flags({"features_file": workload.folder / "valid_source.pieces", "predictions_file": output})
        run(opennmt_command(workload, folder, config, f"--checkpoint_path={saved}", "infer", *files))
        yield Reading(step, saved.with_suffix(".index").stat().st_mtime - began, _bleu(workload, read_lines(output)))


def _marian(workload: Workload, recipe: Recipe, folder: Path) -> Iterator[Reading]:
    # Marian has no schedule that ends at zero. This one falls to a twentieth during the run's second half.
    factor = 0.05 ** (10 / (recipe.steps / 2))
    schedule = f"""
        --learn-rate {recipe.learning_rate} --lr-warmup {recipe.warmup_steps} --save-freq {_SAVE_EVERY}
        --optimizer-params {_ADAM.momentum} {_ADAM.adam_beta2} 1e-9 {_ADAM.weight_decay} --clip-norm 0
        --lr-decay {factor} --lr-decay-strategy batches --lr-decay-start {recipe.steps // 2} --lr-decay-freq 10
    """
    began = time.time()
    run(marian_training(workload, folder, *schedule.split()))
    for step in range(recipe.steps, 0, -_SAVE_EVERY):
        saved = folder / ("model.npz" if step == recipe.steps else f"model.iter{step}.npz")
        yield Reading(step, saved.stat().st_mtime - began, _bleu(workload, _translated_by_ctranslate2(workload, saved)))


def _translated_by_ctranslate2(workload: Workload, marian_model: Path) -> list[str]:
    """pymarian 1.12.42 trains a pre-norm Transformer well, but its decoder writes nonsense with it."""
    weights = dict(np.load(marian_model))
    weights[_MARIAN_CONFIG] = np.append(np.trim_zeros(weights[_MARIAN_CONFIG]), np.int8(0))  # one final zero, not more
    model, converted = marian_model.with_name("trimmed.npz"), marian_model.with_name("converted")
    np.savez(model, **weights)
    vocabulary = workload.folder / "marian.yml"
    ctranslate2.converters.MarianConverter(str(model), [str(vocabulary)] * 2).convert(str(converted), force=True)
    sources = [line.split(" ") for line in read_lines(workload.folder / "valid_source.pieces")]
    engine = ctranslate2.Translator(str(converted))
    results = engine.translate_batch(sources, max_batch_size=32, beam_size=1, max_decoding_length=_LONGEST_OUTPUT)
    return [" ".join(result.hypotheses[0]) for result in results]


def _bleu(workload: Workload, lines_of_pieces: list[str]) -> float:
    translations = [line.replace(" ", "").replace("▁", " ").strip() for line in lines_of_pieces]
    return Scorer("de").bleu_and_chrf(translations, read_lines(workload.folder / "valid_target.txt"))[0]


_OURS = Recipe(1400, 0.008, 400, 0.05)
# Each function trains, and then gives its readings from the last to the first.
_SYSTEMS: dict[str, tuple[Callable[[Workload, Recipe, Path], Iterator[Reading]], Recipe]] = {
    "nmt_tf": (functools.partial(_nmt_tf, "prefer_bfloat16"), _OURS),
    "nmt_tf-float32": (functools.partial(_nmt_tf, "float32"), _OURS),
    "OpenNMT-tf": (_opennmt, Recipe(2600, 0.007, 400, 0.05)),
    "Marian": (_marian, Recipe(2400, 0.007, 400, 0.1)),
}


def _first_to_reach_the_goal(name: str, workload: Workload, recipe: Recipe) -> Reading:
    """If no reading reaches the goal, the last one."""
    config = dataclasses.replace(workload.shape.config, dropout=recipe.dropout)
    workload = dataclasses.replace(workload, shape=workload.shape._replace(config=config, steps=recipe.steps))
    readings = []
    with tempfile.TemporaryDirectory(dir=workload.folder) as folder:
        for reading in _SYSTEMS[name][0](workload, recipe, Path(folder)):
            print(
                f"{name}, {recipe}: {reading.bleu:.2f} BLEU at step {reading.step}, {reading.seconds:.0f} s", flush=True
            )
            readings.append(reading)
            if reading.bleu < _HOPELESS:
                break
    return min((reading for reading in readings if reading.bleu >= _GOAL), default=readings[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", default="", help="a local folder that holds Multi30k")
    parser.add_argument("--work_dir", type=Path, default="runs/benchmark", help="where the peers' environments go")
    parser.add_argument("--systems", nargs="+", choices=_SYSTEMS, default=list(_SYSTEMS))
    for field, kind in Recipe.__annotations__.items():
        parser.add_argument(f"--{field}", type=kind, help="to try in place of each system's own")
    options = parser.parse_args()
    tried = {field: value for field in Recipe._fields if (value := getattr(options, field)) is not None}
    workload = Workload.prepare(options.work_dir.absolute(), options.data_dir, SHAPES["tiny"])
    results = {
        name: _first_to_reach_the_goal(name, workload, _SYSTEMS[name][1]._replace(**tried)) for name in options.systems
    }
    first = results[options.systems[0]]
    print(f"| system | reached {_GOAL} | BLEU | steps | seconds |")
    for name, (step, seconds, bleu) in results.items():
        reached = "yes" if bleu >= _GOAL else "no"
        print(f"| {name} | {reached} | {bleu:.1f} | {step:,} | {seconds:,.0f} ({seconds / first.seconds:.2f}) |")


if __name__ == "__main__":
    main()
