"""The time to 30 BLEU on Multi30k's validation set, and what OpenNMT-tf's own recipe reaches in three times that.

Both train the tiny Transformer with 8,000 subwords, are timed from the start of their process, and search greedily.
"""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.processes import as_flags, run
from benchmarks.trainers import opennmt_command
from benchmarks.workload import SHAPES, VOCAB_SIZE, Workload
from nmt_tf.formats.lines import read_lines
from nmt_tf.scoring.metrics import Scorer

_GOAL = 30
_RECIPE = {"batch_tokens": 1024, "warmup_steps": 300, "max_steps": 1800, "dropout": 0.05, "validate_every": 600}


def _ours(workload: Workload, folder: Path) -> float:
    names = {"train_source": "source", "train_target": "target"} | {n: n for n in ("valid_source", "valid_target")}
    flags = {flag: workload.folder / f"{name}.txt" for flag, name in names.items()}
    command = [sys.executable, "-m", "nmt_tf.train", *as_flags({**flags, **_RECIPE, "vocab_size": VOCAB_SIZE})]
    began = time.monotonic()
    log = run([*command, f"--run_dir={folder}"], until=f"step {_RECIPE['max_steps']:,}: validation").log
    seconds, bleu = time.monotonic() - began, float(re.findall(r"validation BLEU ([\d.]+)", log)[-1])
    print(f"nmt_tf: {bleu:.1f} BLEU after {seconds:.0f} s", flush=True)
    if bleu < _GOAL:
        sys.exit(f"That is below {_GOAL}.")
    return seconds


def _peer(workload: Workload, folder: Path, seconds: float) -> None:
    """Train OpenNMT-tf until its first checkpoint after `seconds`, and print that checkpoint's BLEU."""
    config = {"train": {"save_checkpoints_steps": 5}, "params": {"beam_width": 1, "maximum_decoding_length": 60}}
    began = time.monotonic()
    log = run(opennmt_command(workload, folder, config, "train"), until="Saved checkpoint", after=seconds).log
    spent, steps, output = time.monotonic() - began, re.findall(r"ckpt-(\d+)", log)[-1], folder / "output"
    files = {"features_file": workload.folder / "valid_source.pieces", "predictions_file": output}
    run(opennmt_command(workload, folder, config, "infer", *as_flags(files)))
    translations = [line.replace(" ", "").replace("▁", " ").strip() for line in read_lines(output)]
    bleu, _ = Scorer("de").bleu_and_chrf(translations, read_lines(workload.folder / "valid_target.txt"))
    print(f"OpenNMT-tf: {bleu:.1f} BLEU after {spent:.0f} s and {steps} steps")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", default="", help="a local folder that holds Multi30k")
    parser.add_argument("--work_dir", type=Path, default="runs/benchmark", help="where the peer's environment goes")
    options = parser.parse_args()
    workload = Workload.prepare(options.work_dir.absolute(), options.data_dir, SHAPES["tiny"])
    with tempfile.TemporaryDirectory(dir=workload.folder) as folder:
        _peer(workload, Path(folder), 3 * _ours(workload, Path(folder, "ours")))


if __name__ == "__main__":
    main()
