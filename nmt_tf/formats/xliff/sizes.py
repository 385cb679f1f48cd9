"""How long an XLIFF unit allows its target to be."""

from typing import NamedTuple

from nmt_tf.formats.markup import Element
from nmt_tf.formats.xliff.units import inherited

_RESTRICTION = "{urn:oasis:names:tc:xliff:sizerestriction:2.0}sizeRestriction"


class Limit(NamedTuple):
    most: int
    unit: str  # "characters" or "bytes"

    def size_of(self, text: str) -> int:
        return len(text.encode() if self.unit == "bytes" else text)


def limit_of(unit: Element, source: str) -> Limit | None:
    """None also for a width in pixels or the like, which cannot be judged without the font."""
    width, measure = inherited(unit, "maxwidth"), inherited(unit, "size-unit")
    stated = (
        (width if measure in ("char", "glyph", "col", "") else "", "characters"),
        (width if measure == "byte" else inherited(unit, "maxbytes"), "bytes"),
        (unit.get(_RESTRICTION, "").rpartition(",")[2], "characters"),
    )
    limit = next((Limit(int(most), name) for most, name in stated if most.isdecimal() and len(most) < 10), None)
    # Without a size-unit the standard means pixels, but tools mean characters.
    return None if limit and width and not measure and limit.size_of(source) > limit.most else limit
