"""Telling that two words are forms of one, by their endings alone."""

from collections.abc import Sequence

import tensorflow as tf

from nmt_tf.formats.languages import primary_code
from nmt_tf.tensors import counts_of, nothing, only_if, value_rows
from nmt_tf.text.ops import rewrite, words_in

# Each takes the ending off a word in lower case, and leaves at least three or four letters.
_ENDINGS = {
    "en": (
        (r"^(\pL{2,})(?:ies|ied)$", r"\1y"),
        (r"^(\pL{2,}[^s\PL])s$", r"\1"),
        (r"^(\pL{4,})(?:ing|ed|e)$|^(\pL{2,}[sx])e$", r"\1\2"),
    ),
    "de": ((r"^(\pL{4,}?)(?:e[mnrs]?|ern|[ns])$", r"\1"),),
}
_OTHER_ENDINGS = (
    (r"^(\pL{3,})[sx]$", r"\1"),
    (r"^(\pL{4,}?)(?:[aeiouyęą]{1,2}|[аеиоуыьюяй]{1,2}|[аея][мх]и?|о[вм])$", r"\1"),
)


def stems(words: tf.Tensor, languages: Sequence[str]) -> tf.Tensor:
    """`words` are in lower case, and in one of `languages`. "vouchers" and "voucher" get the same stem."""
    code = primary_code(languages[0]) if len(languages) == 1 else ""
    return rewrite(words, *_ENDINGS.get(code, _OTHER_ENDINGS))


def are_used(terms: tf.Tensor, texts: tf.Tensor, may_inflect: bool) -> tf.Tensor:
    """For each term, whether its text holds it. Case and accelerators do not count, nor endings if it `may_inflect`."""
    return only_if(tf.size(terms) > 0, lambda: _are_used(terms, texts, may_inflect), nothing(tf.bool))


def _are_used(terms: tf.Tensor, texts: tf.Tensor, may_inflect: bool) -> tf.Tensor:
    terms, texts = (tf.strings.lower(rewrite(side, ("[_&~]", "")), "utf-8") for side in (terms, texts))
    if not may_inflect:
        return _contain(texts, terms)
    words, owners = words_in(terms, r"\pL\pM\pN")
    words = rewrite(words, (r"^(.{4,}?).{1,2}$", r"\1"))
    return counts_of(~_contain(tf.gather(texts, owners), words), owners, tf.size(terms)) == 0


def _contain(texts: tf.Tensor, parts: tf.Tensor) -> tf.Tensor:
    sizes = tf.strings.length(parts)
    places = tf.ragged.range(tf.maximum(tf.strings.length(texts) - sizes + 1, 0))
    owners = value_rows(places)
    windows = tf.strings.substr(tf.gather(texts, owners), places.values, tf.gather(sizes, owners))
    return counts_of(windows == tf.gather(parts, owners), owners, tf.size(parts)) > 0
