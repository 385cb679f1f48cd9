"""Splitting masked text into sentences and the gaps between them, and joining their translations.

In doubt the rules do not split, as the model can translate two sentences together, but not half a sentence.
"""

import tensorflow as tf

from nmt_tf.text.ops import Fragments, cut, join, rewrite, rewrite_if
from nmt_tf.text.spans import BLOCK, BREAKS, CLOSE, CUT, GLUE, KEPT_DOT, MARKS, OPEN, SPACES, UNSPACED, WORD
from nmt_tf.vocabulary import slots

_ABBREVIATIONS = (
    "Mr|Mrs|Ms|Dr|Prof|St|Sr|Jr|Mt|Gen|Gov|Sen|Rep|Rev|Capt|Col|Lt|Sgt|Inc|Ltd|Corp|Co|Dept|Ave|Rd|Blvd|Ph\\.D|"
    "Jan|Feb|Apr|Aug|Sep|Sept|Oct|Nov|Dec|[Ff]ig|[Vv]ol|[Aa]pprox|vs|cf|pp|al|ca|"  # English
    "Hr|Hrn|Fr|Nr|Str|Abs|Abb|Mio|Mrd|Tel|bzw|vgl|ggf|inkl|evtl|sog|[dpsuvz]|"  # German
    "MM|Mme|Mlle|Sra|Srta|Dra|Ud|Uds|Sig|Dott|Av|ex|env|"  # French, Spanish, Italian and Portuguese
    "г|ул|им|см|стр"  # Russian
)
_BEFORE_ORDINAL = "(?i:[ai]m|d(?:er|ie|as|em|en|es)|zu[mr]|vom|beim|(?:[mds]?ein|ihr|unser)e[mnrs]?)"  # "am 3. Mai"
_MONTHS = "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember"
_WORD_START = r"(?:^|[^\pL\pN\pM'’])"
_ENDS, _WIDE_ENDS = ".!?…؟।॥۔።։", "。！？｡"
_CLOSERS = rf"""\p{{Pe}}\p{{Pf}}“‘«"'{CLOSE}"""
_OPENERS = rf"""\p{{Ps}}\p{{Pi}}»"'{OPEN}"""

_MAY_END_INSIDE = rf"[{_ENDS}]\C*[{SPACES}]|[{_WIDE_ENDS}]"
_SENTENCE_RULES = (
    (rf"({_WORD_START}(?:\pL(?:\.\pL)+|{_ABBREVIATIONS}|\p{{Lu}}|(?:{_BEFORE_ORDINAL}) \d+))\.", rf"\1{KEPT_DOT}"),
    (rf"((?:^|[{BREAKS}{BLOCK}])[{SPACES}]*\d+(?:\.\d+)*)\.", rf"\1{KEPT_DOT}"),  # an item of a list
    (rf"(\b\d\d?)\.( (?:{_MONTHS})\b)", rf"\1{KEPT_DOT}\2"),
    (r"(\b(?:No|no|Art|Eqs?|Sec|Ch|Tab|Mar|Jun|Jul))\.( \d)", rf"\1{KEPT_DOT}\2"),
    (rf"[{_ENDS}](?: »[{SPACES}]|[{_CLOSERS}{WORD}{GLUE}]*[{SPACES}])[{SPACES}]*", rf"\0{CUT}"),
    (f'([!?]["”] ){CUT}', r"\1"),  # "Why?" John asked.
    (rf"{CUT}([{_OPENERS}]*\p{{Ll}}|[{_ENDS}])", r"\1"),
    (rf"[{_WIDE_ENDS}]+[\p{{Pe}}\p{{Pf}}{CLOSE}]*", rf"\0{CUT}"),
    (rf"(」){CUT}([とっ])", r"\1\2"),  # Japanese goes on after a quotation
    (KEPT_DOT, "."),
)
_ENDS_ANY, _LIKE_A_WORD = f"{CUT}{BREAKS}{BLOCK}", f"{WORD}{GLUE}"
_BETWEEN = f"[^{_LIKE_A_WORD}{_ENDS_ANY}]*"
_FEW_SPANS = f"(?:{_BETWEEN}[{_LIKE_A_WORD}]){{1,{slots.WORDS}}}{_BETWEEN}"
# A whole sentence, or else its longest start that ends in a clause's end, or else in a space.
_UNCROWDED = f"(?:{_FEW_SPANS}|{_BETWEEN})(?:[{_ENDS_ANY}]|$)|{_FEW_SPANS}[,;:] |{_FEW_SPANS} ", rf"\0{CUT}"
_CLAUSE_RULES = (
    (r"(?:\S+ ){2,15}?\S*[,;:.!?–—] |(?:\S+ ){12}|.{4,}?[，；：]", rf"\0{CUT}"),
    (rf"{CUT}((?:[^ {CUT}]+ )?[^ {CUT}{UNSPACED}]*)$", r"\1"),
)
_GAP_RULES = (
    (f"^|[{BREAKS}{BLOCK}]+", rf"{CUT}\0{CUT}"),
    ("$", CUT),
    (f"[{SPACES}]*{CUT}[{SPACES}{BLOCK}{CUT}]*", rf"{KEPT_DOT}\0{KEPT_DOT}"),
    (CUT, ""),
    (KEPT_DOT, CUT),
)


def split_text(text: tf.Tensor, sentences: bool, limits_spans: bool = False) -> Fragments:
    """Segments that join up to `text`. A sentence has no space at its ends, and a gap has only spaces and BLOCK marks.

    If `sentences` is false, only line breaks and BLOCK marks end a sentence. With `limits_spans`, a sentence is also
    cut where it would have more placeholders than there are slots.
    """
    if sentences:
        text = rewrite_if(_MAY_END_INSIDE, text, *_SENTENCE_RULES)
    if limits_spans:
        text = rewrite(text, _UNCROWDED)
    return cut(rewrite(text, *_GAP_RULES))


def split_clauses(sentences: tf.Tensor) -> Fragments:
    """Each sentence in pieces of 3 to about 12 words."""
    return cut(rewrite(sentences, *_CLAUSE_RULES))


def join_text(segments: tf.Tensor, rows: tf.Tensor, batch: tf.Tensor) -> tf.Tensor:
    """The gaps are kept, but a script with spaces has one between sentences, and a script without has none."""
    closers, next_sentence = f"[{_CLOSERS}]*", f"([{MARKS}]*[^{SPACES}{MARKS}{CUT}])"
    return rewrite(
        join(segments, rows, batch, CUT),
        (f"([{_WIDE_ENDS}]{closers}){CUT} {CUT}{next_sentence}", r"\1\2"),
        (f"([^{_WIDE_ENDS}{_CLOSERS}{SPACES}{BLOCK}{CUT}]{closers}){CUT}{CUT}{next_sentence}", r"\1 \2"),
        (CUT, ""),
    )
