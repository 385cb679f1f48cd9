"""The speed and BLEU of a model's exports and of its students', beside CTranslate2 with the same weights.

All go from raw text to raw text, and take turns. A SavedModel runs in a graph session, as in TF Serving. The first
round tries each way of dividing the cores, and later rounds only the fastest.
"""

import argparse
import functools
import random
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import sentencepiece

from benchmarks.processes import run
from nmt_tf.config.data import DataConfig
from nmt_tf.config.training import usable_cores
from nmt_tf.corpus.loading import read_split
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.process import start_tensorflow, tune_process
from nmt_tf.runs.exports import COMPILING, read_description
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.metrics import Scorer
from nmt_tf.translation.export_model import ExportModel
from nmt_tf.translation.translator import Translator

_BATCH, _ENGINES_BATCH = 256, 16  # sentences in a call, as `translate` sends them; and in each batch of CTranslate2's
_SINGLY = 10  # one in so many sentences is also sent alone
_Translate = Callable[[list[str]], list[str]]


class System(NamedTuple):
    flags: str  # of its export
    open: Callable[[Path], Sequence[_Translate]]  # gives its ways of dividing the cores


def _ours(engine: str, export: Path) -> Sequence[_Translate]:
    model = ExportModel(export, {}, engine)
    model.load(optimised=True)
    if COMPILING in model.signatures:
        model.call(COMPILING, {"text": [""]})
    return [Translator(model).translations]


def _ctranslate2(beams: int, export: Path) -> Sequence[_Translate]:
    import ctranslate2

    source, target = (sentencepiece.SentencePieceProcessor(f"{export}/{side}.spm") for side in ("source", "target"))
    prefix, cores = read_description(export)["source_prefix"], usable_cores()

    def way(translators: int) -> _Translate:
        engine = ctranslate2.Translator(str(export), inter_threads=translators, intra_threads=cores // translators)

        def translate(texts: list[str]) -> list[str]:
            pieces = [prefix + own for own in source.encode(texts, out_type=str)]
            results = engine.translate_batch(pieces, beam_size=beams, max_batch_size=_ENGINES_BATCH * 4 // beams)
            return [target.decode(result.hypotheses[0]) for result in results]

        return translate

    return [way(translators) for translators in {cores, 1}]


_INT8 = "--format=ctranslate2 --quantization=int8"
SYSTEMS = {
    "ctranslate2_int8": System(_INT8, functools.partial(_ctranslate2, 4)),
    "ctranslate2": System("--format=ctranslate2", functools.partial(_ctranslate2, 4)),
    "ctranslate2_greedy_int8": System(_INT8, functools.partial(_ctranslate2, 1)),
    "saved_model": System("--litert", functools.partial(_ours, "tensorflow")),
    "litert": System("--litert", functools.partial(_ours, "litert")),
    "litert_shortlist": System("--litert --shortlist=50", functools.partial(_ours, "litert")),
    "xla": System("--xla", functools.partial(_ours, "tensorflow")),
}


def exported(run_dir: Path, flags: str, work_dir: Path) -> Path:
    trained = RunFolder(run_dir).trained_model_file().stat().st_mtime_ns
    folder = work_dir / "".join([f"{run_dir.name}-{trained}", *flags.split()])
    if not (folder / "1").is_dir():
        run([sys.executable, "-m", "nmt_tf.export", f"--run_dir={run_dir}", f"--export_dir={folder}", *flags.split()])
    return folder / "1"


class _Timed(NamedTuple):
    speed: float  # sentences a second
    written: list[str]
    way: _Translate


def _fastest(ways: Sequence[_Translate], texts: list[str], size: int) -> _Timed:
    def timed(way: _Translate) -> _Timed:
        way(texts[: min(size, 4)])  # to warm it up
        began = time.perf_counter()
        written = [line for start in range(0, len(texts), size) for line in way(texts[start : start + size])]
        return _Timed(len(texts) / (time.perf_counter() - began), written, way)

    return max(map(timed, ways), key=lambda own: own.speed)


def _pairs(options: argparse.Namespace) -> Pairs:
    data = RunFolder(options.run_dir).config().data
    if options.test:
        sides = {"test_source": (options.test[0],), "test_target": (options.test[1],)}
        data = DataConfig.pick({"source_lang": data.source_lang, "target_lang": data.target_lang, **sides})
    if not (pairs := read_split(data, "test")):
        sys.exit(f"{options.run_dir} has no test set; give --test")
    return Pairs.of(random.Random(0).sample(list(pairs), min(len(pairs), options.most)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run_dir", required=True, type=Path, help="with a beam of 4")
    parser.add_argument("--student", type=Path, nargs="+", default=[])
    usual = ["ctranslate2_int8", "ctranslate2", "saved_model", "litert"]
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=usual, help="ratios are to the first")
    parser.add_argument("--test", nargs=2, metavar=("SOURCES", "REFERENCES"), help="in place of the run's test set")
    parser.add_argument("--most", type=int, default=1000, help="sentences, drawn with a fixed seed")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--work_dir", type=Path, default="runs/benchmark/exports", help="exports here are used again")
    options = parser.parse_args()
    pairs, chosen = _pairs(options), {name: (options.run_dir, SYSTEMS[name]) for name in options.systems}
    chosen |= {f"{own.name} {name}": (own, SYSTEMS[name]) for own in options.student for name in usual[2:]}
    exports = {name: exported(run_dir, system.flags, options.work_dir) for name, (run_dir, system) in chosen.items()}
    tune_process()
    start_tensorflow()
    ways = {name: system.open(exports[name]) for name, (_, system) in chosen.items()}
    loads = (list(pairs.sources), _BATCH), (list(pairs.sources[::_SINGLY]), 1)
    rounds = [{name: [_fastest(own, *load) for load in loads] for name, own in ways.items()}]
    for _ in range(options.rounds - 1):
        earlier = rounds[0].items()
        rounds.append({name: [_fastest([x.way], *y) for x, y in zip(own, loads, strict=True)] for name, own in earlier})

    first, scorer = options.systems[0], Scorer(RunFolder(options.run_dir).config().data.direction[1])
    print(f"| system | BLEU | sentences a second, {_BATCH} a call | one a call | same alone |\n|---|---|---|---|---|")
    for name, (batched, alone) in rounds[0].items():
        speeds = (
            f"{statistics.median(each[name][load].speed for each in rounds):,.1f} "
            f"({statistics.median(each[name][load].speed / each[first][load].speed for each in rounds):.2f})"
            for load in range(len(loads))
        )
        bleu, _ = scorer.bleu_and_chrf(batched.written, pairs.targets)
        same = sum(own == other for own, other in zip(alone.written, batched.written[::_SINGLY], strict=True))
        print(f"| {name} | {bleu:.1f} | {' | '.join(speeds)} | {same} of {len(alone.written)} |")


if __name__ == "__main__":
    main()
