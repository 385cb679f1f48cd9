"""Placeholders: those that a PO flag such as c-format declares, and those that can be told without a flag."""

import re
from collections.abc import Iterable

from nmt_tf.formats import printf
from nmt_tf.formats.dialects.grammar import NO_ENDLESS_DIRECTIVE, Dialect, Reader, Rule, kept, rule
from nmt_tf.formats.inline_codes import Code, CodeKind, Fragment

# Every model knows these, so it sees them as they are. It then keeps those in order that have no name.
_KNOWN = re.compile(rf"%%|{printf.IN_TEXT_NARROW}|[$%]?\{{[^{{}}\s']*\}}|\{{\{{[^{{}}\n]*\}}\}}")
_NUMBER = re.compile(
    r"%[^a-zA-Z(<{]*(?:\(\w+\)|<\w+>)?[-+#,.\d]*[hlqzjtL]*[diufg]|%L?n|\{\w+, *number.*"
    r"|[\W_]*(?:n|(?i:num|number|total|(?:\w+_)?count)|\w+Count|num[A-Z_]\w*)[\W_]*s?",
    re.DOTALL,
)
_PRINTF = re.compile(rf"%(?:(?P<place>\d+)\$)?[{printf.FLAGS}, ]*\d*(?P<conversion>[.*\d]*(?:[a-zA-Z@]+|<PRI\w+>))")
_NAMED = re.compile(r"\{\s*([\w.]+)\s*(?:,.*)?\}", re.DOTALL)


def _placeholder(found: re.Match[str], reader: Reader) -> tuple[Fragment, int]:
    text, known = found[0], _KNOWN.match(found.string, found.start())
    code = Code(CodeKind.NUMBER if _NUMBER.fullmatch(text) else CodeKind.WORD, text, id=text)
    code.own_tag = text if known and known.end() == found.end() else ""
    if named := _NAMED.fullmatch(text):
        code.id = named[1]
    elif directive := _PRINTF.fullmatch(text):  # a translation may change its padding, or give it its place
        code.id, code.is_fixed = f"{directive['place'] or ''}${directive['conversion']}", not directive["place"]
    elif re.fullmatch(r"\{(?::.*)?\}|~.*", text):
        code.is_fixed = True
    elif text == "%%":
        code.id = ""
    return [code], found.end()


def _placeholders(pattern: str) -> Rule:
    return rule(f"(?a){NO_ENDLESS_DIRECTIVE}(?:{pattern})", _placeholder)


_BRACES = r"\{(?:[^{}]|\{[^{}]*+\})*+\}"
_NUMBERED = r"%L?(?:\d\d?|n)"
_RUBY = r"%\{\w+\}|%<\w+>[-+#0]*[\d.]*[a-zA-Z]"
_DECLARED_PRINTF = f"%%|{printf.DECLARED}|%"
_BY_FLAG = {
    **dict.fromkeys(("python-brace", "csharp", "c++", "rust"), rf"\{{\{{|\}}\}}|{_BRACES}"),
    **dict.fromkeys(("perl-brace", "java", "icu", "icu-message"), ""),  # which need no further rule
    **dict.fromkeys(("qt", "qt-plural", "kde", "kde-kuit", "smalltalk", "ycp"), _NUMBERED),
    **dict.fromkeys(("lisp", "scheme"), r"~[\d,:@]*\S"),
    "sh": r"\$(?:[A-Za-z_]\w*|\{[A-Za-z_]\w*\})",
    "boost": rf"%\d+%|%\|[^|]*\||{_DECLARED_PRINTF}",
    "ruby": f"{_RUBY}|{_DECLARED_PRINTF}",
    "java-printf": rf"%(?:\d+\$|<)?[-#+ 0,(]*\d*(?:\.\d+)?[tT]?[a-zA-Z]|{_DECLARED_PRINTF}",
}


def declared_by(flags: Iterable[str]) -> list[Dialect]:
    """For the format flags of a PO entry. Most languages copy C's printf."""
    names = (flag.removesuffix("-format") for flag in flags if flag.endswith("-format") and not flag.startswith("no-"))
    patterns = dict.fromkeys(_BY_FLAG.get(name, _DECLARED_PRINTF) for name in names)
    return [Dialect([_placeholders(pattern)]) for pattern in patterns if pattern]


_IN_PERCENTS = (
    _RUBY,
    r"%[A-Za-z_][\w.-]*+(?<=\w\w)%(?![\w%(])|%[a-z]{2,}(?:_|[A-Z])\w+%|%[A-Z][A-Z\d_]+\b%?",  # Symfony, LibreOffice
    r"%#@\w+@|%arg\b",  # Apple
    r"%(?:\d+\$)?(?:,\d*(?:\.\d+)?[df]|t[a-zA-Z]\b)",  # Java
    rf"%%|(?!(?<=\d)%-?[a-zA-Z]{{2}}){printf.IN_TEXT}",  # but not that of 50%-discount
    rf"{_NUMBERED}\b%?",  # Qt, Boost
)
PERCENT_SIGNS = Dialect([_placeholders("|".join(_IN_PERCENTS))])
_OTHERS = (
    r"\$t\((?:[^()]|\([^()]*\))*+\)|(?<!\w)@(?:\.\w+)?:(?:\{[^{}]*\}|\([\w.]+\)|[\w.-]*\w)",  # i18next's, Vue's links
    r"\$\w[\w@]*+\$(?!\d)|\$\(\w+\)|\$[A-Za-z_]\w*|\$\d(?![\d,.]?\d)",  # browser extensions, shells, MediaWiki
    rf"[$#]?(?:\{{\{{\{{[^{{}}]*+\}}\}}\}}|{_BRACES})",
    r"\b__[A-Za-z][\w.]{0,80}?__|(?<![\w:]):[a-z][a-z_]++(?![\w:])|(?<![\w/])@[A-Za-z]\w+",  # i18next, Laravel, Drupal
)
NAMES = Dialect((_placeholders("|".join(_OTHERS)), kept(r"[{}]|\$\$")))

# A string may speak of braces, as in `Put { and } around it`. But one other word, as in `{ name }`, is an argument.
_APART = re.compile(r"(?<![{$%#])\{\s(?P<words>[^{}]*)\s\}")
_PROSE = re.compile(r"and|or|et|ou|und|oder|[^\W\d_]+(?:[ '’-][^\W\d_]+)* [^\W\d_]+")
_QUOTED = r"""(?<=["'“‘«])\{(?=["'”’»][^{}]*\s["'“‘«]\}["'”’»])"""
_SIGNS = Dialect([kept(r"(?<!\{)\{(?=[\s\"'”’»])")])


def braces_as_signs(text: str) -> list[Dialect]:
    """The dialect, if any, that lets the words between the text's braces be translated."""
    between = [found["words"] for found in _APART.finditer(text)]
    return [_SIGNS] if (between or re.search(_QUOTED, text)) and all(map(_PROSE.fullmatch, between)) else []
