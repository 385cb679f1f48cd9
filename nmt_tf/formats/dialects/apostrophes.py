"""Apostrophes, which start a quotation or markup in several dialects.

Programs disagree on whether '' is one apostrophe or two, and a file rarely says which program reads it. A curly
apostrophe is text to all of them.
"""

import re

from nmt_tf.formats.dialects.grammar import written
from nmt_tf.formats.inline_codes import Part


def curled(parts: list[Part]) -> list[Part]:
    def curl(text: str, is_first: bool) -> str:
        return re.sub(r"(?<![^\s(\[])'" if is_first else r"(?<=[\s(\[])'", "‘", text).replace("'", "’")

    return [curl(part, not place) if isinstance(part, str) else part for place, part in enumerate(parts)]


def curled_if(danger: str, parts: list[Part], after: str = "") -> list[Part]:
    """All of them, if the pattern `danger` is in a text, or across its edge. `after` follows the parts."""
    spellings = ["", *(written([part]) for part in parts), after]
    for place, part in enumerate(parts):
        if isinstance(part, str) and re.search(danger, spellings[place][-1:] + part + spellings[place + 2][:1]):
            return curled(parts)
    return parts
