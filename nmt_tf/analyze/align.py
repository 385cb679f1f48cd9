"""Word alignments of given sentence pairs, and their error rate.

Each output line links source to target words, counted from 0 between spaces, as in 0-0 1-2.
"""

import dataclasses
import itertools
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from nmt_tf.cli.command import Command, refuse_without, require
from nmt_tf.cli.process import start_tensorflow
from nmt_tf.cli.streams import require_folder_for, write_text
from nmt_tf.config.options import Options, option
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.scoring.alignment import Gold, Links, read_gold, score_alignment

if TYPE_CHECKING:
    from nmt_tf.analysis.subject import Subject
    from nmt_tf.analysis.word_attention import Text
    from nmt_tf.analysis.word_links import Rule, Views

_DEV = ("dev_source", "dev_target", "dev_gold")
_POOL = ("pool_source", "pool_target")
_MOST_POOLED = 30_000_000  # pairings of a source word with a target word, which are all held in memory


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Alignment"""

    model: str = option("", "The run folder of a model that translates source to target, with attention.")
    reverse_model: str = option("", "That of one for the other direction, to symmetrise.")
    source: str = option("", "Text, one sentence a line.")
    target: str = option("", "Its translation, line by line.")
    output: str = option("", "Where the links go; standard output if not given.")
    gold: str = option("", "Score against these links: lines such as 0-0 1p2, or a link on each line, as 1 1 1 S.")
    gold_order: str = option("source", "The side that gold links name first.", choices=("source", "target"))
    dev_source: str = option("", "Other pairs, on which to choose whatever is not given of the rule below.")
    dev_target: str = option("", "Their translations.")
    dev_gold: str = option("", "Their gold links.")
    pool_source: str = option("", "Many more pairs, such as training text, whose attention sharpens each pair's own.")
    pool_target: str = option("", "Their translations.")


@dataclasses.dataclass(frozen=True)
class _Rule(Options):
    """The rule: each word is linked to the word that it attends to most"""

    layer: int = option(0, "The decoder layer, from 1; 0 is the middle one, or the lower of two.", minimum=0)
    shift: bool = option(True, "Read attention as the word is the input, not as it is predicted; off with one layer.")
    threshold: float = option(0.1, "The weight that a link must exceed.", minimum=0, maximum=1)
    symmetrize: str = option(
        "mean",
        "Link by the geometric mean of both directions' weights, or combine their links.",
        choices=("mean", "grow-diag", "intersection", "union"),
    )


class _Pairs(NamedTuple):
    source: "Text"
    target: "Text"
    lengths: list[tuple[int, int]]
    gold: list[Gold]  # empty without a file


def _read(source: str, target: str, gold: str, order: str) -> _Pairs:
    from nmt_tf.analysis.word_attention import Text
    from nmt_tf.corpus.lines import read_aligned

    sides = read_aligned(user_path(source), user_path(target))
    if not sides[0]:
        raise UserError(f"{source}: empty; give one sentence on each line")
    for name, lines in zip((source, target), sides, strict=True):
        for number, line in enumerate(lines, 1):
            if re.match(r"\s*>>\S+<<", line):
                raise UserError(f"{name}, line {number}: a language prefix would shift the words' numbers; remove it")
    lengths = [(len(one.split()), len(other.split())) for one, other in zip(*sides, strict=True)]
    links = read_gold(user_path(gold), lengths, order == "target") if gold else []
    return _Pairs(Text(source, sides[0]), Text(target, sides[1]), lengths, links)


def _subjects(options: _Options) -> list["Subject"]:
    from nmt_tf.analysis.subject import Subject

    subjects = [Subject(name) for name in (options.model, options.reverse_model) if name]
    for subject in subjects:
        if not subject.config.model.attends:
            raise UserError(f"{subject.run.path} does not attend to a source; give another model")
    directions = [(subject.config.data.source_lang, subject.config.data.target_lang) for subject in subjects]
    if len(subjects) == 2 and all(map(all, directions)) and directions[0] != directions[1][::-1]:
        raise UserError("--reverse_model must translate {1} to {0}, as --model does {0} to {1}".format(*directions[0]))
    return subjects


def _views(subjects: list["Subject"], pairs: _Pairs) -> Iterator["Views"]:
    from nmt_tf.analysis.word_attention import word_attention
    from nmt_tf.analysis.word_links import Views

    forward = word_attention(subjects[0], pairs.source, pairs.target)
    reverse = word_attention(subjects[1], pairs.target, pairs.source) if subjects[1:] else None
    return (Views(weights.swapaxes(2, 3), next(reverse) if reverse else None) for weights in forward)


def _pooled_views(subjects: list["Subject"], texts: list[_Pairs], rule: "Rule") -> list[list["Views"]]:
    """For each of the texts. Every layer and shift shows what pooling makes of the rule's own."""
    import numpy as np

    from nmt_tf.analysis.word_links import Views
    from nmt_tf.analysis.word_pooling import pooled

    chosen = int(rule.shift), rule.layer - 1
    own = [
        [view[chosen].copy() for view in views if view is not None]
        for text in texts
        for views in _views(subjects, text)
    ]
    sources = [line for text in texts for line in text.source.lines]
    targets = [line for text in texts for line in text.target.lines]
    directions = [[weights.T for weights in pooled([pair[0].T for pair in own], targets, sources)]]
    if subjects[1:]:
        directions.append(pooled([pair[1] for pair in own], sources, targets))
    shown = (
        [np.broadcast_to(each, (2, rule.layer, *each.shape)) for each in pair] for pair in zip(*directions, strict=True)
    )
    views = (Views(pair[0], pair[1] if subjects[1:] else None) for pair in shown)
    return [list(itertools.islice(views, len(text.lengths))) for text in texts]


def _rule(given: dict[str, Any], first: "Views", dev: tuple[list["Views"], list[Gold]] | None) -> "Rule":
    from nmt_tf.analysis.word_links import Rule, choose_rule

    layers, fixed = min(view.shape[1] for view in first if view is not None), _Rule.among(given)
    if fixed.get("layer", 0) > layers:
        raise UserError(f"--layer={fixed['layer']} must be at most {layers}, the layers with attention")
    usual = {"layer": (layers + 1) // 2, "shift": layers > 1}
    if fixed.get("layer") == 0:
        fixed["layer"] = usual["layer"]
    if not dev:
        return Rule(**vars(_Rule()) | usual | fixed)
    rule = choose_rule(*dev, layers, fixed)
    flags = " ".join(f"--{name}={value}" for name, value in rule._asdict().items())
    flags = flags if first.reverse is not None else flags.rpartition(" ")[0]
    error_rate = score_alignment(list(map(rule.links, dev[0])), dev[1]).error_rate
    print(f"Chosen on the dev pairs, where its error rate is {error_rate:.1f}%: {flags}", file=sys.stderr)
    return rule


def _report(found: list[Links], pairs: _Pairs, is_beside_links: bool) -> None:
    from nmt_tf.analysis.table import Table
    from nmt_tf.analysis.word_links import diagonal

    systems = {"attention": found, "diagonal": [diagonal(*lengths) for lengths in pairs.lengths]}
    rows = [[name, *(f"{x:.1f}" for x in score_alignment(links, pairs.gold))] for name, links in systems.items()]
    table = Table(f"{len(found):,} pairs, in percent", ["links by", "error rate", "precision", "recall"], rows, [])
    print(table, file=sys.stderr if is_beside_links else sys.stdout)


def _checked(given: dict[str, Any]) -> _Options:
    options, _ = _Options.pick(given), _Rule.pick(given)
    require(
        options,
        "model",
        "source",
        "target",
        *(name for names in (_DEV, _POOL) if given.keys() & names for name in names),
    )
    refuse_without(given, "reverse_model", "symmetrize")
    refuse_without(given, "dev_gold" if options.dev_gold else "gold", "gold_order")
    paths = {name: user_path(value).resolve() for name, value in vars(options).items() if value}
    if paths.get("output") in {paths[name] for name in paths.keys() & {"source", "target", "gold", *_DEV, *_POOL}}:
        raise UserError(f"--output={options.output} is also an input; give another name")
    if options.gold and paths["gold"] == paths.get("dev_gold"):
        raise UserError("--dev_gold is also --gold, which would flatter the score; choose the rule on other pairs")
    if paths["model"] == paths.get("reverse_model"):
        raise UserError("--reverse_model is also --model; train one with source and target swapped")
    require_folder_for(options.output)
    return options


def _align(given: dict[str, Any]) -> None:
    options = _checked(given)
    subjects, pairs = _subjects(options), _read(options.source, options.target, options.gold, options.gold_order)
    dev_files = options.dev_source, options.dev_target, options.dev_gold
    dev = _read(*dev_files, options.gold_order) if options.dev_gold else None
    texts = [pairs, *([dev] if dev else [])]
    if options.pool_source:
        texts.append(_read(options.pool_source, options.pool_target, "", ""))
        if sum(sources * targets for text in texts for sources, targets in text.lengths) > _MOST_POOLED:
            names = f"{options.source} and {options.pool_source}"
            raise UserError(f"{names}: over {_MOST_POOLED:,} pairings of words to pool; give fewer lines")
    start_tensorflow()
    views = _views(subjects, pairs)
    first = next(views)
    rule = _rule(given, first, (list(_views(subjects, dev)), dev.gold) if dev else None)
    if options.pool_source:
        print("Pooling.", file=sys.stderr)
        sharpened = _pooled_views(subjects, texts, rule)
        first, views = sharpened[0][0], iter(sharpened[0][1:])
        kept = given | {"layer": rule.layer, "shift": rule.shift}
        rule = _rule(kept, first, (sharpened[1], dev.gold) if dev else None)
    found = [rule.links(first), *map(rule.links, views)]
    write_text(options.output, "".join(" ".join(f"{s}-{t}" for s, t in sorted(links)) + "\n" for links in found))
    if pairs.gold:
        _report(found, pairs, options.output in ("", "-"))


COMMAND = Command("nmt_tf.analyze align", __doc__, (_Options, _Rule), _align)
