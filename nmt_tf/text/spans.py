"""What a protected span is, and a sentence as a model reads it: without them.

Serving applies the same RE2 patterns in its graph, so training and serving see the same text.
"""

import functools
import re
from collections.abc import Callable, Sequence

import re2

from nmt_tf.formats import printf

# Unicode sets these noncharacters aside for a program's own use. The first five are marks, which stand for protected
# spans: opening and closing tags, spans that are like words, those that may touch a word, and tags that end a sentence.
OPEN, CLOSE, WORD, GLUE, BLOCK, CUT, KEPT_DOT = map(chr, range(0xFDD0, 0xFDD7))
# For use inside the brackets of a pattern:
MARKS = f"{OPEN}-{BLOCK}"
BREAKS = r"\n\v\f\r\x1c-\x1e\x{85}\x{2028}\x{2029}"
SPACES = rf"\s\p{{Z}}\x1f{BREAKS}"
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
DENSE = r"[\p{Han}\p{Hangul}]"  # such a character says about as much as three letters

# No pattern may run on past the start of another of its kind: each match would then cost a scan of the whole text.
TAG = "|".join(
    (
        r"<!--(?:[^<]|<+[^!<])*?-->",
        r"(?i:<(?:script|style)\b[^<>]*>[^<]*</(?:script|style)>)",
        r"""</?[\pL_!?](?:[^<>"']|"[^<"]*"|'[^<']*')*>""",
        r"</?(?:\pL[^<>]*|\d+/?)>",
    )
)
ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]+|#[0-9]+|#[xX][0-9A-Fa-f]+);"
BRACES = r"\$?\{\{+[^{}\n]*\}\}+|[$%]?\{[^{}\s]*\}|\{\w*: [<>^][^{}\s]*\}"
_NOT_IN_URL = rf"""{SPACES}<>"()«»“”„\x{{3000}}-\x{{303F}}\x{{FF00}}-\x{{FFEF}}"""
_NOT_LAST = rf"{_NOT_IN_URL}.,;:!?'’…\]"
_BRACKETED = rf"\([^{_NOT_IN_URL}]*\)"
_IN_PATH = rf"[/=#_][{UNSPACED}]+|{_BRACKETED}"  # elsewhere, such a script is the text going on
URL = (
    rf"(?i:\b(?:[a-z][a-z0-9+]*:///?|mailto:|www\.))[^{_NOT_IN_URL}{UNSPACED}/]*[^{_NOT_LAST}{UNSPACED}/]"
    rf"(?:(?:{_IN_PATH}|[^{_NOT_IN_URL}{UNSPACED}])*(?:{_IN_PATH}|[^{_NOT_LAST}{UNSPACED}]))?"
)
_IN_ADDRESS = r"\w\p{Latin}\p{Cyrillic}\p{Greek}\-"
EMAIL = rf"[{_IN_ADDRESS}][{_IN_ADDRESS}.+']*@[{_IN_ADDRESS}]+(?:\.[{_IN_ADDRESS}]+)+"
_PICTURE = r"[\x{1F000}-\x{1FAFF}\x{2600}-\x{27BF}\x{2B00}-\x{2BFF}\x{231A}\x{231B}\x{23E9}-\x{23FA}\x{25FD}\x{25FE}]"
EMOJI = rf"(?:(?:{_PICTURE}|[\pS\pP\dℹ]\x{{FE0F}})[\x{{200D}}\x{{FE0F}}\x{{20E3}}\x{{E0020}}-\x{{E007F}}]*)+"
SPAN = "|".join((TAG, ENTITY, BRACES, "%%", printf.IN_TEXT_NARROW, URL, EMAIL, EMOJI))

BLOCK_TAGS = (
    "address|article|aside|blockquote|body|br|button|caption|dd|div|dl|dt|figcaption|figure|footer|form|h[1-6]|head|"
    "header|hr|html|li|main|nav|ol|option|p|pre|script|section|style|table|tbody|td|tfoot|th|thead|title|tr|ul"
)
KINDS = (  # the first that fits
    (WORD, r"<[^\s/!]+(?:@|://)\S*>"),
    (BLOCK, rf"(?is)</?(?:{BLOCK_TAGS})(?:[\s/>].*)"),
    (CLOSE, r"(?s)</.*"),
    (GLUE, r"(?is)&.*|<[!?].*|<.*/>|<(?:area|base|col|embed|img|input|link|meta|track|wbr)\b.*"),
    (OPEN, r"(?s)<.*"),
)


def cut_around(pattern: str, protect: str = "") -> tuple[tuple[str, str], ...]:
    """Rules that put a CUT on both sides of each span. `protect` is the user's own pattern, which goes first."""
    own = f"(?:{protect})|" if protect else ""
    return (
        (r"(\d%)(-?\pL\pL)", rf"\1{KEPT_DOT}\2"),  # as in 50%-discount, which holds no placeholder
        (own + pattern, rf"{CUT}\0{CUT}"),
        (KEPT_DOT, ""),
    )


def own_kind_first(protect: str, kinds: Sequence[tuple[str, str]]) -> Sequence[tuple[str, str]]:
    """What the user's own pattern matches is like a word, whatever else it looks like."""
    return [(WORD, protect), *kinds] if protect else kinds


_WORD_END = rf"(?:[^\PL{UNSPACED}]|[\pN\pM])[{MARKS}]*"
_BETWEEN_WORDS = (rf"({_WORD_END}[{WORD}{GLUE}][{MARKS}]*)([\pL\pN])", r"\1 \2")
REMOVE_MARKS = (
    (f" +([{MARKS}]+[,.])", r"\1"),
    (BLOCK, " "),
    *[_BETWEEN_WORDS] * 2,  # a word of one letter is in two matches
    (rf"({_WORD_END}{CLOSE}{OPEN}+)(\p{{Lu}})", r"\1 \2"),
    (f"[{MARKS}]", ""),
)

# Most sentences have none of these, and Python's own engine says so several times faster.
_MAY_HOLD_SPAN = re.compile("[<&{%@\u231a-\u2bff\ufe0f\U0001f000-\U0001faff]|[wW][wW][wW]|:/|[oO]:")
_RESERVED = re.compile(f"[{OPEN}-{KEPT_DOT}]")


def _rewriter(rules: tuple[tuple[str, str], ...]) -> Callable[[str], str]:
    compiled = [(re2.compile(pattern), _expander(replacement)) for pattern, replacement in rules]

    def rewrite(text: str) -> str:
        for pattern, expand in compiled:
            text = pattern.sub(expand, text)
        return text

    return rewrite


def _expander(replacement: str) -> Callable[[re.Match[str]], str]:
    """In place of re2's own templates, which garble what is not ASCII."""
    template = re.sub(r"\\(\d)", r"{\1}", replacement)
    return lambda match: template.format(match[0], *match.groups())


def without_spans(text: str, protect: str = "") -> str:
    if not (protect or _MAY_HOLD_SPAN.search(text)):
        return text
    cut_around_spans, kinds = _rules_with(protect)
    if len(fragments := cut_around_spans(_RESERVED.sub("\ufffd", text)).split(CUT)) == 1:
        return text
    fragments[1::2] = (next((mark for mark, kind in kinds if kind.fullmatch(span)), WORD) for span in fragments[1::2])
    return without_marks("".join(fragments))


def without_marks(text: str) -> str:
    return re.sub("  +", " ", _remove_marks(text)).strip()


@functools.cache
def _rules_with(protect: str) -> tuple[Callable[[str], str], list[tuple[str, re.Pattern[str]]]]:
    kinds = own_kind_first(protect, KINDS)
    return _rewriter(cut_around(SPAN, protect)), [(mark, re2.compile(pattern)) for mark, pattern in kinds]


_remove_marks = _rewriter(REMOVE_MARKS)
