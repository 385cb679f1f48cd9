"""The directives of format strings, such as %s and {0}, by the PO flag that names their syntax."""

import itertools
import re
from collections.abc import Iterable

from nmt_tf.formats.printf import DECLARED, FLAGS, IN_TEXT

_PRINTF = f"%%|{DECLARED}"
_BRACES = r"\{\{|\}\}|\{[^{}]*(?:\{[^{}]*\}[^{}]*)*\}"
_NUMBERED = r"%L?(?:\d\d?|n)"
_BY_FLAG = {
    **dict.fromkeys(("python-brace", "perl-brace", "csharp", "java", "c++", "rust"), _BRACES),
    **dict.fromkeys(("qt", "qt-plural", "kde", "kde-kuit", "smalltalk", "ycp"), _NUMBERED),
    **dict.fromkeys(("lisp", "scheme"), r"~[\d,:@]*\S"),
    "sh": r"\$(?:[A-Za-z_]\w*|\{[A-Za-z_]\w*\})",
    "boost": rf"%\d+%|%\|[^|]*\||{_PRINTF}",
    "ruby": rf"%\{{\w+\}}|%<\w+>[\d.]*[a-z]|{_PRINTF}",
}
_USUAL = re.compile(rf"{IN_TEXT}|\{{[^{{}}\s]*\}}")
_PADDING = rf"[{FLAGS} ]*\d*"  # which a translation may change


def directive_pattern(flags: Iterable[str]) -> re.Pattern[str] | None:
    """What the format flags among `flags` call a directive; None if there are none. Most languages copy C's printf."""
    names = [flag.removesuffix("-format") for flag in flags if flag.endswith("-format") and not flag.startswith("no-")]
    return re.compile("|".join(dict.fromkeys(_BY_FLAG.get(name, _PRINTF) for name in names))) if names else None


def arguments(pattern: re.Pattern[str], text: str) -> set[tuple[int, str]]:
    """What a format string asks for. `%s %d` and `%2$d %1$s` ask for the same, and `%d %s` does not."""
    found, bare = set(), itertools.count(1)
    for directive in pattern.findall(text):
        if numbered := re.fullmatch(r"%(\d+)\$(.+)", directive):
            found.add((int(numbered[1]), re.sub(f"^{_PADDING}", "", numbered[2])))
        elif directive != "%%":
            is_bare = re.fullmatch(r"%[^(]*[a-zA-Z@>]", directive)
            found.add((next(bare), re.sub(f"^%{_PADDING}", "", directive)) if is_bare else (0, directive))
    return found


def with_java_quoting(translation: str) -> str:
    """In Java's format strings, a lone apostrophe would turn the directives after it into text."""
    return re.sub(rf"({_BRACES})|'+", lambda found: found[1] or "''", translation)


def usual_directives(text: str) -> list[str]:
    """Those of printf, and names in braces, for a string whose syntax is not known."""
    return _USUAL.findall(text)
