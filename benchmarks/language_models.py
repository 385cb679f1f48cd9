"""Perplexity on held-out Tatoeba English: four networks beside KenLM's Kneser-Ney 5-gram, with one word vocabulary.

Needs KenLM's lmplz and query on the PATH; CMake and Boost build them from its source, which is on PyPI.
"""

import argparse
import re
import shutil
import sys
from pathlib import Path

from benchmarks.processes import as_flags, run
from benchmarks.workload import write_lines
from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.audit import Audit
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.formats.lines import read_lines
from nmt_tf.runs.folder import RunFolder
from nmt_tf.vocabulary.subwords import Vocabulary

_MODELS = {
    "LSTM": {"model": "rnn_lm", "cell": "lstm"},
    "Transformer": {"model": "transformer_lm"},
    "Elman": {"model": "rnn_lm", "cell": "elman"},
    "feed-forward": {"model": "ffnn_lm"},
}
_COMMON = {
    "preset": "tiny",
    "vocab_type": "word",
    "vocab_size": 5000,
    "classes": 16,
    "weight_decay": 0.1,
    "validate_every": 1000,
    "average_last": 2,
}
_TOKEN = re.compile(r"\w+|'\w+|[^\w\s]")


def _write_text(folder: Path, data_dir: str) -> dict[str, Path]:
    """Lowercased, with punctuation split off, and with no sentence twice in one set or in two."""
    corpus = load_corpus(
        DataConfig(corpus="tatoeba", source_lang=("fr",), target_lang=("en",), data_dir=data_dir), kind=Audit
    )
    seen: set[str] = set()
    files = {split: folder / f"{split}.txt" for split in ("test", "valid", "train")}
    for split, path in files.items():
        lines = dict.fromkeys(" ".join(_TOKEN.findall(line.lower())) for line in getattr(corpus, split).targets)
        write_lines(path, (line for line in lines if line not in seen))
        seen.update(lines)
    return files


def _kneser_ney(files: dict[str, Path], trained: RunFolder) -> float:
    """The 5-gram's perplexity. It reads the networks' token ids, so it also treats the unknown word as a token."""
    words, folder = Vocabulary.load(trained.vocabulary_dir).target.processor(), trained.path.parent
    for split in ("train", "test"):
        ids = (" ".join(str(words.encode(word)[0]) for word in line.split()) for line in read_lines(files[split]))
        write_lines(folder / f"{split}.ids", ids)
    arpa = folder / "5gram.arpa"
    run(
        ["lmplz", "--order=5", "--memory=1G", "--discount_fallback", f"--text={folder / 'train.ids'}", f"--arpa={arpa}"]
    )
    log = run(["sh", "-c", 'query -v summary "$0" < "$1"', arpa, folder / "test.ids"]).log
    return float(re.findall(r"including OOVs:\s+([\d.]+)", log)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data_dir", default="", help="a local folder that holds Tatoeba")
    parser.add_argument("--work_dir", type=Path, default="runs/language_models", help="where the runs go")
    parser.add_argument("--minutes", type=float, default=10, help="of training, for each network")
    options = parser.parse_args()
    if not all(map(shutil.which, ("lmplz", "query"))):
        sys.exit("Put KenLM's lmplz and query on the PATH.")
    options.work_dir.mkdir(parents=True, exist_ok=True)
    files = _write_text(options.work_dir, options.data_dir)
    print("| model | steps | perplexity per word |\n|---|---|---|")
    for name, flags in _MODELS.items():
        trained = RunFolder(options.work_dir / name)
        limits = {"max_minutes": options.minutes, "run_dir": trained.path}
        log = run([sys.executable, "-m", "nmt_tf.train", *as_flags({**_COMMON, **flags, **files, **limits})]).log
        steps = re.findall(r"at step ([\d,]+);", log)[-1]
        print(f"| {name} | {steps} | {trained.scores()['export']['perplexity']:.1f} |", flush=True)
    print(f"| Kneser-Ney 5-gram | | {_kneser_ney(files, trained):.1f} |")


if __name__ == "__main__":
    main()
