"""The audit's rules, in the order in which they apply. docs/audit.md has them in words."""

from collections.abc import Sequence

import numpy as np

from nmt_tf.corpus.audit import CorpusView, keys
from nmt_tf.corpus.ledger import Ledger
from nmt_tf.corpus.pairs import Pairs, held_out_count, joined, too_few_to_hold_out
from nmt_tf.formats.entries import Reason

_ODD_RATIO = 3.0  # times the corpus's usual ratio
_LENGTH_SLACK = 10  # characters added to both sides, as the ratio of short texts says little
_ENOUGH_SOURCES = 1_000_000  # more make the validation set no larger


class Rules:
    def __init__(self, ledger: Ledger, view: CorpusView, clean: bool, is_two_way: bool) -> None:
        """In a corpus that `is_two_way`, one language is both read and written."""
        self._ledger, self._view, self._clean, self._is_two_way = ledger, view, clean, is_two_way

    def check_each_pair(self, parts: int, is_parallel: bool) -> None:
        rule = self._ledger.rule
        rule(Reason.MISALIGNED, "is_misaligned", self._clean)
        rule(Reason.ONLY_SPANS, "source_length = 0 OR target_length = 0")
        if is_parallel:
            rule(Reason.COPY_OF_THE_SOURCE, self._is_untranslated(), self._clean)
            rule(Reason.ODD_LENGTH_RATIO, self._has_odd_ratio(parts), self._clean)
        for reason in (Reason.WRONG_LANGUAGE, Reason.MISMATCHED_NUMBERS):
            rule(reason, f"filtered = {reason.value}")

    def drop_duplicates(self, groups: Sequence[int]) -> None:
        """Pairs are compared only if their parts have the same group."""
        group = f"{list(groups)}[part + 1]"
        repeated = self._ledger.table(
            f"""SELECT {group} AS own, source_key, target_key, min(number) AS first FROM judged WHERE reason = 0
            GROUP BY ALL HAVING count(*) > 1"""
        )
        later = self._ledger.table(
            f"""SELECT number FROM judged JOIN {repeated} USING (source_key, target_key)
            WHERE reason = 0 AND own = {group} AND number > first"""
        )
        self._ledger.rule(Reason.DUPLICATE, f"number IN (FROM {later})", self._clean)

    def drop_overlap(self, reason: Reason, pairs: Pairs, drops: bool) -> None:
        self._ledger.rule(reason, self._shares_a_side(pairs.map(self._view.words_of)), drops)

    def hold_out(self, donors: Sequence[Sequence[int]]) -> list[Pairs]:
        """Take a validation set out of each group of parts, and drop all pairs that share a side with one."""
        chosen = [self._choose(parts, len(donors)) for parts in donors]
        numbers = np.array([number for rows in chosen for number, _ in rows])
        sets = [Pairs.of(pair for _, pair in rows) for rows in chosen]
        words = [pairs.map(self._view.words_of) for pairs in sets]
        self._ledger.rule(Reason.HELD_OUT, f"number IN {self._ledger.values(numbers)}")
        self._ledger.rule(Reason.IN_THE_VALIDATION_SET, self._shares_a_side(joined(words)))
        return words if self._view.drop_codes else sets

    def _choose(self, parts: Sequence[int], sets: int) -> list[tuple[int, tuple[str, str]]]:
        """The pairs that `choose_held_out` would take, with their numbers."""
        kept = f"(FROM judged WHERE reason = 0 AND part IN {tuple(parts)})"
        ((sources,),) = self._ledger.rows(
            f"SELECT count(*) FROM (SELECT DISTINCT source_key FROM {kept} LIMIT {_ENOUGH_SOURCES})"
        )
        single = self._ledger.table(
            f"""WITH single AS (
                SELECT target_key, min(source_key) AS source_key, min(number) AS number FROM {kept}
                GROUP BY target_key HAVING min(source_key) = max(source_key))
            SELECT number FROM single WHERE source_key IN (
                SELECT DISTINCT source_key FROM single ORDER BY ALL LIMIT {held_out_count(sources, sets)})"""
        )
        by_source: dict[int, list[tuple[int, tuple[str, str]]]] = {}
        for key, number, source, target in self._ledger.rows(
            f"SELECT source_key, number, source, target FROM pairs WHERE number IN (FROM {single}) ORDER BY ALL"
        ):
            by_source.setdefault(key, []).append((number, (source, target)))
        if not by_source:
            raise too_few_to_hold_out()
        return [max(rows, key=lambda row: self._view.words_of(row[1][1])) for rows in by_source.values()]

    def _shares_a_side(self, words: Pairs) -> str:
        sides = [words.sources + words.targets] * 2 if self._is_two_way else [words.sources, words.targets]
        sources, targets = (self._ledger.values(keys(side)) for side in sides)
        return f"source_key IN {sources} OR target_key IN {targets}"

    def _is_untranslated(self) -> str:
        """A model learns to copy from short copies. But a file that is mostly copies has not been translated yet."""
        if not self._view.keeps_short_copies:
            return "source_key = target_key"
        untranslated = self._ledger.table(
            """SELECT part FROM judged WHERE reason = 0
            GROUP BY part HAVING 2 * count_if(source_key = target_key) > count(*)"""
        )
        return f"is_long_copy OR (source_key = target_key AND part IN (FROM {untranslated}))"

    def _has_odd_ratio(self, parts: int) -> str:
        tallies: list[list[tuple[float, int]]] = [[] for _ in range(parts)]
        for part, *tally in self._ledger.rows(
            """SELECT part, target_length / source_length, count(*) FROM pairs
            WHERE source_length > 0 AND target_length > 0 GROUP BY ALL ORDER BY ALL"""
        ):
            tallies[part].append((tally[0], tally[1]))
        usual = f"{[repr(_median(own) ** 0.5) for own in tallies]}::DOUBLE[]"
        usual = f"({usual})[part + 1]"
        ratio = f"(target_length / {usual} + {_LENGTH_SLACK}) / (source_length * {usual} + {_LENGTH_SLACK})"
        return f"{ratio} NOT BETWEEN 1 / {_ODD_RATIO}::DOUBLE AND {_ODD_RATIO}"


def _median(tallies: Sequence[tuple[float, int]]) -> float:
    """Of ascending values, each with its count. DuckDB's own would hold every value in memory."""
    if not tallies:
        return 1.0
    values, counts = zip(*tallies, strict=True)
    ends = np.cumsum(counts)
    return float(np.mean(np.take(values, np.searchsorted(ends, [(ends[-1] - 1) // 2, ends[-1] // 2], "right"))))
