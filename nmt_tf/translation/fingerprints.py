"""Telling whether two servers have one model. TF Serving hands out no file of an export, so they are asked."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from nmt_tf.translation.client import Client, UnexpectedAnswer
from nmt_tf.translation.model import Columns, Row

_PROBES = "a", "the dog runs", "le chat dort ici", "ein Haus am See", "uno dos tres"  # any text will do
_ROUNDING = 0.005  # the share by which two processors' scores may differ


class Fingerprint(NamedTuple):
    languages: Sequence[Row]
    scores: Sequence[float]  # which follow from the weights
    checksum: str  # which also covers the search, the memory and the glossary; "" from TF Serving

    @classmethod
    def of(cls, client: Client) -> "Fingerprint":
        scored = _rows(client, "score", {"text": _PROBES, "translation": _PROBES[::-1]})
        languages = _rows(client, "languages", {"text": [""]})
        return cls(languages, [row.get("log_prob", 0.0) for row in scored], client.checksum)

    def difference_from(self, other: "Fingerprint") -> str:
        """In words, or "" if none shows."""
        if self.languages and other.languages and self.languages != other.languages:
            return "languages"
        if self.checksum and other.checksum:
            return "" if self.checksum == other.checksum else "weights, search options, memories or glossaries"
        pairs = zip(self.scores, other.scores, strict=False)
        return "" if all(math.isclose(*pair, rel_tol=_ROUNDING) for pair in pairs) else "weights"


def _rows(client: Client, signature: str, columns: Columns) -> list[Row]:
    """None from an export that lacks the signature."""
    try:
        return client.call(signature, columns)
    except UnexpectedAnswer:
        return []
