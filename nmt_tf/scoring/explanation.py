"""How a BLEU score comes about (Papineni et al. 2002), from sacrebleu's own tokens and counts."""

import collections
import dataclasses
from collections.abc import Sequence

from sacrebleu.metrics import BLEU
from tabulate import tabulate

_SHOWN_SENTENCES, _ORDERS = 3, range(1, 5)


@dataclasses.dataclass(frozen=True)
class Ngram:
    text: str
    order: int
    count: int  # in the hypothesis
    clipped: int  # the count, limited to the most times that any one reference has the n-gram


@dataclasses.dataclass(frozen=True)
class Sentence:
    hypothesis: str
    references: list[str]
    ngrams: list[Ngram]

    def __str__(self) -> str:
        lines = [f"hypothesis: {self.hypothesis}", *(f"reference:  {reference}" for reference in self.references)]
        for order in _ORDERS:
            own = [ngram for ngram in self.ngrams if ngram.order == order]
            matches = " | ".join(
                f"{ngram.text} ({ngram.clipped} of {ngram.count})" if ngram.count > 1 else ngram.text
                for ngram in own
                if ngram.clipped
            )
            clipped, count = sum(ngram.clipped for ngram in own), sum(ngram.count for ngram in own)
            lines.append(f"  {order}-grams {clipped:3} of {count:<3} {matches}".rstrip())
        return "\n".join(lines)


@dataclasses.dataclass(frozen=True)
class Explanation:
    sentences: list[Sentence]  # the first few
    matches: list[int]  # by order, in all the sentences
    totals: list[int]
    precisions: list[float]
    hypothesis_length: int
    reference_length: int
    brevity_penalty: float
    bleu: float

    def __str__(self) -> str:
        rows = zip(_ORDERS, self.matches, self.totals, self.precisions, strict=True)
        table = tabulate(rows, ("n", "clipped matches", "n-grams", "precision, %"), floatfmt=".2f", intfmt=",")
        if 0 in self.totals:
            table += "\nAn order with no n-gram at all has a precision of 0, and so BLEU is 0."
        elif 0 in self.matches and any(self.matches):
            table += "\nAn order with no match is smoothed: it counts half a match, the next such a quarter."
        own, wanted = self.hypothesis_length, self.reference_length
        penalty = "1" if own >= wanted else f"exp(1 - {wanted} / {own}) = {self.brevity_penalty:.4f}" if own else "0"
        product = " × ".join(f"{precision:.2f}" for precision in self.precisions)
        parts = [
            "An n-gram matches at most as often as a reference has it: its count is clipped.",
            *map(str, self.sentences),
            f"Summed over all sentences:\n{table}",
            f"The hypotheses have {own:,} tokens, and the references closest in length {wanted:,}.\n"
            f"brevity penalty = {penalty}\n"
            f"BLEU = {self.brevity_penalty:.4f} × ({product}) ** (1/4) = {self.bleu:.2f}",
        ]
        return "\n\n".join(parts)


def explain(bleu: BLEU, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> Explanation:
    """`references` holds one list of lines for each reference."""
    score = bleu.corpus_score(hypotheses, references)
    first = zip(hypotheses[:_SHOWN_SENTENCES], *references, strict=False)
    sentences = [
        _sentence(*(bleu.tokenizer(line.lower() if bleu.lowercase else line) for line in row)) for row in first
    ]
    counts, totals = ([int(number) for number in numbers] for numbers in (score.counts, score.totals))
    return Explanation(
        sentences, counts, totals, score.precisions, int(score.sys_len), int(score.ref_len), score.bp, score.score
    )


def _sentence(hypothesis: str, *references: str) -> Sentence:
    allowed = list(map(_ngrams, references))
    ngrams = [
        Ngram(" ".join(ngram), len(ngram), count, min(count, max(counts[ngram] for counts in allowed)))
        for ngram, count in _ngrams(hypothesis).items()
    ]
    return Sentence(hypothesis, list(references), ngrams)


def _ngrams(line: str) -> collections.Counter[tuple[str, ...]]:
    tokens = line.split()
    return collections.Counter(
        tuple(tokens[start : start + order]) for order in _ORDERS for start in range(len(tokens) - order + 1)
    )
