"""Check nmt_tf.convert against the transformers library, on real configurations and tokenisers with seeded weights."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from nmt_tf.formats.lines import read_lines
from nmt_tf.process import start_tensorflow, tune_process

_GREEDY_TOKENS = 12


def _module(python: str, name: str, **flags: object) -> None:
    subprocess.run([python, "-m", name, *(f"--{flag}={value}" for flag, value in flags.items())], check=True)


def _compare(run: Path, reference: Path, texts: list[str]) -> None:
    import tensorflow as tf

    from nmt_tf.models import load_model
    from nmt_tf.serving.stored_model import StoredModel
    from nmt_tf.text.tokenizer import Tokenizer
    from nmt_tf.text.vocabulary import Vocabulary

    expected = json.loads((reference / "expected.json").read_text(encoding="utf-8"))
    vocabulary, model = Vocabulary.load(run / "vocabulary"), load_model(run / "best.keras")
    for side, subwords in (("source", vocabulary.source), ("target", vocabulary.target)):
        ids = Tokenizer(subwords, vocabulary.ids).encode_with_prefix(tf.constant(texts)).to_list()
        equal = sum([*ours, vocabulary.ids.end] == theirs for ours, theirs in zip(ids, expected[side], strict=True))
        print(f"{side} ids equal: {equal:,} of {len(texts):,} texts")
    with np.load(reference / "logits.npz") as batch:
        difference = np.abs(model([batch["source"], batch["target"]]).numpy() - batch["logits"]).max()
        print(f"logits: largest difference {difference:.1e}, largest value {np.abs(batch['logits']).max():.1f}")
    rows = StoredModel.find(run / "export", {"beam_size": 1}).load().translate(texts[: len(expected["greedy"])])
    equal = sum(row.translation.split() == text.split() for row, text in zip(rows, expected["greedy"], strict=True))
    print(f"greedy text equal: {equal} of {len(rows)}, of which {len(set(expected['greedy']))} differ from each other")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True, help="a Marian folder; its weights are not used")
    parser.add_argument("--input", required=True, type=Path, help="plain sentences in its source language")
    parser.add_argument("--python", required=True, help="an interpreter that has torch, transformers and sentencepiece")
    parser.add_argument("--work_dir", type=Path, help="where to keep the models; a temporary folder if not given")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        seeded, run = ((options.work_dir or Path(temporary)) / name for name in ("seeded", "run"))
        texts = read_lines(options.input)
        request = json.dumps({"model": options.model, "output": str(seeded), "texts": texts, "tokens": _GREEDY_TOKENS})
        subprocess.run([options.python, "-m", "benchmarks.marian_reference"], input=request.encode(), check=True)
        _module(sys.executable, "nmt_tf.convert", model=seeded, run_dir=run)
        _module(sys.executable, "nmt_tf.export", run_dir=run, max_output_length=_GREEDY_TOKENS, split_sentences=False)
        tune_process()
        start_tensorflow()
        _compare(run, seeded, texts)


if __name__ == "__main__":
    main()
