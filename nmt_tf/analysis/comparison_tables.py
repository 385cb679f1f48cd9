"""A comparison's figures as tables of text, the same for the terminal and for the page."""

from nmt_tf.analysis.comparison import Comparison, System
from nmt_tf.analysis.table import Table
from nmt_tf.scoring.significance import PairedScore

_SIGNIFICANT = 0.05


def tables(comparison: Comparison) -> list[Table]:
    return [_quality(comparison), _by_length(comparison), _cost(comparison), *_kept(comparison)]


def _kept(comparison: Comparison) -> list[Table]:
    """No table, if the test set has none of these."""
    names = [name for name, rate in comparison.systems[0].checks.items() if rate.cases]
    rows = [[name, *(str(each.checks[name]) for each in comparison.systems)] for name in names]
    header = ["check", *(each.compared.name for each in comparison.systems)]
    return [Table("Kept, where the reference keeps them", header, rows, [])] if rows else []


def _quality(comparison: Comparison) -> Table:
    def cells(paired: PairedScore) -> list[str]:
        p = ""
        if paired.p_value is not None:
            p = f"* {paired.p_value:.3f}" if paired.p_value < _SIGNIFICANT else f"{paired.p_value:.3f}"
        return [f"{paired.score.value:.2f} ± {paired.score.margin:.2f}", p]

    first = comparison.systems[0]
    return Table(
        f"Quality on {len(comparison.pairs):,} sentences",
        ["run", "BLEU", "p", "chrF", "p"],
        [[each.compared.name, *cells(each.scores["BLEU"]), *cells(each.scores["chrF"])] for each in comparison.systems],
        [
            f"± is the 95% interval. p is from a paired bootstrap against {first.compared.name}; "
            f"* marks p < {_SIGNIFICANT}. Neither covers the luck of a run's seed.",
            *(
                f"Baseline, {name}: BLEU {bleu:.2f}, chrF {chrf:.2f}."
                for name, (bleu, chrf) in comparison.baselines.items()
            ),
            *(f"{name}: {paired.score.signature}" for name, paired in first.scores.items()),
        ],
    )


def _by_length(comparison: Comparison) -> Table:
    groups = comparison.length_groups
    return Table(
        f"BLEU by source length, in {comparison.length_unit}",
        ["run", *(f"{g.shortest} to {g.longest}" if g.shortest < g.longest else str(g.longest) for g in groups)],
        [[each.compared.name, *(f"{bleu:.1f}" for bleu in each.bleu_by_length)] for each in comparison.systems],
        [f"Sentences in each group: {', '.join(str(len(group.sentences)) for group in groups)}."],
    )


def _cost(comparison: Comparison) -> Table:
    def row(system: System) -> list[str]:
        compared, (training, decoding) = system.compared, system.speeds
        return [
            compared.name,
            compared.config.architecture.model,
            f"{system.parameters:,}",
            f"{compared.steps:,}",
            f"{compared.minutes:.1f}",
            "unknown" if training is None else f"{training:,.0f}",
            f"{decoding:,.1f}",
        ]

    return Table(
        "Size and speed",
        ["run", "model", "parameters", "steps", "minutes", "training tokens/s", "decoding sentences/s"],
        list(map(row, comparison.systems)),
        ["Training speed is from each run's log, on the machine that trained it. Decoding was timed on this one."],
    )
