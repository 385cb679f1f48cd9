"""What an export loses by running in int8: the same validation sentences, through both its engines."""

import logging
from pathlib import Path

from nmt_tf.corpus.loading import load_corpus
from nmt_tf.errors import UserError, cause_of
from nmt_tf.runs.folder import RunFolder
from nmt_tf.scoring.metrics import Scorer
from nmt_tf.text.policy import load_policy
from nmt_tf.translation.export_model import ExportModel
from nmt_tf.translation.translator import Translator

_log = logging.getLogger(__name__)
_MOST_PAIRS = 250
_WORRYING_CHRF = 1.5  # BLEU is too noisy on so few sentences


def report_int8_cost(run: RunFolder, export: Path) -> None:
    config = run.config()
    try:
        if not config.data.has_training_text:
            raise UserError("an imported model has no validation set")
        pairs = load_corpus(config.data, load_policy(run).corpus_view, store=run.shards()).valid
    except (UserError, OSError) as error:
        _log.info(f"What int8 costs was not measured ({cause_of(error)}). Compare evaluate with --engine=tensorflow.")
        return
    count = min(len(pairs), _MOST_PAIRS)
    rows = [number * len(pairs) // count for number in range(count)]
    sources, references = ([side[row] for row in rows] for side in (pairs.sources, pairs.targets))
    texts = [Translator(ExportModel(export, {}, engine)).translations(sources) for engine in ("litert", "tensorflow")]
    scorer = Scorer(config.data.direction[1], tokenize=config.training.tokenize)
    (bleu, chrf), (float_bleu, float_chrf) = (scorer.bleu_and_chrf(own, references) for own in texts)
    _log.info(
        f"On {count:,} validation pairs, int8 scores BLEU {bleu:.2f} and chrF {chrf:.2f}, against {float_bleu:.2f} and "
        f"{float_chrf:.2f} in float32. {sum(map(str.__eq__, *texts)):,} translations are the same."
    )
    if float_chrf - chrf > _WORRYING_CHRF:
        _log.warning("This model loses much in int8. Export it again without --litert.")
