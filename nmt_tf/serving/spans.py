"""Protected spans: taken out of a text, each for one mark, and put back in the same order."""

from typing import NamedTuple

import tensorflow as tf

from nmt_tf.serving.text import (
    BLOCK,
    CLOSE,
    CUT,
    GLUE,
    KEPT_DOT,
    MARKS,
    OPEN,
    SPACES,
    UNSPACED,
    WORD,
    cut,
    join,
    rewrite,
    true_places,
)

MAX_ROW_SPANS = 10_000

# No pattern may run on past the start of another of its kind: each match would then cost a scan of the whole text.
_TAG = "|".join(
    (
        r"<!--(?:[^<]|<+[^!<])*?-->",
        r"(?i:<(?:script|style)\b[^<>]*>[^<]*</(?:script|style)>)",
        r"""</?[\pL_!?](?:[^<>"']|"[^<"]*"|'[^<']*')*>""",
        r"</?(?:\pL[^<>]*|\d+/?)>",
    )
)
_ENTITY = r"&(?:[A-Za-z][A-Za-z0-9]+|#[0-9]+|#[xX][0-9A-Fa-f]+);"
_BRACES = r"\$?\{\{+[^{}\n]*\}\}+|[$%]?\{[^{}\s]*\}"
_PRINTF = r"%%|%(?:\d+\$|\(\w+\))?[-+#0]*\d*(?:\.\d+)?(?:hh?|ll?|z)?(?:[sd@]|[iufFeEgGxXoc]\b)"
_NOT_IN_URL = rf"""{SPACES}<>"()«»“”„\x{{3000}}-\x{{303F}}\x{{FF00}}-\x{{FFEF}}"""
_NOT_LAST = rf"{_NOT_IN_URL}.,;:!?'’…\]"
_BRACKETED = rf"\([^{_NOT_IN_URL}]*\)"
_IN_PATH = rf"[/=#_][{UNSPACED}]+|{_BRACKETED}"  # elsewhere, such a script is the text going on
_URL = (
    rf"(?i:\b(?:[a-z][a-z0-9+]*:///?|mailto:|www\.))[^{_NOT_IN_URL}{UNSPACED}/]*[^{_NOT_LAST}{UNSPACED}/]"
    rf"(?:(?:{_IN_PATH}|[^{_NOT_IN_URL}{UNSPACED}])*(?:{_IN_PATH}|[^{_NOT_LAST}{UNSPACED}]))?"
)
_IN_ADDRESS = r"\w\p{Latin}\p{Cyrillic}\p{Greek}\-"
_EMAIL = rf"[{_IN_ADDRESS}][{_IN_ADDRESS}.+']*@[{_IN_ADDRESS}]+(?:\.[{_IN_ADDRESS}]+)+"
_PICTURE = r"[\x{1F000}-\x{1FAFF}\x{2600}-\x{27BF}\x{2B00}-\x{2BFF}\x{231A}\x{231B}\x{23E9}-\x{23FA}\x{25FD}\x{25FE}]"
_EMOJI = rf"(?:(?:{_PICTURE}|[\pS\pP\dℹ]\x{{FE0F}})[\x{{200D}}\x{{FE0F}}\x{{20E3}}\x{{E0020}}-\x{{E007F}}]*)+"
_SPAN = "|".join((_TAG, _ENTITY, _BRACES, _PRINTF, _URL, _EMAIL, _EMOJI))

_BLOCK_TAGS = (
    "address|article|aside|blockquote|body|br|button|caption|dd|div|dl|dt|figcaption|figure|footer|form|h[1-6]|head|"
    "header|hr|html|li|main|nav|ol|option|p|pre|script|section|style|table|tbody|td|tfoot|th|thead|title|tr|ul"
)
_KINDS = (  # the first that fits
    (WORD, r"<[^\s/!]+(?:@|://)\S*>"),
    (BLOCK, rf"(?is)</?(?:{_BLOCK_TAGS})(?:[\s/>].*)"),
    (CLOSE, r"(?s)</.*"),
    (GLUE, r"(?is)&.*|<[!?].*|<.*/>|<(?:area|base|col|embed|img|input|link|meta|track|wbr)\b.*"),
    (OPEN, r"(?s)<.*"),
)


class Masked(NamedTuple):
    text: tf.Tensor  # [batch]
    spans: tf.Tensor  # one for each mark of the whole batch
    errors: tf.Tensor  # [batch]; such a row's text is empty


def mask(text: tf.Tensor) -> Masked:
    percentage = (r"(\d%)(-?\pL\pL)", rf"\1{KEPT_DOT}\2")  # as in 50%-discount, which holds no placeholder
    pieces, batch = cut(rewrite(text, percentage, (_SPAN, rf"{CUT}\0{CUT}"), (KEPT_DOT, ""))), tf.size(text)
    is_over = tf.math.unsorted_segment_max(pieces.places, pieces.owners, batch) > 2 * MAX_ROW_SPANS
    places = true_places((pieces.places % 2 == 1) & ~tf.gather(is_over, pieces.owners))
    spans = tf.gather(pieces.text, places)
    marks = tf.fill(tf.shape(spans), WORD)
    for mark, pattern in reversed(_KINDS):
        marks = tf.where(tf.strings.regex_full_match(spans, pattern), mark, marks)
    masked = join(tf.tensor_scatter_nd_update(pieces.text, places[:, None], marks), pieces.owners, batch)
    message = f"the text has over {MAX_ROW_SPANS:,} tags and other protected spans; send less at a time"
    return Masked(tf.where(is_over, "", masked), spans, tf.where(is_over, message, ""))


def unmask(text: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    pieces = cut(rewrite(text, (f"[{MARKS}]", CUT)))
    after_mark = pieces.places > 0
    before = tf.gather(tf.concat([[""], spans], 0), tf.where(after_mark, tf.cumsum(tf.cast(after_mark, tf.int32)), 0))
    return join(before + pieces.text, pieces.owners, tf.size(text))


def without_marks(text: tf.Tensor) -> tf.Tensor:
    """What the model reads. Only marks and spaces differ."""
    word_end = rf"(?:[^\PL{UNSPACED}]|[\pN\pM])[{MARKS}]*"
    between_words = (rf"({word_end}[{WORD}{GLUE}{BLOCK}][{MARKS}]*)([\pL\pN])", r"\1 \2")
    return rewrite(
        text,
        (f" +([{MARKS}]+[,.])", r"\1"),
        *[between_words] * 2,  # a word of one letter is in two matches
        (rf"({word_end}{CLOSE}{OPEN}+)(\p{{Lu}})", r"\1 \2"),
        (f"[{MARKS}]", ""),
    )
