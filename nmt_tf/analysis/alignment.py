"""Word alignments of given sentence pairs, and their error rate."""

import itertools
import logging
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from nmt_tf.analysis.inspected_run import InspectedRun
from nmt_tf.analysis.report import Report
from nmt_tf.analysis.table import Table
from nmt_tf.analysis.word_attention import NamedLines, word_attention
from nmt_tf.analysis.word_links import PairAttention, Rule, choose_rule, diagonal
from nmt_tf.analysis.word_pooling import pooled
from nmt_tf.config.analysis import AlignmentOptions, LinkOptions
from nmt_tf.config.options import refuse_without
from nmt_tf.corpus.aligned import read_aligned
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats.streams import require_folder_for, write_text
from nmt_tf.scoring.alignment import Gold, Links, read_gold, score_alignment

_log = logging.getLogger(__name__)
_DEV = ("dev_source", "dev_target", "dev_gold")
_POOL = ("pool_source", "pool_target")
_MOST_POOLED = 30_000_000  # pairings of a source word with a target word, which are all held in memory


class _Pairs(NamedTuple):
    source: NamedLines
    target: NamedLines
    lengths: list[tuple[int, int]]
    gold: list[Gold]  # empty without a file


def _read(source: str, target: str, gold: str, order: str) -> _Pairs:

    sides = read_aligned(user_path(source), user_path(target))
    if not sides[0]:
        raise UserError(f"{source}: empty", "give one sentence on each line")
    for name, lines in zip((source, target), sides, strict=True):
        for number, line in enumerate(lines, 1):
            if re.match(r"\s*>>\S+<<", line):
                raise UserError(f"{name}, line {number}: a language prefix would shift the words' numbers", "remove it")
    lengths = [(len(one.split()), len(other.split())) for one, other in zip(*sides, strict=True)]
    links = read_gold(user_path(gold), lengths, order == "target") if gold else []
    return _Pairs(NamedLines(source, sides[0]), NamedLines(target, sides[1]), lengths, links)


def _runs(options: AlignmentOptions) -> list[InspectedRun]:

    runs = [InspectedRun(name) for name in (options.model, options.reverse_model) if name]
    for inspected in runs:
        if not inspected.config.model.attends:
            raise UserError(f"{inspected.run.path} does not attend to a source", "give another model")
        if len(inspected.config.data.target_lang) > 1:
            raise UserError(f"{inspected.run.path} has several target languages", "give a model that has one")
    directions = [inspected.config.data.language_flags for inspected in runs]
    if len(runs) == 2 and all(map(all, directions)) and directions[0] != directions[1][::-1]:
        source, target = directions[0]
        raise UserError(f"--model translates {source} to {target}", f"give a --reverse_model from {target} to {source}")
    return runs


def _attention(runs: list[InspectedRun], pairs: _Pairs) -> Iterator[PairAttention]:

    forward = word_attention(runs[0], pairs.source, pairs.target)
    reverse = word_attention(runs[1], pairs.target, pairs.source) if runs[1:] else None
    return (PairAttention(weights.swapaxes(2, 3), next(reverse) if reverse else None) for weights in forward)


def _pooled_attention(runs: list[InspectedRun], texts: list[_Pairs], rule: Rule) -> list[list[PairAttention]]:
    """The pooled attention of every pair, as one list for each of `texts`.

    Only the layer and shift of `rule` are pooled. The result is repeated along those two axes, so that it has the
    layout of unpooled attention.
    """

    chosen = int(rule.shift), rule.layer - 1
    own = [
        [view[chosen].copy() for view in views if view is not None]
        for text in texts
        for views in _attention(runs, text)
    ]
    sources = [line for text in texts for line in text.source.lines]
    targets = [line for text in texts for line in text.target.lines]
    directions = [[weights.T for weights in pooled([pair[0].T for pair in own], targets, sources)]]
    if runs[1:]:
        directions.append(pooled([pair[1] for pair in own], sources, targets))
    shown = (
        [np.broadcast_to(each, (2, rule.layer, *each.shape)) for each in pair] for pair in zip(*directions, strict=True)
    )
    views = (PairAttention(pair[0], pair[1] if runs[1:] else None) for pair in shown)
    return [list(itertools.islice(views, len(text.lengths))) for text in texts]


def _rule(given: Mapping[str, Any], first: PairAttention, dev: tuple[list[PairAttention], list[Gold]] | None) -> Rule:

    layers, fixed = min(view.shape[1] for view in first if view is not None), LinkOptions.among(given)
    if fixed.get("layer", 0) > layers:
        raise UserError(f"--layer={fixed['layer']} must be at most {layers}, the layers with attention", "lower it")
    usual = {"layer": (layers + 1) // 2, "shift": layers > 1}
    if fixed.get("layer") == 0:
        fixed["layer"] = usual["layer"]
    if not dev:
        return Rule(**vars(LinkOptions()) | usual | fixed)
    rule = choose_rule(*dev, layers, fixed)
    flags = " ".join(f"--{name}={value}" for name, value in rule._asdict().items())
    flags = flags if first.reverse is not None else flags.rpartition(" ")[0]
    error_rate = score_alignment(list(map(rule.links, dev[0])), dev[1]).error_rate
    _log.info(f"Chosen on the dev pairs, where its error rate is {error_rate:.1f}%: {flags}")
    return rule


def _scores(found: list[Links], pairs: _Pairs) -> Table:
    systems = {"attention": found, "diagonal": [diagonal(*lengths) for lengths in pairs.lengths]}
    rows = [[name, *(f"{x:.1f}" for x in score_alignment(links, pairs.gold))] for name, links in systems.items()]
    return Table(f"{len(found):,} pairs, in percent", ["links by", "error rate", "precision", "recall"], rows, [])


def _checked(given: Mapping[str, Any]) -> AlignmentOptions:
    options, _ = AlignmentOptions.pick(given), LinkOptions.pick(given)
    options.require(
        "model",
        "source",
        "target",
        *(name for names in (_DEV, _POOL) if given.keys() & names for name in names),
    )
    refuse_without(given, "reverse_model", "symmetrize")
    refuse_without(given, "dev_gold" if options.dev_gold else "gold", "gold_order")
    paths = {name: user_path(value).resolve() for name, value in vars(options).items() if value}
    if paths.get("output") in {paths[name] for name in paths.keys() & {"source", "target", "gold", *_DEV, *_POOL}}:
        raise UserError(f"--output={options.output} is also an input", "give another name")
    if options.gold and paths["gold"] == paths.get("dev_gold"):
        raise UserError("--dev_gold is also --gold, which would flatter the score", "choose the rule on other pairs")
    if paths["model"] == paths.get("reverse_model"):
        raise UserError("--reverse_model is also --model", "train one with source and target swapped")
    require_folder_for(options.output)
    return options


def align_words(given: Mapping[str, Any]) -> Report:
    options = _checked(given)
    runs, pairs = _runs(options), _read(options.source, options.target, options.gold, options.gold_order)
    dev_files = options.dev_source, options.dev_target, options.dev_gold
    dev = _read(*dev_files, options.gold_order) if options.dev_gold else None
    texts = [pairs, *([dev] if dev else [])]
    if options.pool_source:
        texts.append(_read(options.pool_source, options.pool_target, "", ""))
        if sum(sources * targets for text in texts for sources, targets in text.lengths) > _MOST_POOLED:
            names = f"{options.source} and {options.pool_source}"
            raise UserError(f"{names}: over {_MOST_POOLED:,} pairings of words to pool", "give fewer lines")
    views = _attention(runs, pairs)
    first = next(views)
    rule = _rule(given, first, (list(_attention(runs, dev)), dev.gold) if dev else None)
    if options.pool_source:
        _log.info("Pooling.")
        sharpened = _pooled_attention(runs, texts, rule)
        first, views = sharpened[0][0], iter(sharpened[0][1:])
        kept = {**given} | {"layer": rule.layer, "shift": rule.shift}
        rule = _rule(kept, first, (sharpened[1], dev.gold) if dev else None)
    found = [rule.links(first), *map(rule.links, views)]
    if options.output:
        write_text(options.output, "".join(" ".join(f"{s}-{t}" for s, t in sorted(links)) + "\n" for links in found))
    return Report(str(_scores(found, pairs)) if pairs.gold else "", data=[sorted(links) for links in found])
