"""Scoring translations in files, or a model on a test set."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from nmt_tf.config.data import DataConfig, directions_of
from nmt_tf.config.lists import as_flag
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING
from nmt_tf.config.translating import EvaluationOptions
from nmt_tf.corpus.aligned import read_aligned
from nmt_tf.corpus.loading import read_split
from nmt_tf.corpus.memory import read_memory
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.corpus.scored_sets import read_sets
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.formats.languages import with_prefix
from nmt_tf.formats.lines import read_lines
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.scoring.checks import checks
from nmt_tf.scoring.directions import together
from nmt_tf.scoring.explanation import explain
from nmt_tf.scoring.figures import in_words
from nmt_tf.scoring.metrics import Scorer, Scores
from nmt_tf.text.policies import policy_named
from nmt_tf.text.policy import StripSpans, TextPolicy
from nmt_tf.translation.baselines import baselines
from nmt_tf.translation.loaded_model import Translated, refusal
from nmt_tf.translation.model_languages import ModelLanguages
from nmt_tf.translation.stored_model import StoredModel
from nmt_tf.translation.tasks import LanguageModelling


def evaluate(given: Mapping[str, Any]) -> Scores:
    """`given` has options of `EvaluationOptions` and `SearchConfig`."""
    options, search_options = EvaluationOptions.pick(given), SearchConfig.among(given)
    has_model = bool(options.model or options.ensemble)
    stored = StoredModel.find(options.model, search_options, options.ensemble) if has_model else None
    if stored:
        languages = {"source_lang": stored.source_lang, "target_lang": stored.target_lang}
        options = EvaluationOptions.pick(languages | {name: value for name, value in given.items() if value})
        if stored.task == LANGUAGE_MODELLING:
            return _perplexity(stored, options, given)
    _check(EvaluationOptions.pick(given), search_options, has_model)
    if stored and stored.is_multilingual:
        return _multilingual(stored, options, given)
    if len(options.source_lang) > 1 or len(options.target_lang) > 1:
        raise UserError("several languages need a multilingual --model", "give one of each")
    sources, lines, references = _read(options, policy_named(stored.policy_name if stored else StripSpans.NAME))
    scorer, memory = (
        Scorer(_direction(options)[1], options.lowercase, options.tokenize),
        _memory(stored, options, given),
    )
    if stored:
        own = stored.load(BuiltIn(memory=memory))
        lines = [row.translation for row in _accepted(own.translate(sources), options)]
    return _scores(scorer, sources, lines, references, memory, options)


def _direction(options: EvaluationOptions) -> tuple[str, str]:
    return directions_of(options.source_lang, options.target_lang)[0]


def _multilingual(stored: StoredModel, options: EvaluationOptions, given: Mapping[str, Any]) -> Scores:
    """Every direction that the test set has, among those that the flags leave."""
    stored.memory(given.get("memory"))  # which refuses one
    choice, policy = ModelLanguages(stored.source_lang, stored.target_lang), policy_named(stored.policy_name)
    data = DataConfig.pick(vars(options))
    prefixes = {direction: choice.choosing(*direction).prefix for direction in data.directions}
    if options.test:
        found = read_sets(data, "test", policy.CORPUS_VIEW)
        sets = {direction: (pairs.sources, [pairs.targets]) for direction, pairs in found.items()}
    elif len(data.target_lang) > 1:
        raise UserError("the model has several target languages", "give that of --references as --target_lang")
    else:
        sources, _, references = _read(options, policy)
        sets = {data.directions[0]: (sources, references)}
    model, each = stored.load(BuiltIn()), {}
    for direction, (sources, references) in sets.items():
        rows = _accepted(model.translate([with_prefix(text, prefixes[direction]) for text in sources]), options)
        scorer = Scorer(direction[1], options.lowercase, options.tokenize)
        each[direction] = _scores(scorer, sources, [row.translation for row in rows], references, None, options)
    return together(each) if options.test and data.is_multilingual else each.popitem()[1]


def _scores(
    scorer: Scorer,
    sources: list[str],
    lines: list[str],
    references: list[list[str]],
    memory: Pairs | None,
    options: EvaluationOptions,
) -> Scores:
    scores = scorer.report(lines, references)
    if options.explain:
        explanation = explain(scorer.quick_metrics["BLEU"], lines, references)
        scores = Scores(scores | {"explanation": dataclasses.asdict(explanation)}, f"{explanation}\n\n{scores}")
    return _with_checks(scores, scorer, sources, lines, references, memory) if sources else scores


def _accepted(rows: list[Translated], options: EvaluationOptions) -> list[Translated]:
    for number, row in enumerate(rows, 1):
        if row.error:
            where = f"{as_flag(options.test)}, pair" if options.test else f"{options.source}, line"
            raise refusal(f"{where} {number}", row.error)
    return rows


def _memory(stored: StoredModel | None, options: EvaluationOptions, given: Mapping[str, Any]) -> Pairs | None:
    if stored:
        return stored.memory(given.get("memory"))
    return read_memory(options.memory, ReadOptions(*_direction(options))) if options.memory else None


def _with_checks(
    scores: Scores,
    scorer: Scorer,
    sources: list[str],
    translations: list[str],
    references: list[list[str]],
    memory: Pairs | None,
) -> Scores:
    rates = checks(sources, translations, references[0])
    others = {
        name: {
            metric.lower(): own.corpus_score(lines, references).score for metric, own in scorer.quick_metrics.items()
        }
        for name, lines in baselines(sources, memory).items()
    }
    lines = [f"  {name}: {rate}" for name, rate in rates.items() if rate.cases]
    lines = ["Kept, where the reference keeps them:"] * bool(lines) + lines + ["Baselines:"]
    lines += (f"  {name}: {in_words(figures)}" for name, figures in others.items())
    values = {"checks": {name: rate._asdict() for name, rate in rates.items()}, "baselines": others}
    return scores.extended(values, "\n".join(lines))


def _check(options: EvaluationOptions, search_options: dict[str, Any], has_model: bool) -> None:
    if bool(options.references) == bool(options.test) or (options.test and options.source):
        raise UserError("give either --references or --test", "see --help")
    if bool(options.hypotheses) == has_model or (options.references and has_model and not options.source):
        raise UserError("it is not clear what to score", "give either --hypotheses, or --model with --source or --test")
    idle = [name for name in ("columns", "sheet", "source_lang") if getattr(options, name) and not options.test]
    idle = [name for name in idle if name != "source_lang" or not options.memory]
    idle += ["memory"] * bool(options.memory and not (options.source or options.test))
    idle += [name for name in search_options if options.hypotheses or name in ("top_k", "top_p", "n_best")]
    if idle:
        raise UserError(f"--{idle[0]} has no effect here", "remove it")


def _read(options: EvaluationOptions, policy: type[TextPolicy]) -> tuple[list[str], list[str], list[list[str]]]:
    """The sources and the hypotheses, each empty if not given, and each set of references."""
    if options.references:
        given = [name for name in (options.hypotheses, options.source) if name]
        files = read_aligned(*map(user_path, [*given, *options.references]))
        if not any(line.strip() for reference in files[len(given) :] for line in reference):
            raise UserError(f"{as_flag(options.references)}: empty", "give one reference translation on each line")
        return files[len(given) - 1] * bool(options.source), files[0] * bool(options.hypotheses), files[len(given) :]
    pairs = read_split(DataConfig.pick(vars(options)), "test", policy.CORPUS_VIEW)
    assert pairs  # an empty file is refused
    lines = read_lines(user_path(options.hypotheses)) if options.hypotheses else pairs.sources
    if len(lines) < len(pairs) or any(map(str.strip, lines[len(pairs) :])):
        raise UserError(
            f"{options.hypotheses} has {len(lines):,} lines but {as_flag(options.test)} {len(pairs):,} pairs",
            "give one each",
        )
    return pairs.sources, lines[: len(pairs)], [pairs.targets]


def _perplexity(stored: StoredModel, options: EvaluationOptions, given: Mapping[str, Any]) -> Scores:
    if idle := given.keys() & {"hypotheses", "source", "lowercase", "explain", "memory", "top_k", "top_p"}:
        raise UserError(f"--{min(idle)} does not apply to a language model's perplexity", "remove it")
    if bool(options.references) == bool(options.test):
        raise UserError("a language model needs one text", "give it as either --test or --references")
    behaviour, data = LanguageModelling(), DataConfig.pick(vars(options) | {"test": options.test or options.references})
    pairs = read_split(data, "test", behaviour.POLICY.CORPUS_VIEW, behaviour.AUDIT)
    assert pairs  # an empty file is refused
    return behaviour.perplexity(stored.load(), pairs.targets)
