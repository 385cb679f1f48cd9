"""Target tokens a second in fine-tuning t5-small on a CPU: nmt_tf with its default flags, and `transformers`."""

import argparse
import contextlib
import json
import re
import statistics
import tempfile
from pathlib import Path
from typing import Any

import nmt_tf
from benchmarks.processes import PEER_SCRIPTS, PROCESS_SETTINGS, peer_python, run
from nmt_tf.config.training import usable_cores
from nmt_tf.pretrained.model_files import ModelFiles
from nmt_tf.training.pace import StepReport

_MODEL, _PROMPT = "google-t5/t5-small", "translate English to French: "
_READING_EVERY = 10  # steps, over which nmt_tf reports its speed


class _Enough(Exception):
    pass


def _ours(own: nmt_tf.Run, flags: dict[str, Any], steps: int, untimed: int) -> float:
    speeds = []

    def on_step(report: StepReport) -> None:
        if report.step > untimed and (report.step % _READING_EVERY == 0 or report.step == steps):
            speeds.append(report.tokens_per_second)
        if report.step == steps:
            raise _Enough

    with contextlib.suppress(_Enough):
        own.train(init_from=_MODEL, export=False, on_step=on_step, **flags)
    return statistics.harmonic_mean(speeds)


def _theirs(python: Path, request: Path, untimed: int) -> float:
    log = run([python, PEER_SCRIPTS / "transformers_training.py", request], PROCESS_SETTINGS).log
    steps = re.findall(r"step \d+: (\d+) target tokens in (\S+) s", log)[untimed:]
    return sum(int(tokens) for tokens, _ in steps) / sum(float(seconds) for _, seconds in steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", required=True, help="English-French pairs, such as CORPORA/software/train")
    parser.add_argument("--precision", choices=("float32", "mixed_bfloat16"), default="float32", help="of both")
    parser.add_argument("--steps", type=int, default=50, help="of which the first fifth, up to 10, is not timed")
    parser.add_argument("--work_dir", type=Path, default=Path("runs/benchmarks"), help="where the peer is installed")
    parser.add_argument("--python", type=Path, help="an interpreter that has torch and transformers already")
    arguments = parser.parse_args()
    steps, untimed = arguments.steps, min(_READING_EVERY, arguments.steps // 5)
    python = arguments.python or peer_python("transformers", arguments.work_dir)
    data: dict[str, Any] = {"train": arguments.train, "source_lang": "en", "target_lang": "fr"}

    nmt_tf.tune_process()
    with tempfile.TemporaryDirectory() as folder:
        own, file = nmt_tf.Run(Path(folder) / "run"), Path(folder) / "request.json"
        ours = _ours(own, data | {"precision": arguments.precision}, steps, untimed)
        sources, targets = zip(*nmt_tf.audit(**data).data["train"], strict=True)
        request: dict[str, Any] = {
            "model": str(ModelFiles.find(_MODEL).folder),
            "prompt": _PROMPT,
            "cores": usable_cores(),
        }
        request |= {"sources": sources, "targets": targets, "steps": steps, "precision": arguments.precision}
        request |= {"tokens": own.options["batch_tokens"], "max_length": own.options["max_length"]}
        print(f"nmt_tf: {ours:,.0f} target tokens a second")
        for name, is_tuned in (("transformers", False), ("transformers, tuned", True)):
            file.write_text(json.dumps(request | {"is_tuned": is_tuned}), encoding="utf-8")
            theirs = _theirs(python, file, untimed)
            print(f"{name}: {theirs:,.0f}; nmt_tf is {ours / theirs:.2f} times as fast")


if __name__ == "__main__":
    main()
