"""Choosing among a translator's alternatives with a language model."""

from collections.abc import Sequence
from typing import Any

from nmt_tf.translation.loaded_model import Caller, call_on_all


class Reranker:
    """Each score gains `weight` times the language model's mean log-probability for a token."""

    def __init__(self, translator: Caller, language_model: Caller, weight: float) -> None:
        self._translator, self._language_model, self._weight = translator, language_model, weight

    def call(self, signature: str, **columns: Sequence[Any]) -> list[dict[str, Any]]:
        """For any signature but `alternatives`, a row has only the best translation and its score."""
        rows = self._translator.call("alternatives", **columns)
        texts = list({text: None for row in rows for text in row["translations"]})
        judged = dict(zip(texts, call_on_all(self._language_model, "score", texts), strict=True))
        rows = [self._reranked(row, [judged[text] for text in row["translations"]]) for row in rows]
        if signature == "alternatives":
            return rows
        return [
            {"translation": row["translations"][0], "score": row["scores"][0]}
            | {name: row[name] for name in ("match", "warnings", "error") if name in row}
            for row in rows
        ]

    def _reranked(self, row: dict[str, Any], judged: list[dict[str, Any]]) -> dict[str, Any]:
        if row["error"] or any(each["error"] for each in judged):  # too long for the language model
            return row
        scores = [
            score + self._weight * each["log_prob"] / each["tokens"]
            for score, each in zip(row["scores"], judged, strict=True)
        ]
        order = sorted(range(len(scores)), key=lambda number: -scores[number])
        return row | {"translations": [row["translations"][n] for n in order], "scores": [scores[n] for n in order]}
