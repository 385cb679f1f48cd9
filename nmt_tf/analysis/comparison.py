"""Translating one test set with several runs, and measuring how they differ."""

import dataclasses
import logging
import statistics
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

from nmt_tf.analysis.compared_runs import ComparedRun, inequalities
from nmt_tf.corpus.memory import load_memory
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.formats.languages import primary_code
from nmt_tf.graph.attention_maps import AttentionMap, AttentionMaps
from nmt_tf.scoring.checks import Rate, checks
from nmt_tf.scoring.metrics import Scorer
from nmt_tf.scoring.significance import PairedScore, paired_bootstrap
from nmt_tf.translation.baselines import baselines
from nmt_tf.translation.run_model import RunModel
from nmt_tf.translation.translator import Translator

_log = logging.getLogger(__name__)
_LENGTH_GROUPS = 5
_FEWEST_SENTENCES = 100  # below this, a bootstrap understates chance
_TIMED_SENTENCES = 256
_UNSPACED = ("zh", "ja", "th", "km", "lo", "my")


class LengthGroup(NamedTuple):
    shortest: int
    longest: int
    sentences: list[int]


class Speeds(NamedTuple):
    training: float | None  # target tokens a second; unknown without the TensorBoard events
    decoding: float  # sentences a second


class System(NamedTuple):
    compared: ComparedRun
    parameters: int
    speeds: Speeds
    scores: dict[str, PairedScore]
    bleu_by_length: list[float]
    checks: dict[str, Rate]


class Attempt(NamedTuple):
    translation: str
    chrf: float
    attention: AttentionMap | None


class Example(NamedTuple):
    source: str
    reference: str
    attempts: list[Attempt]  # one for each system


@dataclasses.dataclass(frozen=True)
class Comparison:
    pairs: Pairs
    systems: list[System]
    length_unit: str
    length_groups: list[LengthGroup]
    examples: list[Example]
    warnings: list[str]
    baselines: dict[str, tuple[float, float]]  # the BLEU and chrF of each


def compare(runs: Sequence[ComparedRun], pairs: Pairs, scorer: Scorer, examples: int) -> Comparison:
    translated = [_Translated.by(compared, pairs.sources) for compared in runs]
    scores = paired_bootstrap(scorer.quick_metrics, [each.translations for each in translated], pairs.targets)
    is_unspaced = any(primary_code(compared.config.data.direction[0]) in _UNSPACED for compared in runs)
    groups = length_groups([len(source if is_unspaced else source.split()) for source in pairs.sources])

    def bleu(translations: list[str], rows: list[int]) -> float:
        return scorer.bleu_and_chrf([translations[row] for row in rows], [pairs.targets[row] for row in rows])[0]

    systems = [
        System(
            compared,
            each.parameters,
            each.speeds,
            score,
            [bleu(each.translations, g.sentences) for g in groups],
            checks(pairs.sources, each.translations, pairs.targets),
        )
        for compared, each, score in zip(runs, translated, scores, strict=True)
    ]
    warnings = inequalities(runs)
    if len(pairs) < _FEWEST_SENTENCES:
        warnings.append(f"With under {_FEWEST_SENTENCES} sentences, the intervals and p-values are too confident.")
    memory = next(filter(None, (load_memory(compared.run.memory_file) for compared in runs)), None)
    others = {
        name: scorer.bleu_and_chrf(lines, pairs.targets) for name, lines in baselines(pairs.sources, memory).items()
    }
    unit = "characters" if is_unspaced else "words"
    return Comparison(pairs, systems, unit, groups, _examples(translated, pairs, scorer, examples), warnings, others)


def length_groups(lengths: Sequence[int]) -> list[LengthGroup]:
    """About equally many sentences in each, and no length in two."""
    ends = np.quantile(lengths, np.linspace(0, 1, _LENGTH_GROUPS + 1)[1:], method="lower")
    numbers, array = np.searchsorted(ends, lengths), np.array(lengths)
    members = (np.flatnonzero(numbers == number) for number in np.unique(numbers))
    return [LengthGroup(int(array[rows].min()), int(array[rows].max()), rows.tolist()) for rows in members]


class _Translated(NamedTuple):
    translations: list[str]
    parameters: int
    speeds: Speeds
    maps: AttentionMaps | None

    @classmethod
    def by(cls, compared: ComparedRun, sources: list[str]) -> "_Translated":
        _log.info(f"Translating {len(sources):,} sentences with {compared.name}.")
        model = RunModel.open([compared.run], {})
        translator, network = Translator(model), model.network()
        translations = translator.translations(sources, "the test set, sentence")
        timed = sources[:_TIMED_SENTENCES]
        translator.translations(timed)  # compiles the kernels for these shapes
        began = time.perf_counter()
        translator.translations(timed)
        decoding = len(timed) / (time.perf_counter() - began)
        maps = AttentionMaps(network, compared.run) if network.config.attends else None
        speeds = Speeds(_training_speed(compared), decoding)
        return cls(translations, network.count_params(), speeds, maps)


def _training_speed(compared: ComparedRun) -> float | None:
    """The median, which neither tracing nor a busy minute moves."""
    speeds = [
        float(tf.make_ndarray(value.tensor))
        for file in compared.run.log_dir.rglob("*tfevents*")
        for event in EventFileLoader(str(file)).Load()
        for value in event.summary.value
        if value.tag in ("tokens_per_second", "train/tokens_per_second")  # the second in runs of earlier releases
    ]
    return statistics.median(speeds) if speeds else None


def _examples(translated: Sequence[_Translated], pairs: Pairs, scorer: Scorer, count: int) -> list[Example]:
    """The sentences with the widest gap in chrF between the best translation and the worst."""
    chrf = np.array([list(map(scorer.sentence_chrf, each.translations, pairs.targets)) for each in translated])
    gaps = np.ptp(chrf, axis=0)

    def attempt(system: int, row: int) -> Attempt:
        translation, maps = translated[system].translations[row], translated[system].maps
        return Attempt(
            translation, float(chrf[system, row]), maps.of(pairs.sources[row], translation) if maps else None
        )

    return [
        Example(pairs.sources[row], pairs.targets[row], [attempt(system, row) for system in range(len(translated))])
        for row in np.argsort(-gaps, kind="stable")[:count]
        if gaps[row] > 0
    ]
