"""Scores of a multilingual model: those of each direction, and their means."""

import statistics
from collections.abc import Mapping, Sequence

from nmt_tf.corpus.prepared import DirectedPairs
from nmt_tf.scoring.figures import Figures
from nmt_tf.scoring.metrics import Scorer, Scores


def quick_figures(scorer: Scorer, translations: Sequence[str], pairs: DirectedPairs) -> Figures:
    """A direction's have names like bleu/en-fr."""
    each = {
        "-".join(direction): scorer.for_language(direction[1]).bleu_and_chrf(translations[own], pairs.targets[own])
        for direction, own in pairs.directions.items()
    }
    figures: Figures = {}
    for number, metric in enumerate(("bleu", "chrf")):
        figures[metric] = statistics.mean(own[number] for own in each.values())
        figures |= {f"{metric}/{name}": own[number] for name, own in each.items()}
    return figures


def together(each: Mapping[tuple[str, str], Scores]) -> Scores:
    named = {"-".join(direction): scores for direction, scores in each.items()}
    means = {
        metric: None if None in values else statistics.mean(values)
        for metric in ("bleu", "chrf", "ter")
        for values in [[scores[metric] for scores in each.values()]]
    }
    lines = [f"{name}, {scores['sentences']:,} pairs:\n{scores}\n" for name, scores in named.items()]
    lines.append(f"Mean of the directions: BLEU {means['bleu']:.2f}, chrF {means['chrf']:.2f}")
    sentences = sum(scores["sentences"] for scores in each.values())
    return Scores(means | {"sentences": sentences, "directions": named}, "\n".join(lines))
