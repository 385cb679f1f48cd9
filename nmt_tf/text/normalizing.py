"""Making one spelling of source text that looks the same in several. Translations are never normalised.

TF Serving lacks the op for Unicode's normal forms, so accents are composed from a table.
"""

import functools
import html.entities
import itertools
import unicodedata
from collections.abc import Sequence

import tensorflow as tf

from nmt_tf.tensors import only_where
from nmt_tf.text.ops import cut, holds, join, rewrite, rewrite_if
from nmt_tf.text.spans import CUT, KEPT_DOT, MARKS, WORD
from nmt_tf.text.tables import StringTable

# Soft hyphens, zero-width spaces and direction marks. Joiners stay, as they are part of spelling in Persian and Hindi.
_INVISIBLE = r"[\x{AD}\x{61C}\x{200B}\x{200E}\x{200F}\x{202A}-\x{202E}\x{2060}\x{2066}-\x{2069}\x{FEFF}]"
_DOUBLED_APOSTROPHE = rf"([\pL{WORD}])''|''([\pL{WORD}])", r"\1'\2"  # as Java's format strings need it
_SPACING = (_INVISIBLE, ""), (r"[^\P{Zs} ]", " ")
_PUNCTUATION = (*[_DOUBLED_APOSTROPHE] * 2, ("[‘’‚]", "'"), ("[“”„]", '"'), ("[‐‑]", "-"))
# The space is U+2581, which the tokeniser reads as one, so that the text keeps its number of words.
_WITHOUT_CONTRACTIONS = (
    (r"(?i)(n')(t (?:I|you|he|she|we|they)\b)", rf"\1{KEPT_DOT}\2"),  # "Don't you?" has no long form
    (r"\b([Cc]an)'t\b", r"\1not"),
    (r"\b(CAN)'T\b", r"\1NOT"),
    (r"\bWON'T\b", "WILL▁NOT"),
    (r"\b([Ww])on't\b", r"\1ill▁not"),
    (r"\b((?i:is|are|was|were|has|have|had|do|does|did|could|should|would|must|need|might))n't\b", r"\1▁not"),
    (r"(\p{Lu}\p{Lu})N'T\b", r"\1▁NOT"),
    (KEPT_DOT, ""),
)
_COMPOSABLE = r"\pL[\pM\x{1161}-\x{1175}\x{11A8}-\x{11C2}]+"  # a letter with marks, or Korean jamo
_MAY_CHANGE = rf"[^\x00-\x7F{MARKS}]|''"
_IN_A_WORD = rf"[\pL\pM'‘’]|{_INVISIBLE}|\x{{A0}}"


class Normalizer(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        self._characters = StringTable(_compositions() | _named_entities())

    def __call__(self, text: tf.Tensor, keeps_punctuation: bool = False) -> tf.Tensor:
        rules = _SPACING if keeps_punctuation else (*_SPACING, *_PUNCTUATION)
        return only_where(holds(text, _MAY_CHANGE), lambda own: self._normalised(own, rules), [text], text)

    def _normalised(self, text: tf.Tensor, rules: Sequence[tuple[str, str]]) -> tf.Tensor:
        fragments = cut(rewrite(text, *rules, (_COMPOSABLE, rf"{CUT}\0{CUT}")))
        composed = self._characters.look_up(tf.where(fragments.places % 2 == 1, fragments.text, ""))
        return join(tf.where(composed == "", fragments.text, composed), fragments.owners, tf.size(text))

    def character_of(self, spans: tf.Tensor) -> tf.Tensor:
        """For an entity that can be part of a word, such as &eacute; or &#39;, its character. For other spans, ""."""
        is_numbered = tf.strings.regex_full_match(spans, r"&#(?:\d{1,5}|[xX][[:xdigit:]]{1,4});")
        digits = rewrite(tf.where(is_numbered, spans, "0"), ("&#0*|;", ""), ("^$", "0"), ("[xX]", "0x"))
        code_points = tf.cast(tf.strings.to_number(digits), tf.int32)
        numbered = tf.raw_ops.UnicodeEncode(
            input_values=code_points, input_splits=tf.range(tf.size(spans) + 1), output_encoding="UTF-8"
        )
        characters = tf.where(is_numbered, numbered, self._characters.look_up(spans))
        return tf.where(tf.strings.regex_full_match(characters, _IN_A_WORD), characters, "")


def without_contractions(text: tf.Tensor) -> tf.Tensor:
    """A small model knows "not" far better than the rare words that end in "n't", whose negation it drops."""
    return rewrite_if("(?i:n't)", text, *_WITHOUT_CONTRACTIONS)


def _named_entities() -> dict[str, str]:
    return {f"&{name}": character for name, character in html.entities.html5.items() if name.endswith(";")}


@functools.cache
def _compositions() -> dict[str, str]:
    """Each way of writing a character as a letter and marks, with the composed character."""
    table = {}
    for character in map(chr, itertools.chain(range(0xC0, 0x3100), range(0xAC00, 0xD7A4))):
        base, *marks = list(unicodedata.normalize("NFD", character))
        for order in itertools.permutations(marks) if marks else ():
            for count in range(len(marks)):  # of the marks that are already joined to the letter
                spelling = unicodedata.normalize("NFC", base + "".join(order[:count])) + "".join(order[count:])
                if unicodedata.normalize("NFC", spelling) == character:
                    table[spelling] = character
    return table
