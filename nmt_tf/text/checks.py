"""What a reviewer should check in a translation. It is judged from the texts, whatever the policy or the search."""

import tensorflow as tf

from nmt_tf.tensors import counts_of, item_counts, selected, true_places
from nmt_tf.text.ops import cut, rewrite
from nmt_tf.text.software_spans import NUMBER
from nmt_tf.text.spans import CUT, ENTITY
from nmt_tf.text.tables import is_among, keys_of

LOW_CONFIDENCE = 0.5
_ODD_RATIO, _LENGTH_SLACK = 2.0, 12  # the slack is added to both lengths, as the ratio of short texts says little
_SPARE_REPEATS = 2  # word pairs that may recur beyond the source's, and one more for every `_WORDS_FOR_A_REPEAT`
_WORDS_FOR_A_REPEAT = 10
_WITH_A_WORD = r"(?s)(?:.*\s)?[_&~]?\pL\p{Ll}{2,}[.,:!?…]*(?:\s.*)?"


def warnings_about(
    source: tf.Tensor, translation: tf.Tensor, confidence: tf.Tensor, was_completed: tf.Tensor, match: tf.Tensor
) -> tf.Tensor:
    """For each row, its warnings joined by "; ". All arguments are [batch]."""
    batch, sides = tf.size(source), tf.concat([source, translation], 0)
    numbers = cut(rewrite(sides, (ENTITY, " "), (NUMBER, rf"{CUT}\0{CUT}")))
    places = true_places(numbers.places % 2 == 1)
    digits, owners = rewrite(tf.gather(numbers.text, places), (r"\P{Nd}", "")), tf.gather(numbers.owners, places)
    keys, in_source = keys_of(tf.strings.as_string(owners % tf.maximum(batch, 1)) + " " + digits), owners < batch
    lacks_number = counts_of(in_source & ~is_among(keys, selected(keys, ~in_source)), owners, 2 * batch)[:batch] > 0

    indices, words, _ = tf.raw_ops.StringSplitV2(input=rewrite(sides, (r"[^\pL\pN\pM]+", " ")), sep="")
    owners = tf.cast(indices[:, 0], tf.int32)
    pairs = (
        tf.strings.as_string(owners[1:]) + " " + tf.where(owners[:-1] == owners[1:], words[:-1], "") + " " + words[1:]
    )
    kinds, order = tf.unique(pairs), tf.range(tf.size(pairs))
    is_repeat = order != tf.gather(tf.math.unsorted_segment_min(order, kinds.idx, tf.size(kinds.y)), kinds.idx)
    repeats, word_counts = (
        counts_of(is_repeat, owners[1:], 2 * batch),
        item_counts(owners, 2 * batch),
    )
    repeats_itself = repeats[batch:] - repeats[:batch] >= _SPARE_REPEATS + word_counts[batch:] // _WORDS_FOR_A_REPEAT

    # A character of Chinese or Japanese says about as much as three letters.
    lengths = tf.strings.length(rewrite(sides, (r"[\p{Han}\p{Hangul}]", "...")), unit="UTF8_CHAR") + _LENGTH_SLACK
    ratios = tf.cast(lengths[batch:], tf.float32) / tf.cast(lengths[:batch], tf.float32)
    checks = {
        "a number is missing": lacks_number,
        "a placeholder may be out of place": was_completed,
        "not translated": (translation == source) & (match < 1) & tf.strings.regex_full_match(source, _WITH_A_WORD),
        "words are repeated": repeats_itself,
        "much longer than the source": ratios > _ODD_RATIO,
        "much shorter than the source": ratios < 1 / _ODD_RATIO,
        "low confidence": confidence < LOW_CONFIDENCE,
    }
    return rewrite(tf.strings.join([tf.where(flags, f"{name}; ", "") for name, flags in checks.items()]), ("; $", ""))
