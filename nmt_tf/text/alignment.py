"""Word alignments in Pharaoh format, from the links between tokens."""

import tensorflow as tf

from nmt_tf.tensors import count_up_to, row_lengths, starts, true_places, value_rows
from nmt_tf.text.document import Document, Outlined, token_offsets
from nmt_tf.text.ops import cut, join, rewrite, visible_bytes
from nmt_tf.text.placing import Targets
from nmt_tf.text.spans import CUT, SPACES, WORD
from nmt_tf.text.writing import Written
from nmt_tf.vocabulary import slots
from nmt_tf.vocabulary.tokenizer import Tokenizer


def align_words(
    source: Document, targets: Targets, written: Written, tokenizers: tuple[Tokenizer, Tokenizer]
) -> tf.Tensor:
    """For each row, a link "i-j" for every target word j that the model wrote.

    Each token of word j votes for the source word that it is linked to most strongly, and i is the winner.
    """
    source_offsets = token_offsets(source.segments, source.parts, source.part_segments, tokenizers[0])
    target_offsets = token_offsets(written.segments, targets.tokens, source.part_segments, tokenizers[1])
    source_words = _words_at(source_offsets, source.sentences.outlined())
    target_words, parts = _words_at(target_offsets, written.outlined), value_rows(targets.tokens)
    linked = tf.gather(source_words, tf.gather(starts(row_lengths(source.parts)), parts) + targets.link_sources[:, 0])
    rows = tf.gather(source.part_rows, parts)

    words, owners = tf.unique(tf.cast(rows, tf.int64) * 2**32 + tf.cast(target_words, tf.int64))
    # A word's stem counts for more than its punctuation.
    strengths = targets.link_weights[:, 0] * tf.cast(tokenizers[1].visible_bytes(targets.tokens.values), tf.float32)
    # False for a token that is only spaces.
    is_written = tf.gather(visible_bytes(written.segments), tf.gather(source.part_segments, parts)) > 0
    choices, voters = tf.unique(tf.cast(owners, tf.int64) * 2**32 + tf.cast(linked, tf.int64))
    votes = tf.math.unsorted_segment_sum(tf.where(is_written, strengths, 0.0), voters, tf.size(choices))
    strengths = tf.gather(votes, voters)
    greatest = tf.math.unsorted_segment_max(strengths, owners, tf.size(words))
    strongest = true_places(strengths >= tf.gather(greatest, owners))
    chosen = tf.math.unsorted_segment_min(strongest, tf.gather(owners, strongest), tf.size(words))
    chosen = tf.gather(chosen, true_places(tf.gather(strengths, chosen) > 0))
    pairs = tf.strings.join([tf.strings.as_string(tf.gather(side, chosen)) for side in (linked, target_words)], "-")
    return join(pairs, tf.gather(rows, chosen), tf.size(written.translation), " ")


def _words_at(offsets: tf.Tensor, outlined: Outlined) -> tf.Tensor:
    """For each token's offset, the number of its word in the row. Spans count as the words they are."""
    batch, text = tf.size(outlined.text), outlined.with_all_words()
    if (
        outlined.slot_texts is not None
    ):  # the model reads an opening tag before the space, but it belongs to the word after
        text = rewrite(text, (f"((?:[{slots.OPENING}]{WORD}(?: {WORD})*)+) ", r" \1"))
    words = cut(rewrite(text, (f"[{SPACES}]+", rf"\0{CUT}")))
    is_word = tf.cast(~tf.strings.regex_full_match(words.text, f"[{SPACES}]*"), tf.int32)
    numbers = starts(is_word) - tf.gather(
        starts(tf.math.unsorted_segment_sum(is_word, words.owners, batch)), words.owners
    )
    found = count_up_to(tf.cumsum(visible_bytes(words.text)), offsets)
    return tf.gather(numbers, tf.minimum(found, tf.size(numbers) - 1))
