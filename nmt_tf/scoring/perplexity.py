"""Perplexity per word, which can compare models that have different subwords."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from nmt_tf.errors import UserError

_LARGEST_EXPONENT = 700  # keeps exp() within a float, as one "word" may be a whole line of Chinese


class Perplexity(NamedTuple):
    """Words lie between spaces. The end of each line counts as one more word, and as one more token."""

    log_prob: float
    lines: int
    words: int
    tokens: int
    skipped: int  # lines that the model refused

    @classmethod
    def of(cls, words: Sequence[int], scored: Sequence[Mapping[str, Any]]) -> "Perplexity":
        """`words` has each text's number of words, and `scored` its outputs from the `score` signature."""
        good = [(count, row) for count, row in zip(words, scored, strict=True) if not row["error"]]
        if not good:
            raise UserError(f"no line could be scored ({scored[0]['error']})", "give shorter lines")
        return cls(
            math.fsum(row["log_prob"] for _, row in good),
            len(good),
            sum(count + 1 for count, _ in good),
            sum(row["tokens"] for _, row in good),
            len(words) - len(good),
        )

    @property
    def per_word(self) -> float:
        return math.exp(min(_LARGEST_EXPONENT, -self.log_prob / self.words))

    @property
    def per_token(self) -> float:
        return math.exp(min(_LARGEST_EXPONENT, -self.log_prob / self.tokens))

    def as_json(self) -> dict[str, float]:
        return {"perplexity": self.per_word, "perplexity_per_token": self.per_token, **self._asdict()}

    def __str__(self) -> str:
        skipped = f"; {self.skipped:,} longer than --max_output_length were left out" if self.skipped else ""
        return (
            f"perplexity {self.per_word:,.2f} per word, {self.per_token:,.2f} per token "
            f"({self.words:,} words with the ends of {self.lines:,} lines{skipped})"
        )
