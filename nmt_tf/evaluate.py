"""Score translations with BLEU, chrF and TER, each with its 95% interval and sacrebleu's signature."""

import dataclasses
import json
import sys
from typing import Any

from nmt_tf.cli.command import Command, require
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.config.options import Options, option
from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.lines import read_aligned
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.serving.translator import StoredModel


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Evaluation"""

    references: str = option("", "One or more reference files, separated by commas.")
    hypotheses: str = option("", "The translations to score.")
    model: str = option("", "Instead of --hypotheses: a run folder or an export that translates --source.")
    source: str = option("", "The text for --model to translate.")
    target_lang: str = option("", "Picks BLEU's tokeniser; the model's language if not given.")
    lowercase: bool = option(False, "Ignore case in BLEU and chrF, as TER always does.")
    json: bool = option(False, "Print one JSON object.")


def _evaluate(given: dict[str, Any]) -> None:
    from nmt_tf.scoring.metrics import Scorer, as_json

    options, search_options = _Options.pick(given), SearchConfig.among(given)
    require(options, "references")
    if bool(options.hypotheses) == bool(options.model) or bool(options.model) != bool(options.source):
        raise UserError("give either --hypotheses, or --model with --source")
    for name in search_options:
        if options.hypotheses or name in ("top_k", "top_p", "n_best"):
            raise UserError(f"--{name} has no effect here; remove it")
    names = [options.hypotheses or options.source, *filter(None, options.references.split(","))]
    lines, *references = read_aligned(*(user_path(name) for name in names))
    if not any(line.strip() for reference in references for line in reference):
        raise UserError(f"{options.references}: empty; give one reference translation on each line")

    stored = StoredModel.find(options.model, search_options) if options.model else None
    scorer = Scorer(options.target_lang or (stored.target_lang if stored else ""), options.lowercase)
    if stored:
        start_tensorflow()
        rows = stored.load().translate(lines)
        for number, row in enumerate(rows, 1):
            if row.error:
                raise UserError(f"{options.source}, line {number}: {row.error}")
        lines = [row.translation for row in rows]
    scores = scorer.report(lines, references)
    print(json.dumps({**as_json(scores), "sentences": len(lines)}) if options.json else "\n".join(map(str, scores)))


_COMMAND = Command("nmt_tf.evaluate", __doc__, (_Options, SearchConfig), _evaluate)

if __name__ == "__main__":
    sys.exit(_COMMAND.run(sys.argv[1:]))
