"""Scoring translations in files, or a model on a test set."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from nmt_tf.config.data import DataConfig
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING
from nmt_tf.config.translating import EvaluationOptions
from nmt_tf.corpus.aligned import read_aligned
from nmt_tf.corpus.loading import read_split
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats.lines import read_lines
from nmt_tf.scoring.explanation import explain
from nmt_tf.scoring.metrics import Scorer, Scores
from nmt_tf.serving.loaded_model import refusal
from nmt_tf.serving.stored_model import StoredModel
from nmt_tf.serving.tasks import LanguageModelling
from nmt_tf.text.policy import StripSpans


def evaluate(given: Mapping[str, Any]) -> Scores:
    """`given` has options of `EvaluationOptions` and `SearchConfig`."""
    options, search_options = EvaluationOptions.pick(given), SearchConfig.among(given)
    stored = StoredModel.find(options.model, search_options) if options.model else None
    if stored:
        languages = {"source_lang": stored.source_lang, "target_lang": stored.target_lang}
        options = EvaluationOptions.pick(languages | {name: value for name, value in given.items() if value})
        if stored.task == LANGUAGE_MODELLING:
            return _perplexity(stored, options, given)
    _check(EvaluationOptions.pick(given), search_options)
    lines, *references = _read(options)
    scorer = Scorer(options.target_lang, options.lowercase)
    if stored:
        rows = stored.load().translate(lines)
        for number, row in enumerate(rows, 1):
            if row.error:
                where = f"{options.test}, pair" if options.test else f"{options.source}, line"
                raise refusal(f"{where} {number}", row.error)
        lines = [row.translation for row in rows]
    scores = scorer.report(lines, references)
    if not options.explain:
        return scores
    explanation = explain(scorer.quick_metrics["BLEU"], lines, references)
    return Scores(scores | {"explanation": dataclasses.asdict(explanation)}, f"{explanation}\n\n{scores}")


def _check(options: EvaluationOptions, search_options: dict[str, Any]) -> None:
    if bool(options.references) == bool(options.test) or (options.test and options.source):
        raise UserError("give either --references or --test", "see --help")
    if bool(options.hypotheses) == bool(options.model) or (
        options.references and bool(options.model) != bool(options.source)
    ):
        raise UserError("it is not clear what to score", "give either --hypotheses, or --model with --source or --test")
    idle = [name for name in ("columns", "sheet", "source_lang") if getattr(options, name) and not options.test]
    idle += [name for name in search_options if options.hypotheses or name in ("top_k", "top_p", "n_best")]
    if idle:
        raise UserError(f"--{idle[0]} has no effect here", "remove it")


def _read(options: EvaluationOptions) -> list[list[str]]:
    """The hypotheses or the sources, and then each set of references."""
    if options.references:
        names = [options.hypotheses or options.source, *filter(None, options.references.split(","))]
        files = read_aligned(*(user_path(name) for name in names))
        if not any(line.strip() for reference in files[1:] for line in reference):
            raise UserError(f"{options.references}: empty", "give one reference translation on each line")
        return files
    pairs = read_split(DataConfig.pick(vars(options)), "test", StripSpans.CORPUS_VIEW)
    assert pairs  # an empty file is refused
    lines = read_lines(user_path(options.hypotheses)) if options.hypotheses else pairs.sources
    if len(lines) < len(pairs) or any(map(str.strip, lines[len(pairs) :])):
        raise UserError(
            f"{options.hypotheses} has {len(lines):,} lines but {options.test} {len(pairs):,} pairs", "give one each"
        )
    return [lines[: len(pairs)], pairs.targets]


def _perplexity(stored: StoredModel, options: EvaluationOptions, given: Mapping[str, Any]) -> Scores:
    if idle := given.keys() & {"hypotheses", "source", "lowercase", "explain", "top_k", "top_p"}:
        raise UserError(f"--{min(idle)} does not apply to a language model's perplexity", "remove it")
    if bool(options.references) == bool(options.test):
        raise UserError("a language model needs one text", "give it as either --test or --references")
    behaviour, data = LanguageModelling(), DataConfig.pick(vars(options) | {"test": options.test or options.references})
    pairs = read_split(data, "test", behaviour.POLICY.CORPUS_VIEW, behaviour.AUDIT)
    assert pairs  # an empty file is refused
    return behaviour.perplexity(stored.load(), pairs.targets)
