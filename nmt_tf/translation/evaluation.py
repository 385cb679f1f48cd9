"""Scoring translations in files, or a model on a test set."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from nmt_tf.config.data import DataConfig, directions_of
from nmt_tf.config.lists import as_flag
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.tasks import LANGUAGE_MODELLING
from nmt_tf.config.translating import EvaluationOptions, ServerOptions
from nmt_tf.corpus.aligned import read_aligned
from nmt_tf.corpus.audit import Audit
from nmt_tf.corpus.loading import read_split
from nmt_tf.corpus.memory import load_memory, read_memory
from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.scored_sets import read_sets
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.formats.lines import read_lines
from nmt_tf.runs.exports import MEMORY_FILE
from nmt_tf.scoring.checks import checks
from nmt_tf.scoring.directions import together
from nmt_tf.scoring.explanation import explain
from nmt_tf.scoring.figures import in_words
from nmt_tf.scoring.metrics import Scorer, Scores
from nmt_tf.scoring.perplexity import Perplexity
from nmt_tf.text.policy import SLOTS, STRIP_SPANS, TextPolicy, policy_named
from nmt_tf.translation.baselines import baselines
from nmt_tf.translation.export_model import ExportModel
from nmt_tf.translation.model import Model
from nmt_tf.translation.opening import model_of
from nmt_tf.translation.reranking import text_scores
from nmt_tf.translation.run_model import RunModel
from nmt_tf.translation.translator import Translator

_SIDES = "source_lang", "target_lang"


def evaluate(given: Mapping[str, Any]) -> Scores:
    """`given` has options of `EvaluationOptions`, `ServerOptions` and `SearchConfig`."""
    options, search_options = EvaluationOptions.pick(given), SearchConfig.among(given)
    if (of_a_server := ServerOptions.among(given)) and not given.get("server"):
        raise UserError(f"--{min(of_a_server)} has no effect without --server", "remove it")
    if not (options.model or options.ensemble or of_a_server):
        _check(options, search_options, has_model=False)
        return _score_hypotheses(options)
    asked = {side: "".join(codes) if len(codes := getattr(options, side)) == 1 else "" for side in _SIDES}
    model = model_of({**given, **asked})
    languages = dict(zip(_SIDES, model.ask_languages(), strict=True))
    with_languages = EvaluationOptions.pick(languages | {name: value for name, value in given.items() if value})
    if model.task == LANGUAGE_MODELLING:
        return _perplexity(model, with_languages, given)
    _check(options, search_options, has_model=True)
    memory, policy = _memory_and_policy(model)
    if model.is_multilingual:
        return _score_directions(Translator(model), with_languages, policy)
    _refuse_several_languages(with_languages)
    sources, _, references = _read(with_languages, policy)
    scorer = _scorer(_direction(with_languages)[1], options)
    return _scores(scorer, sources, _translated(Translator(model), sources, options), references, memory, options)


def _memory_and_policy(model: Model) -> tuple[Pairs | None, TextPolicy]:
    """The memory is for the baseline. A server tells neither its own memory nor its policy."""
    added = joined(model.memory_files.pairs.values()) if model.memory_files else None
    if isinstance(model, RunModel):
        return model.built_in.memory, policy_named(model.runs[0].policy_name())
    if isinstance(model, ExportModel):
        policy = policy_named(model.description.get("text_policy", STRIP_SPANS.name))
        return added or load_memory(model.path / MEMORY_FILE), policy
    return added, SLOTS


def perplexity_of(language_model: Model, texts: Sequence[str]) -> Scores:
    """Protected spans, which the model never sees, do not count as words."""
    words = [len(STRIP_SPANS.corpus_view.words_of(text).split()) for text in texts]
    perplexity = Perplexity.of(words, text_scores(language_model, texts))
    return Scores(perplexity.as_json(), str(perplexity))


def _score_hypotheses(options: EvaluationOptions) -> Scores:
    _refuse_several_languages(options)
    sources, lines, references = _read(options, STRIP_SPANS)
    return _scores(_scorer(_direction(options)[1], options), sources, lines, references, _memory(options), options)


def _score_directions(translator: Translator, options: EvaluationOptions, policy: TextPolicy) -> Scores:
    """Every direction that the test set has, among those that the flags leave."""
    data = DataConfig.pick(vars(options))
    translators = {direction: translator.for_languages(*direction) for direction in data.directions}
    if options.test:
        found = read_sets(data, "test", policy.corpus_view)
        sets = {direction: (pairs.sources, [pairs.targets]) for direction, pairs in found.items()}
    elif len(data.target_lang) > 1:
        raise UserError("the model has several target languages", "give that of --references as --target_lang")
    else:
        sources, _, references = _read(options, policy)
        sets = {data.directions[0]: (sources, references)}
    each = {}
    for direction, (sources, references) in sets.items():
        lines = _translated(translators[direction], sources, options)
        files = translator.model.memory_files
        memory = files.pairs.get(translators[direction].choice.languages) if files else None
        each[direction] = _scores(_scorer(direction[1], options), sources, lines, references, memory, options)
    return together(each) if options.test and data.is_multilingual else each.popitem()[1]


def _translated(translator: Translator, sources: list[str], options: EvaluationOptions) -> list[str]:
    return translator.translations(
        sources, f"{as_flag(options.test)}, pair" if options.test else f"{options.source}, line"
    )


def _direction(options: EvaluationOptions) -> tuple[str, str]:
    return directions_of(options.source_lang, options.target_lang)[0]


def _scorer(target_lang: str, options: EvaluationOptions) -> Scorer:
    return Scorer(target_lang, options.lowercase, options.tokenize)


def _refuse_several_languages(options: EvaluationOptions) -> None:
    if len(options.source_lang) > 1 or len(options.target_lang) > 1:
        raise UserError("several languages need a multilingual --model", "give one of each")


def _memory(options: EvaluationOptions) -> Pairs | None:
    return read_memory(options.memory, ReadOptions(*_direction(options))) if options.memory else None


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
    if lines:
        lines.insert(0, "Kept, where the reference keeps them:")
    lines.append("Baselines:")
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
    if options.memory and not (options.source or options.test):
        idle.append("memory")
    idle += [name for name in search_options if options.hypotheses or name in ("top_k", "top_p", "n_best")]
    if idle:
        raise UserError(f"--{idle[0]} has no effect here", "remove it")


def _read(options: EvaluationOptions, policy: TextPolicy) -> tuple[list[str], list[str], list[list[str]]]:
    """The sources and the hypotheses, each empty if not given, and each set of references."""
    if options.references:
        given = [name for name in (options.hypotheses, options.source) if name]
        files = read_aligned(*map(user_path, [*given, *options.references]))
        if not any(line.strip() for reference in files[len(given) :] for line in reference):
            raise UserError(f"{as_flag(options.references)}: empty", "give one reference translation on each line")
        sources, hypotheses = files[len(given) - 1] if options.source else [], files[0] if options.hypotheses else []
        return sources, hypotheses, files[len(given) :]
    pairs = read_split(DataConfig.pick(vars(options)), "test", policy.corpus_view)
    assert pairs  # an empty file is refused
    lines = read_lines(user_path(options.hypotheses)) if options.hypotheses else pairs.sources
    if len(lines) < len(pairs) or any(map(str.strip, lines[len(pairs) :])):
        raise UserError(
            f"{options.hypotheses} has {len(lines):,} lines but {as_flag(options.test)} {len(pairs):,} pairs",
            "give one each",
        )
    return pairs.sources, lines[: len(pairs)], [pairs.targets]


def _perplexity(model: Model, options: EvaluationOptions, given: Mapping[str, Any]) -> Scores:
    if idle := given.keys() & {"hypotheses", "source", "lowercase", "explain", "memory", "top_k", "top_p"}:
        raise UserError(f"--{min(idle)} does not apply to a language model's perplexity", "remove it")
    if bool(options.references) == bool(options.test):
        raise UserError("a language model needs one text", "give it as either --test or --references")
    data = DataConfig.pick(vars(options) | {"test": options.test or options.references})
    pairs = read_split(data, "test", STRIP_SPANS.corpus_view, Audit)
    assert pairs  # an empty file is refused
    return perplexity_of(model, pairs.targets)
