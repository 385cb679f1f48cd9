"""Keyboard accelerators, as in `_Open`, `E&xit` and `~Save`: taken out of a text, and put on its translation."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from nmt_tf.tensors import only_where
from nmt_tf.text.ops import holds, rewrite
from nmt_tf.text.spans import BREAKS, KEPT_DOT, UNSPACED

_LONGEST_LABEL = 200  # bytes
_NOT_AROUND = r"\pL\pN_&~\\@="  # signs of an identifier or an address
_LABEL = rf"^((?:.*[^{_NOT_AROUND}])?)([\pL\pN]*)([_&~])([\pL\pN])([\pL\pN]*)((?:[^{_NOT_AROUND}].*)?)$"
_SEVERAL_MARKERS = r"_.*_|~.*~|&[\pL\pN].*&[\pL\pN]"
_OTHER_USES = r"~\pN|[/.]\w*[_~]|_\w*(?:/|\.\w)|\b[A-Z]{1,2}&[A-Z]{1,2}\b"  # ~5, /tmp/my_file, my_file.txt, R&D
_NO_LABEL = rf"(?s).*(?:{_SEVERAL_MARKERS}|{_OTHER_USES}|.[{BREAKS}].).*"
_CLEAR_MARKER = r"(?s)(?:.*\s)?[_&~]\p{Lu}\p{Ll}+(?:\s.*)?"  # then any underscore inside a word is an identifier's
_INNER_UNDERSCORE = r"([\pL\pN])_([\pL\pN])", rf"\1{KEPT_DOT}\2"
_WITHOUT_LETTER_KEYS = rf"[{UNSPACED}\p{{Hangul}}]"


class Accelerators(NamedTuple):
    """Each is [batch], and "" for a row that has none."""

    markers: tf.Tensor
    keys: tf.Tensor  # the letter after the marker


def take_accelerators(text: tf.Tensor, knows: Callable[[tf.Tensor], tf.Tensor]) -> tuple[tf.Tensor, Accelerators]:
    """`text` has marks for its spans. `knows` says of some words whether they are in the training text.

    A label has one marker. `Re_name` and `op_tions` are labels, but `file_name` and `x_pos` are identifiers. In a
    sentence with a full stop, `salt&pepper` is two words.
    """
    may_be_label, blank = holds(text, "[_&~]") & (tf.strings.length(text) <= _LONGEST_LABEL), tf.zeros_like(text)
    return only_where(may_be_label, lambda own: _taken(own, knows), [text], (text, Accelerators(blank, blank)))


def _taken(text: tf.Tensor, knows: Callable[[tf.Tensor], tf.Tensor]) -> tuple[tf.Tensor, Accelerators]:
    is_clear = tf.strings.regex_full_match(text, _CLEAR_MARKER)
    labels = tf.where(is_clear, rewrite(text, *[_INNER_UNDERSCORE] * 2), text)
    fits = tf.strings.regex_full_match(labels, f"(?s){_LABEL}") & ~tf.strings.regex_full_match(labels, _NO_LABEL)
    labels = tf.where(fits, labels, "")
    head, markers, keys, tail, rest = (
        rewrite(labels, (f"(?s){_LABEL}", groups)) for groups in (r"\2", r"\3", r"\4", r"\4\5", r"\1\2\4\5\6")
    )
    is_word, head_is_word, tail_is_word = tf.unstack(
        tf.reshape(knows(tf.concat([head + tail, head, tail], 0)), [3, -1])
    )
    is_two_words = head_is_word & tail_is_word & tf.strings.regex_full_match(head + " " + tail, r"\p{Ll}{3,} \pL{3,}")
    looks_like_label = tf.strings.regex_full_match(head + tail, r"\p{Lu}\pL*\p{Ll}\pL*")
    looks_like_label |= (head == "") & tf.strings.regex_full_match(keys, r"\P{Ll}")
    looks_like_label |= ((markers != "_") | (head == "")) & ~tf.strings.regex_full_match(labels, r"(?s).*[^.]\.\s*")
    has_one = fits & (looks_like_label | (is_word & ~is_two_words))
    rest = rewrite(rest, (KEPT_DOT, "_"))
    return tf.where(has_one, rest, text), Accelerators(tf.where(has_one, markers, ""), tf.where(has_one, keys, ""))


def put_accelerators(text: tf.Tensor, accelerators: Accelerators) -> tf.Tensor:
    """On the same letter if a word begins with it, or else anywhere, or else on the first letter.

    Chinese, Japanese and Korean, and a text without a letter, get the key in brackets instead: 打开(_O)…
    """
    return only_where(accelerators.markers != "", _with_markers, [text, *accelerators], text)


def _with_markers(labels: tf.Tensor, markers: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
    characters = tf.strings.unicode_split(labels + " ", "UTF-8").to_tensor("")  # [batch, characters]
    is_letter = tf.strings.regex_full_match(characters, r"\pL")
    is_key = is_letter & (tf.strings.lower(characters, "utf-8") == tf.strings.lower(keys, "utf-8")[:, None])
    begins_word = ~tf.pad(is_letter, [[0, 0], [1, 0]])[:, :-1]
    is_plain = tf.strings.regex_full_match(characters, "[a-zA-Z]")  # a key with an accent is hard to press
    merits = tf.add_n(
        [tf.cast(flags, tf.int32) for flags in (is_letter, is_plain, is_key, is_key, is_key & begins_word)]
    )
    is_best = tf.range(tf.shape(merits)[1]) == tf.argmax(tf.pad(merits, [[0, 0], [0, 1]]), 1, tf.int32)[:, None]
    marked = tf.strings.reduce_join(tf.where(is_best, markers[:, None] + characters, characters), 1)

    label_and_ending = r"(?s)^(.*?)([.…:：\s]*)$"
    label, ending = (rewrite(labels, (label_and_ending, group)) for group in (r"\1", r"\2"))
    in_brackets = tf.strings.join([label, "(", markers, tf.strings.upper(keys, "utf-8"), ")", ending])
    needs_brackets = tf.strings.regex_full_match(labels, rf"(?s)\PL*|.*{_WITHOUT_LETTER_KEYS}.*")
    return tf.where(needs_brackets, in_brackets, rewrite(marked, (" $", "")))


def without_accelerators(targets: tf.Tensor, accelerators: Accelerators) -> tf.Tensor:
    """Human translations, each without the accelerator that has the marker of its source's."""
    for marker in "_&~":
        has_marker = accelerators.markers == marker
        rules = (rf" ?\({marker}\w\)", ""), (rf"(?s)^(.*?){marker}([\pL\pN])", r"\1\2")
        targets = tf.where(has_marker, rewrite(tf.where(has_marker, targets, ""), *rules), targets)
    return targets
