"""Sharing a translation among the cues or lines that its source ran over."""

import bisect
import functools
import itertools
import re
from collections.abc import Sequence

from nmt_tf.formats.documents.passages import partners
from nmt_tf.formats.inline_codes import CodeKind, Part, joined, kind_of

_UNSPACED = re.compile(r"[\u0e01-\u0e2e\u3041-\u30fa\u3400-\u9fff]")  # a line may begin at any such letter
_PAUSES = ",.;:!?…，。、；：！？"
_WORTH_OF_A_PAUSE = 8  # characters by which a cut may miss its share, to come after a comma or a full stop


def shared(parts: list[Part], sizes: Sequence[int], repeats: bool) -> list[list[Part]]:
    """Cut between words, in proportion to `sizes`. A pair of tags is closed before a cut, and opened again after it.

    Where there are too few words, there are fewer shares, unless the last one `repeats`.
    """
    units: list[Part] = [unit for part in parts for unit in (part if isinstance(part, str) else [part])]
    lengths = list(itertools.accumulate((isinstance(unit, str) for unit in units), initial=0))
    places = [
        place for place in range(1, len(units)) if 0 < lengths[place] < lengths[-1] - 1 and _may_cut(units, place)
    ]

    def miss(ideal: float, place: int) -> float:
        distance = abs(lengths[place] - ideal)
        return distance - _WORTH_OF_A_PAUSE if str(units[place - 1]) in _PAUSES else distance

    cuts, first, count = [], 0, min(len(sizes) - 1, len(places))
    for number, share in enumerate(itertools.accumulate(sizes[:count])):
        ideal, still_needed = lengths[-1] * share / max(1, sum(sizes)), count - number - 1
        cuts.append(min(places[first : len(places) - still_needed], key=functools.partial(miss, ideal)))
        first = bisect.bisect(places, cuts[-1])
    pairs = [(start, end) for start, end in sorted(partners(units).items()) if start < end]
    shares = []
    for start, end in itertools.pairwise([0, *cuts, len(units)]):
        opening = [units[one] for one, other in pairs if one < start <= other]
        closing = [units[other] for one, other in reversed(pairs) if one < end <= other]
        shares.append(joined([*opening, *units[start + (start > 0 and units[start] == " ") : end], *closing]))
    while repeats and len(shares) < len(sizes):
        shares.append(shares[-1])
    return shares


def _may_cut(units: list[Part], place: int) -> bool:
    before, unit, after = units[place - 1], units[place], units[min(place + 1, len(units) - 1)]
    if kind_of(before) == CodeKind.OPENS or before in (" ", "«") or not isinstance(unit, str):
        return False
    return (str(after) not in f"{_PAUSES}» " and unit == " ") or bool(_UNSPACED.match(unit))
