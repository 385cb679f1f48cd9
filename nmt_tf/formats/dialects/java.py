"""Java's MessageFormat, as in `{0,choice,0#no files|1#one file|1<{0} files}`, where an apostrophe is doubled."""

import re

from nmt_tf.formats.dialects.apostrophes import curled
from nmt_tf.formats.dialects.grammar import Choice, Dialect, Malformed, Reader, enclosed, kept, plain, rule, written
from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment, Part

ARGUMENT = re.compile(r"\{\d+\s*[,}]")
_HEAD = r"\{(?P<name>\d+)\s*,\s*(?i:choice)\s*,"
_LIMIT = re.compile(r"\s*-?(?:[\d.]+|∞)\s*[#<≤]")
# Any apostrophe starts a quotation, but the writer of `Can't open {0}` did not mean one.
_QUOTATION = r"'[{}|#<]+'|(?<!\w)'(?!')[^'{}]*+[{}][^']*+(?:''[^']*+)*'"
_TOKENS = re.compile(rf"''|{_QUOTATION}|(?P<opens>\{{)|(?P<closes>\}})|(?P<divides>\|)")


def has_choices(text: str) -> bool:
    return bool(re.search(_HEAD, text))


def _choice(head: re.Match[str], reader: Reader) -> tuple[Fragment, int]:
    pieces, end = enclosed(head.string, head.end(), _TOKENS)
    limits, branches = [], []
    for piece in pieces:
        if not (limit := _LIMIT.match(piece)):
            raise Malformed
        limits.append(limit[0])
        branches.append(reader.inside(piece[limit.end() :]))
    if any(isinstance(part, str) and re.search("[#<≤]", part) for branch in branches for part in branch):
        raise Malformed
    choice = Choice([head[0] + limits[0], *(f"|{limit}" for limit in limits[1:]), "}"], branches, True, _taken_in)
    return [Code(CodeKind.WORD, choice, id=head["name"])], end


def _taken_in(part: Part) -> Part | None:
    """A branch is read twice, and the first reading knows nothing of braces."""
    return None if re.search("[|#<≤]" if isinstance(part, str) else "[|#<≤']", written([part])) else part


def _spelled(parts: list[Part], source: str) -> list[Part]:
    if has_choices(source):  # a branch needs two apostrophes or four, by whether it has an argument
        return curled(parts)
    return [part.replace("'", "''") if isinstance(part, str) else part for part in parts]


_RULES = rule(_HEAD, _choice), plain("'{4}|''", "'"), kept(_QUOTATION)
MESSAGE_FORMAT = Dialect(_RULES, spelled=_spelled)
# For a file that does not double its own apostrophes, so that something else may be reading it.
PERHAPS_MESSAGE_FORMAT = Dialect(_RULES, spelled=lambda parts, source: curled(parts))
LINE_BREAKS = Dialect([kept(r"%n(?![\w.]+%\W)", CodeKind.BREAKS_LINE)], is_markup=True)  # of String.format
