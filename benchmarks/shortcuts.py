"""What a shortlist and CTranslate2's int8 cost in BLEU and gain in speed, for a trained Transformer."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import nmt_tf
from benchmarks.processes import run
from nmt_tf.config.training import usable_cores
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.process import start_tensorflow, tune_process
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.metrics import Scorer
from nmt_tf.text.vocabulary import Vocabulary

_ROUNDS = 3
_Translate = Callable[[list[str]], list[str]]


def _ctranslate2(export: Path, trained: RunFolder) -> _Translate:
    import ctranslate2

    vocabulary, beams = Vocabulary.of_run(trained), trained.config().search.beam_size
    source, target = vocabulary.source.processor(), vocabulary.target.processor()
    engine = ctranslate2.Translator(str(export), inter_threads=usable_cores(), intra_threads=1)

    def translate(texts: list[str]) -> list[str]:
        results = engine.translate_batch(source.encode(texts, out_type=str), beam_size=beams, max_batch_size=32)
        return [target.decode(result.hypotheses[0]) for result in results]

    return translate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run_dir", required=True, type=Path)
    parser.add_argument("--shortlist", type=int, default=100)
    options = parser.parse_args()
    trained = RunFolder(options.run_dir)
    data = trained.config().data
    if not (pairs := load_corpus(data).test):
        sys.exit(f"{trained.path} has no test set")
    tune_process()
    start_tensorflow()
    systems: dict[str, _Translate] = {}
    with tempfile.TemporaryDirectory() as folder:
        other = "--format=ctranslate2"
        for flags in (
            "--format=saved_model",
            f"--shortlist={options.shortlist}",
            other,
            f"{other} --quantization=int8",
        ):
            export = Path(folder, str(len(systems)), "1")
            places = f"--run_dir={trained.path}", f"--export_dir={export.parent}"
            run([sys.executable, "-m", "nmt_tf.export", *places, *flags.split()])
            systems[flags] = _ctranslate2(export, trained) if other in flags else nmt_tf.load(export).translate
    translations = {flags: translate(pairs.sources) for flags, translate in systems.items()}
    seconds: dict[str, list[float]] = {flags: [] for flags in systems}
    for flags, translate in [*systems.items()] * _ROUNDS:
        began = time.perf_counter()
        translate(pairs.sources)
        seconds[flags].append(time.perf_counter() - began)
    print("| export | BLEU | sentences a second |\n|---|---|---|")
    for flags in systems:
        bleu, _ = Scorer(data.target_lang).bleu_and_chrf(translations[flags], pairs.targets)
        print(f"| `{flags}` | {bleu:.2f} | {len(pairs) / statistics.median(seconds[flags]):,.0f} |")


if __name__ == "__main__":
    main()
