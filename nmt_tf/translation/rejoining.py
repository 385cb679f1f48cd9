"""Making the row of a long text from the rows of its pieces; see cutting.py."""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nmt_tf.translation.model import Row

_CLOSEST_INEXACT = 0.99
_LOW_CONFIDENCE = "low confidence"
_LEAST_CONFIDENCE = 1e-30  # which has a logarithm


class Piece(NamedTuple):
    text: str  # the pieces join up to the whole text, less its language prefix
    sent: str  # with that prefix and the tail
    tail: str


class CutInASentence(Exception):
    """The export did not copy a piece's tail, so it ends sentences by other rules. The text must go to it whole."""


def rejoined(pieces: Sequence[Piece], rows: Sequence[Row]) -> Row:
    """The numbers are means by the pieces' characters, where the export's own are by tokens or by sentences."""
    if refused := next((row for row in rows if row["error"]), None):
        return refused
    whole = dict(next((row for row in rows if row.get("match_source")), rows[0]))
    weights = [len(piece.text) for piece in pieces]

    def column(name: str) -> list:
        return [row[name] for row in rows]

    if "translation" in whole:
        whole["translation"] = "".join(_without_tails(pieces, column("translation")))
    if "translations" in whole:
        ranks = zip(*column("translations"), strict=True)
        whole["translations"] = ["".join(_without_tails(pieces, rank)) for rank in ranks]
        whole["scores"] = [statistics.fmean(rank, weights) for rank in zip(*column("scores"), strict=True)]
    if "alignment" in whole:
        whole["alignment"] = " ".join(_links(pieces, rows))
    if "match" in whole:
        whole["match"] = min(statistics.fmean(column("match"), weights), _CLOSEST_INEXACT)
    if "confidence" in whole:
        logarithms = [math.log(max(own, _LEAST_CONFIDENCE)) for own in column("confidence")]
        whole["confidence"] = math.exp(statistics.fmean(logarithms, weights))
    if "warnings" in whole:
        whole["warnings"] = "; ".join(_warnings(rows, whole.get("confidence")))
    return whole


def _without_tails(pieces: Sequence[Piece], translations: Sequence[str]) -> Iterator[str]:
    for piece, translation in zip(pieces, translations, strict=True):
        if not translation.endswith(piece.tail):
            raise CutInASentence
        yield translation.removesuffix(piece.tail)


def _links(pieces: Sequence[Piece], rows: Sequence[Row]) -> Iterator[str]:
    """With the words counted through the whole text."""
    sources = targets = 0
    translations = _without_tails(pieces, [row["translation"] for row in rows])
    for piece, translation, row in zip(pieces, translations, rows, strict=True):
        for link in row["alignment"].split():
            source, target = map(int, link.split("-"))
            yield f"{sources + source}-{targets + target}"
        sources, targets = sources + _ended_words(piece.text), targets + _ended_words(translation)


def _ended_words(text: str) -> int:
    """In a script without spaces, the last word goes on in the next piece."""
    return len(f"{text}.".split()) - 1


def _warnings(rows: Sequence[Row], confidence: float | None) -> list[str]:
    warnings = dict.fromkeys(warning for row in rows for warning in row["warnings"].split("; "))
    own = [warning for warning in warnings if warning not in ("", _LOW_CONFIDENCE)]
    doubted = [row for row in rows if _LOW_CONFIDENCE in row["warnings"]]
    if confidence is None:
        is_low = len(doubted) > len(rows) / 2
    else:  # the export does not tell which confidence is low, but the pieces show it
        is_low = any(confidence <= row["confidence"] for row in doubted)
    return [*own, _LOW_CONFIDENCE] if is_low else own
