"""What back-translation and subword sampling give a model of 10,000 pairs.

The pairs are Multi30k's first, from English into German. The German side of its other 19,000 is the monolingual text.
"""

import argparse
from pathlib import Path
from typing import Any

import nmt_tf
from nmt_tf.corpus import multi30k

_PAIRS = 10_000
_COMMON: dict[str, Any] = {
    "preset": "tiny",
    "encoder_layers": 3,
    "decoder_layers": 2,
    "vocab_size": 4000,
    "dropout": 0.2,
    "optimizer": "muon",
    "learning_rate": 0.004,
    "weight_decay": 0.3,
    "warmup_steps": 100,
    "max_steps": 2400,
    "validate_every": 1200,
    "average_last": 1,
    "patience": 0,
}


def _write_text(folder: Path, data_dir: str) -> None:
    for split in ("train", "valid", "test"):
        pairs = multi30k.read_split(split, "en", "de", data_dir)
        files = {f"{split}.en": pairs.sources[:_PAIRS], f"{split}.de": pairs.targets[:_PAIRS]}
        for name, lines in (files | ({"mono.de": pairs.targets[_PAIRS:]} if split == "train" else {})).items():
            (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _train(folder: Path, name: str, source: str, target: str, **flags: Any) -> None:
    files: dict[str, Any] = {
        f"{split}_{side}": folder / f"{split}.{language}"
        for split in ("train", "valid", "test")
        for side, language in (("source", source), ("target", target))
    }
    run = nmt_tf.Run(folder / name)
    files |= {"source_lang": source, "target_lang": target}
    scores = run.train(**_COMMON | files | flags)
    print(f"{name}: validation BLEU {max(each['bleu'] for each in run.validations):.1f}; on the test set:\n{scores}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=("plain", "sampling", "back_translation"))
    parser.add_argument("--data_dir", default="", help="a local folder that holds Multi30k")
    parser.add_argument("--work_dir", type=Path, default=Path("runs/little_data"))
    options = parser.parse_args()
    (folder := options.work_dir.absolute()).mkdir(parents=True, exist_ok=True)
    if not (folder / "test.de").exists():
        _write_text(folder, options.data_dir)
    nmt_tf.tune_process()
    flags: dict[str, Any] = {"subword_sampling": 0.1} if options.run == "sampling" else {}
    if options.run == "back_translation":
        if not (folder / "mono.en").exists():
            _train(folder, "reverse", "de", "en", max_steps=1200)
            nmt_tf.load(folder / "reverse", top_k=10).translate_file(
                folder / "mono.de", folder / "mono.en", sample=True
            )
        sides = (("train_source", "en"), ("train_target", "de"))
        flags = {flag: [folder / f"train.{code}", folder / f"mono.{code}"] for flag, code in sides}
        flags["corpus_weights"] = "1,1"
    _train(folder, options.run, "en", "de", **flags)


if __name__ == "__main__":
    main()
