"""Score translations with BLEU, chrF and TER, each with its 95% interval and sacrebleu's signature.

A language model gets its perplexity on --test, which may be plain text.
"""

import dataclasses
import json
import sys
from typing import Any

from nmt_tf.cli.command import Command
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.config.data import COLUMNS_HELP, PAIRS_HELP, SHEET_HELP, DataConfig
from nmt_tf.config.options import Options, option
from nmt_tf.config.search import SearchConfig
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
    test: str = option("", f"Instead of --source and --references: test {PAIRS_HELP}")
    columns: str = option("", COLUMNS_HELP)
    sheet: str = option("", SHEET_HELP)
    source_lang: str = option("", "The language to take from --test; the model's if not given.")
    target_lang: str = option("", "Picks BLEU's tokeniser; the model's language if not given.")
    lowercase: bool = option(False, "Ignore case in BLEU and chrF, as TER always does.")
    explain: bool = option(False, "Show how the BLEU score comes about.")
    json: bool = option(False, "Print one JSON object.")


def _check(options: _Options, search_options: dict[str, Any]) -> None:
    if bool(options.references) == bool(options.test) or (options.test and options.source):
        raise UserError("give either --references or --test; see --help")
    if bool(options.hypotheses) == bool(options.model) or (
        options.references and bool(options.model) != bool(options.source)
    ):
        raise UserError("give either --hypotheses, or --model with --source or --test")
    idle = [name for name in ("columns", "sheet", "source_lang") if getattr(options, name) and not options.test]
    idle += [name for name in search_options if options.hypotheses or name in ("top_k", "top_p", "n_best")]
    if idle:
        raise UserError(f"--{idle[0]} has no effect here; remove it")


def _read(options: _Options) -> list[list[str]]:
    """The hypotheses or the sources, and then each set of references."""
    from nmt_tf.corpus.lines import read_aligned, read_lines
    from nmt_tf.corpus.loading import read_split

    if options.references:
        names = [options.hypotheses or options.source, *filter(None, options.references.split(","))]
        files = read_aligned(*(user_path(name) for name in names))
        if not any(line.strip() for reference in files[1:] for line in reference):
            raise UserError(f"{options.references}: empty; give one reference translation on each line")
        return files
    pairs = read_split(DataConfig.pick(vars(options)), "test")
    assert pairs  # an empty file is refused
    lines = read_lines(user_path(options.hypotheses)) if options.hypotheses else pairs.sources
    if len(lines) < len(pairs) or any(map(str.strip, lines[len(pairs) :])):
        raise UserError(
            f"{options.hypotheses} has {len(lines):,} lines but {options.test} {len(pairs):,} pairs; give one each"
        )
    return [lines[: len(pairs)], pairs.targets]


def _report_perplexity(stored: StoredModel, options: _Options, given: dict[str, Any]) -> None:
    from nmt_tf.corpus.loading import read_split

    if idle := given.keys() & {"hypotheses", "source", "lowercase", "explain", "top_k", "top_p"}:
        raise UserError(f"--{min(idle)} does not apply to a language model's perplexity; remove it")
    if bool(options.references) == bool(options.test):
        raise UserError("give a language model's text as either --test or --references")
    pairs = read_split(DataConfig.pick(vars(options) | {"test": options.test or options.references}), "test", False)
    assert pairs  # an empty file is refused
    start_tensorflow()
    perplexity = stored.load().perplexity(pairs.targets)
    print(json.dumps(perplexity.as_json()) if options.json else perplexity)


def _evaluate(given: dict[str, Any]) -> None:
    from nmt_tf.scoring.explanation import explain
    from nmt_tf.scoring.metrics import Scorer, as_json

    options, search_options = _Options.pick(given), SearchConfig.among(given)
    stored = StoredModel.find(options.model, search_options) if options.model else None
    if stored:
        options = _Options.pick(
            {"source_lang": stored.source_lang, "target_lang": stored.target_lang}
            | {name: value for name, value in given.items() if value}
        )
        if not stored.translates:
            return _report_perplexity(stored, options, given)
    _check(_Options.pick(given), search_options)
    lines, *references = _read(options)
    scorer = Scorer(options.target_lang, options.lowercase)
    if stored:
        start_tensorflow()
        rows = stored.load().translate(lines)
        for number, row in enumerate(rows, 1):
            if row.error:
                where = f"{options.test}, pair" if options.test else f"{options.source}, line"
                raise UserError(f"{where} {number}: {row.error}")
        lines = [row.translation for row in rows]
    scores = scorer.report(lines, references)
    explanation = explain(scorer.quick_metrics["BLEU"], lines, references) if options.explain else None
    if options.json:
        explained = {"explanation": dataclasses.asdict(explanation)} if explanation else {}
        print(json.dumps({**as_json(scores), "sentences": len(lines), **explained}))
    else:
        print(*([explanation, ""] if explanation else []), *scores, sep="\n")


_COMMAND = Command("nmt_tf.evaluate", __doc__, (_Options, SearchConfig), _evaluate)

if __name__ == "__main__":
    sys.exit(_COMMAND.run(sys.argv[1:]))
