"""What an export loses by running in int8: the same validation sentences, through both its engines."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

from nmt_tf.config.translating import SET_BATCH_SIZE
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.corpus.memory import load_memory
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.corpus.reading import as_one_line
from nmt_tf.errors import UserError, cause_of
from nmt_tf.runs.exports import LITERT_DIR, LITERT_NETWORK, MEMORY_FILE
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.metrics import Scorer
from nmt_tf.text.policy import load_policy
from nmt_tf.translation.export_model import ExportModel
from nmt_tf.translation.translator import Translator

_log = logging.getLogger(__name__)
_MOST_PAIRS, _FEWEST_PAIRS = 250, 100
_MOST_WORK = 8 * 10**9  # pairs times bytes of the network, or a large model's report would outlast its export
_WORRYING_CHRF = 1.5  # BLEU is too noisy on so few sentences
_WORRYING_PERPLEXITY = 1.1  # times that in float32


def report_int8_cost(run: RunFolder, export: Path) -> None:
    config = run.config()
    try:
        if not config.data.has_training_text:
            raise UserError("an imported model has no validation set", "evaluate it on a set of your own")
        pairs = load_corpus(config.data, load_policy(run).corpus_view, store=run.shards()).valid
    except (UserError, OSError) as error:
        _log.info(f"What int8 costs was not measured ({cause_of(error)}). Compare evaluate with --engine=tensorflow.")
        return
    memory = load_memory(export / MEMORY_FILE) or Pairs([], [])
    # For a text in the memory, both engines would return the stored translation.
    unknown = pairs.where(~pairs.has_source_in(set(map(as_one_line, memory.sources))))
    engines = [Translator(ExportModel(export, {}, engine)) for engine in ("litert", "tensorflow")]
    most = max(_FEWEST_PAIRS, min(_MOST_PAIRS, _MOST_WORK // (export / LITERT_DIR / LITERT_NETWORK).stat().st_size))
    if len(unknown) >= min(most, len(pairs) / 2):
        scorer = Scorer(config.data.direction[1], tokenize=config.training.tokenize)
        loses_much = _compare_translations(engines, _sample(unknown, most), scorer)
    else:
        loses_much = _compare_perplexities(engines, _sample(pairs, most))
    if loses_much:
        _log.warning("This model loses much in int8. Export it again without --litert.")


def _sample(pairs: Pairs, most: int) -> Pairs:
    count = min(len(pairs), most)
    rows = (number * len(pairs) // count for number in range(count))
    return Pairs.of((pairs.sources[row], pairs.targets[row]) for row in rows)


def _compare_translations(engines: Sequence[Translator], pairs: Pairs, scorer: Scorer) -> bool:
    texts = [engine.translations(pairs.sources) for engine in engines]
    (bleu, chrf), (float_bleu, float_chrf) = (scorer.bleu_and_chrf(own, pairs.targets) for own in texts)
    _log.info(
        f"On {len(pairs):,} validation pairs, int8 scores BLEU {bleu:.2f} and chrF {chrf:.2f}, against "
        f"{float_bleu:.2f} and {float_chrf:.2f} in float32. {sum(map(str.__eq__, *texts)):,} translations are the same."
    )
    return float_chrf - chrf > _WORRYING_CHRF


def _compare_perplexities(engines: Sequence[Translator], pairs: Pairs) -> bool:
    """`score` is the one signature that leaves the memory out."""

    def perplexity(engine: Translator) -> float:
        rows = list(engine.in_batches("score", {"text": pairs.sources, "translation": pairs.targets}, SET_BATCH_SIZE))
        return math.exp(-sum(row["log_prob"] for row in rows) / max(1, sum(row["tokens"] for row in rows)))

    in_int8, in_float = map(perplexity, engines)
    _log.info(
        f"On {len(pairs):,} validation pairs, int8 has a perplexity of {in_int8:.3f}, against {in_float:.3f} in "
        "float32. BLEU cannot tell them apart, as the memory holds these pairs."
    )
    return in_int8 > _WORRYING_PERPLEXITY * in_float
