"""Choosing among a translator's alternatives with a language model."""

from collections.abc import Sequence
from typing import NamedTuple

from nmt_tf.config.lists import as_flag
from nmt_tf.config.translating import SET_BATCH_SIZE
from nmt_tf.errors import UserError
from nmt_tf.formats.languages import are_same
from nmt_tf.translation.model import Model, Row


class Reranker(NamedTuple):
    """Each score gains `weight` times the language model's mean log-probability for a token."""

    language_model: Model
    weight: float

    def require_language(self, target_lang: str) -> None:
        name, own = self.language_model.name, self.language_model.languages[1]
        if own and target_lang and not are_same(own, [target_lang]):
            raise UserError(
                f"--lm={name} is of {as_flag(own)}, but the translations are in {target_lang}", "give another"
            )

    def reranked(self, rows: list[Row]) -> list[Row]:
        """`rows` are of the signature `alternatives`."""
        texts = list(dict.fromkeys(text for row in rows for text in row["translations"]))
        judged = dict(zip(texts, text_scores(self.language_model, texts), strict=True))
        return [self._in_new_order(row, [judged[text] for text in row["translations"]]) for row in rows]

    def _in_new_order(self, row: Row, judged: list[Row]) -> Row:
        if row["error"] or any(each["error"] for each in judged):  # too long for the language model
            return row
        scores = [
            score + self.weight * each["log_prob"] / each["tokens"]
            for score, each in zip(row["scores"], judged, strict=True)
        ]
        order = sorted(range(len(scores)), key=lambda number: -scores[number])
        return row | {"translations": [row["translations"][n] for n in order], "scores": [scores[n] for n in order]}


def only_the_best(row: Row) -> Row:
    """A row of `alternatives` as one translation, with its score."""
    others: Row = {name: row[name] for name in ("match", "warnings", "error") if name in row}
    return {"translation": row["translations"][0], "score": row["scores"][0], **others}


def text_scores(language_model: Model, texts: Sequence[str]) -> list[Row]:
    batches = (texts[start : start + SET_BATCH_SIZE] for start in range(0, len(texts), SET_BATCH_SIZE))
    return [row for batch in batches for row in language_model.call("score", {"text": batch})]
