"""The RE2 patterns of the slot policy, which add the syntax of software strings to those of `spans.py`.

As there, no pattern may run on past the start of another of its kind, or each match would scan the whole text.
"""

from nmt_tf.formats import printf
from nmt_tf.text import spans

_VOID = "area|base|br|col|embed|hr|img|input|link|meta|track|wbr"
_INLINE = "a|abbr|b|bdi|big|cite|code|del|dfn|em|font|i|ins|kbd|label|mark|q|s|samp|small|span|strong|sub|sup|tt|u|var"
_HTML = f"{_VOID}|{_INLINE}|{spans.BLOCK_TAGS}"
HTML_TAG = f"<(?:{_HTML}|{_HTML.upper()})>"
MAY_BE_TEXT = r"<\pL[\pL .'’]*>"  # as <None> and <no file> are, unless they are closed or are HTML


def _content(depth: int) -> str:
    """Text, with elements nested up to `depth` deep."""
    flat = rf"[^<]|<[^A-Za-z/]|<(?:{_VOID})\b[^<>]*>|<\w[^<>]*/>"
    return rf"(?:{flat}|<\w[^<>]*>{_content(depth - 1)}</[^<>]+>)*" if depth else f"(?:{flat})*"


_NOT_TO_TRANSLATE = r"""\w[^<>]*\s(?:translate\s*=\s*["']?no\b|class\s*=\s*["']?notranslate\b)"""
_KEPT_ELEMENT = (
    rf"(?i:<code(?:\s[^<>]*)?>(?:[^<]|<[^/c])*</code>"
    rf"|<(?:code(?:\s[^<>]*)?|{_NOT_TO_TRANSLATE}(?:[^<>]*[^<>/])?)>{_content(2)}</[^<>]+>)"
)
_PLACEHOLDER = "|".join(
    (
        r"%%|%#@\w+@|%[A-Z][A-Z0-9_]+\b%?",  # the last is LibreOffice's %PRODUCTNAME
        r"%-?[A-Za-z](?:[:/.-]%-?[A-Za-z])+\b",  # a date or time, as in %H:%M:%S
        printf.IN_TEXT,
        r"%L?[1-9]\d?\b%?",  # Qt and Boost
        r"\$\(\w+\)|\$[A-Za-z_]\w*\$?|\$\d(?:[.,]\d+)*\b",
        r"\{%[^{}\n]*%\}|\{\s*\w+\s*,\s*(?:number|date|time|-?\d+)[^{}\n]*\}|\{\d+:[^{}\n]*\}",  # Jinja, Java, .NET
        rf"#\{{[^{{}}\s]*\}}|{spans.BRACES}",
        r"\b__[A-Za-z]\w*?__\b|\B:[a-z][a-z_]+\b",  # i18next and Laravel
    )
)
_CHORD = r"\b(?i:(?:ctrl|alt|shift|meta|cmd|super)[+-])+"
_TABS = rf"\t+(?:{_CHORD}\S+|F\d\d?\b)?"  # they divide columns, or a menu's label from its shortcut
_AMPERSAND = "&&"  # as Qt and Windows write one that marks no accelerator
_IN_BACKTICKS = r"``[^`\n]+``|`[^`'\s](?:[^`'\n]*[^`'\s])?`"  # `this' is only a quotation
_EMOJI_CODE = r"\B:(?:[a-z][a-z0-9_+-]*|[+-]1|100):\B"
_MARKUP = _KEPT_ELEMENT, _IN_BACKTICKS, spans.TAG, _AMPERSAND, spans.ENTITY, _EMOJI_CODE
SPAN = "|".join((*_MARKUP, _PLACEHOLDER, spans.URL, spans.EMAIL, spans.EMOJI, _TABS))
# $2 may be a placeholder, and is one unless its text has a price that cannot be.
PRICE = r"\$\d(?:[.,]?\d| (?:m|b|tr)illion)"

# In an ICU message, the syntax around the branches separates them as a line break would, and # is the number.
_ICU_KEYWORD = r"\s*(?:=\d+|[\w-]+)\s*\{"
ICU_HEAD = r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,"
_ICU_SYNTAX = rf"{ICU_HEAD}(?:\s*offset:\s*\d+)?{_ICU_KEYWORD}|\}}(?:{_ICU_KEYWORD}|\s*\}})"
_ICU_QUOTATION = r"'+[{}#][^']*'+"
ICU_SPAN = rf"{_ICU_SYNTAX}|{_ICU_QUOTATION}|{SPAN}|#"

KINDS = (
    (spans.BLOCK, f"{_ICU_SYNTAX}|{_TABS}"),
    (spans.WORD, f"{_KEPT_ELEMENT}|{_IN_BACKTICKS}"),
    *spans.KINDS,
)  # the first that fits
# Spans that have no name or number, and so get their meaning from their order.
ORDERED = rf"%[{printf.FLAGS}]*[\d*.]*(?:{printf.MACRO}|[a-z]{{1,3}}|[A-Z@])|\{{(?::[^{{}}]*)?\}}"
# Spans that stand for a number.
NUMERIC = rf"#|%L?n|{printf.NUMBER}|.*\b(?:count|number)\b.*"
# Spans that are no part of a sentence's grammar. The model does not see them, and attention places them.
UNSEEN = rf"(?s)<[!?].*|{spans.EMOJI}|{_EMOJI_CODE}"

LETTER = rf"[^\PL{spans.UNSPACED}]"
_ALPHANUMERIC = rf"(?:{LETTER}|[\p{{Nd}}\pM])"
NUMBER = r"\d{1,3}(?:[ \x{A0}\x{202F}]\d{3})+\b(?:[.,]\d+)?|\p{Nd}+(?:[.,:/-]\p{Nd}+)*"
ENGLISH_TIME = r"\b(?:0?[1-9]|1[0-2])(?::\d\d){0,2} ?(?:[ap]m\b|[AP]M\b|[ap]\.m\b\.?|[AP]\.M\b\.?)"
WITH_DIGITS = "|".join(
    (
        rf"(?:(?:{LETTER}\pM*)+|\p{{Lu}}{{2,}}-)\p{{Nd}}{_ALPHANUMERIC}*(?:[.-]\d+)*",  # MP3, UTF-8, v1.2
        rf"\d+(?:\p{{Lu}}|{LETTER}+\d){_ALPHANUMERIC}*",  # 3D, 4x4
    )
)
_ENDINGS = r"(?:(?:\.[a-z][a-z0-9]{1,7})+\b)"
CODE = "|".join(
    (
        r"\B--[a-z][a-z0-9-]*",
        rf"{_CHORD}(?:F\d\d?|\w)\b",
        r"\^[A-Z]\b|\B[<>]=?\B|[{}^`]|[^\x00-\x7F▁\p{Sk}\PS]|\p{No}",  # a symbol, such as ^C, <, € or ½
        r"(?:\B~?|\b[A-Z]:)(?:[/\\][\w.-]*\w)+",  # a path
        rf"_*{_ALPHANUMERIC}+(?:_+{_ALPHANUMERIC}+)+{_ENDINGS}?",
        rf"\b_+{_ALPHANUMERIC}+\b|\b[A-Z]{{1,2}}&[A-Z]{{1,2}}\b",
        rf"(?:\b[A-Za-z][\w-]{{1,40}}|\B){_ENDINGS}",  # a file's name or its ending
        WITH_DIGITS,
    )
)
WORD = rf"(?:{LETTER}\pM*)+|(?:[{spans.UNSPACED}]\pM*)+"
