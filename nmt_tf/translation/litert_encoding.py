"""Encoding a batch in parts of like length, as the encoder takes as long for padding as for words."""

from collections.abc import Callable

import numpy as np

_Arrays = dict[str, np.ndarray]
_WORTH_A_CALL = 64  # tokens of padding


def encode_by_length(encode: Callable[[np.ndarray], _Arrays], source: np.ndarray) -> _Arrays:
    """What `encode(source)` gives, except at the padding. `source` is [batch, time], and each output has its rows.

    A shorter part keeps one place of padding. Its outputs are lengthened by repeating that place, which is masked.
    """
    widths = 1 + ((source != source[:, -1:]) * np.arange(1, source.shape[1] + 1)).max(1)
    parts = _parts(np.argsort(-widths, kind="stable"), widths)
    if len(parts) == 1:
        return encode(source)
    longest = encode(source[parts[0]])
    whole = {name: np.empty((len(source), *own.shape[1:]), own.dtype) for name, own in longest.items()}
    for rows in parts:
        outputs = longest if rows is parts[0] else encode(source[rows, : widths[rows[0]]])
        for name, own in outputs.items():
            missing = np.subtract(whole[name].shape[1:], own.shape[1:])
            whole[name][rows] = np.pad(own, [(0, 0), *((0, count) for count in missing)], "edge")
    return whole


def _parts(rows: np.ndarray, widths: np.ndarray) -> list[np.ndarray]:
    """`rows`, which are sorted from the widest down, cut wherever that saves enough."""
    savings = (widths[rows[0]] - widths[rows]) * np.arange(len(rows), 0, -1)  # of a cut before each row
    if savings.max() < _WORTH_A_CALL:
        return [rows]
    return [*_parts(rows[: savings.argmax()], widths), *_parts(rows[savings.argmax() :], widths)]
