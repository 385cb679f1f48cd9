"""The speed and BLEU of a model's exports and of its students', beside CTranslate2 with the same weights.

All go from raw text to raw text, and take turns. A SavedModel runs in a graph session, as in TF Serving.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import sentencepiece

from benchmarks.processes import run
from nmt_tf.config.training import usable_cores
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.process import start_tensorflow, tune_process
from nmt_tf.runs.exports import COMPILING
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.metrics import Scorer
from nmt_tf.translation.export_model import ExportModel
from nmt_tf.translation.translator import Translator

_BATCH, _ENGINES_BATCH = 256, 32  # sentences in a call, as `translate` sends them; and in each batch of CTranslate2's
_SINGLY = 10  # one in so many sentences is also sent alone
_Translate = Callable[[list[str]], list[str]]


class System(NamedTuple):
    ways: Sequence[_Translate]  # of dividing the cores; the fastest counts
    warm_up_seconds: float


def _exported(run_dir: Path, flags: str, work_dir: Path) -> Path:
    trained = RunFolder(run_dir).trained_model_file().stat().st_mtime_ns
    folder = work_dir / "".join([f"{run_dir.name}-{trained}", *flags.split()])
    if not (folder / "1").is_dir():
        run([sys.executable, "-m", "nmt_tf.export", f"--run_dir={run_dir}", f"--export_dir={folder}", *flags.split()])
    return folder / "1"


def _saved_model(export: Path) -> System:
    began, model = time.perf_counter(), ExportModel(export, {})
    model.load(optimised=True)
    for signature in {COMPILING, "serving_default"} & model.signatures.keys():
        model.call(signature, {"text": ["A dog runs."]})
    seconds = time.perf_counter() - began
    return System([Translator(model).translations], seconds)


def _ctranslate2(export: Path, beams: int) -> System:
    import ctranslate2

    source, target = (sentencepiece.SentencePieceProcessor(f"{export}/{side}.spm") for side in ("source", "target"))

    def way(translators: int) -> _Translate:
        engine = ctranslate2.Translator(str(export), inter_threads=translators, intra_threads=cores // translators)

        def translate(texts: list[str]) -> list[str]:
            pieces = source.encode(texts, out_type=str)
            results = engine.translate_batch(pieces, beam_size=beams, max_batch_size=_ENGINES_BATCH)
            return [target.decode(result.hypotheses[0]) for result in results]

        return translate

    began, cores = time.perf_counter(), usable_cores()
    return System([way(translators) for translators in {cores, 1}], time.perf_counter() - began)


def _engines(teacher: Path, work_dir: Path) -> dict[str, System]:
    engine, quantized = (_exported(teacher, f"--format=ctranslate2 {x}", work_dir) for x in ("", "--quantization=int8"))
    return {
        "CTranslate2": _ctranslate2(engine, 4),
        "CTranslate2, int8": _ctranslate2(quantized, 4),
        "CTranslate2, greedy": _ctranslate2(engine, 1),
        "CTranslate2, greedy, int8": _ctranslate2(quantized, 1),
    }


def _systems(teacher: Path, students: Sequence[Path], work_dir: Path, is_plain: bool) -> dict[str, System]:
    """The first is the one that the others are compared with."""
    variants = [""] if is_plain else ["", "--xla", "--xla --shortlist=50"]
    ours = [("SavedModel", teacher, flags) for flags in variants]
    ours += [(student.name, student, flags) for student in students for flags in ("", "--xla")]
    exports = {f"{name} {flags}".strip(): _exported(run_dir, flags, work_dir) for name, run_dir, flags in ours}
    engines = {} if is_plain else _engines(teacher, work_dir)
    return engines | {name: _saved_model(export) for name, export in exports.items()}


def _in_calls(translate: _Translate, texts: list[str], size: int) -> tuple[list[str], float]:
    """The translations, and how many were made in a second."""
    began = time.perf_counter()
    written = [line for start in range(0, len(texts), size) for line in translate(texts[start : start + size])]
    return written, len(texts) / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run_dir", required=True, type=Path, help="the teacher, with a beam of 4 and a test set")
    parser.add_argument("--student", type=Path, nargs="+", default=[])
    parser.add_argument("--plain_teacher", action="store_true", help="run the teacher only as its default SavedModel")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--work_dir", type=Path, default="runs/benchmark/exports", help="exports here are used again")
    options = parser.parse_args()
    data = RunFolder(options.run_dir).config().data
    if not (pairs := load_corpus(data).test):
        sys.exit(f"{options.run_dir} has no test set")
    tune_process()
    start_tensorflow()
    systems = _systems(options.run_dir, options.student, options.work_dir, options.plain_teacher)
    first = next(iter(systems))
    loads = (pairs.sources, _BATCH), (pairs.sources[::_SINGLY], 1)
    written = {name: [_in_calls(system.ways[0], *load)[0] for load in loads] for name, system in systems.items()}
    rounds = [
        {
            name: [max(_in_calls(way, *load)[1] for way in system.ways) for load in loads]
            for name, system in systems.items()
        }
        for _ in range(options.rounds)
    ]
    print(f"| system | BLEU | sentences a second, {_BATCH} a call | one a call | same alone | warm-up, s |")
    for name, system in systems.items():
        speeds = (
            f"{statistics.median(each[name][load] for each in rounds):,.0f} "
            f"({statistics.median(each[name][load] / each[first][load] for each in rounds):.2f})"
            for load in range(len(loads))
        )
        batched, alone = written[name]
        bleu, _ = Scorer(data.direction[1]).bleu_and_chrf(batched, pairs.targets)
        same = sum(own == other for own, other in zip(alone, batched[::_SINGLY], strict=True))
        print(f"| {name} | {bleu:.1f} | {' | '.join(speeds)} | {same} of {len(alone)} | {system.warm_up_seconds:.0f} |")


if __name__ == "__main__":
    main()
