"""Word alignments in Pharaoh format, from the links between tokens."""

import tensorflow as tf

from nmt_tf.graph.links import Links
from nmt_tf.text import slots
from nmt_tf.text.document import Document, outlined, part_lengths, token_offsets, token_parts
from nmt_tf.text.ops import cut, join, rewrite, starts, true_places, visible_bytes
from nmt_tf.text.spans import CUT, SPACES, WORD
from nmt_tf.vocabulary.tokenizer import Tokenizer


def align_words(source: Document, target: Document, links: Links, tokenizers: tuple[Tokenizer, Tokenizer]) -> tf.Tensor:
    """For each row, a link "i-j" for every target word j that the model wrote.

    Each token of word j votes for the source word that it is linked to most strongly, and i is the winner.
    """
    source_words, target_words = (_words(*side) for side in zip((source, target), tokenizers, strict=True))
    parts = token_parts(target.parts)
    linked = tf.gather(source_words, tf.gather(starts(part_lengths(source.parts)), parts) + links.sources[:, 0])
    rows = tf.gather(target.part_rows, parts)

    words, owners = tf.unique(tf.cast(rows, tf.int64) * 2**32 + tf.cast(target_words, tf.int64))
    # A word's stem counts for more than its punctuation.
    strengths = links.weights[:, 0] * tf.cast(tokenizers[1].visible_bytes(target.parts.values), tf.float32)
    # False for a token that is only spaces.
    is_written = tf.gather(visible_bytes(target.segments), tf.gather(target.part_segments, parts)) > 0
    choices, voters = tf.unique(tf.cast(owners, tf.int64) * 2**32 + tf.cast(linked, tf.int64))
    votes = tf.math.unsorted_segment_sum(tf.where(is_written, strengths, 0.0), voters, tf.size(choices))
    strengths = tf.gather(votes, voters)
    greatest = tf.math.unsorted_segment_max(strengths, owners, tf.size(words))
    strongest = true_places(strengths >= tf.gather(greatest, owners))
    chosen = tf.math.unsorted_segment_min(strongest, tf.gather(owners, strongest), tf.size(words))
    chosen = tf.gather(chosen, true_places(tf.gather(strengths, chosen) > 0))
    pairs = tf.strings.join([tf.strings.as_string(tf.gather(side, chosen)) for side in (linked, target_words)], "-")
    return join(pairs, tf.gather(rows, chosen), tf.size(source.errors), " ")


def _words(document: Document, tokenizer: Tokenizer) -> tf.Tensor:
    """For each token, the number of its word in the row. Spans count as the words they are, but have no tokens."""
    batch, text = (
        tf.size(document.errors),
        outlined(document.text, document.spans, document.slots and document.slots.texts),
    )
    if document.slots:  # the model reads an opening tag before the space, but it belongs to the word after
        text = rewrite(text, (f"((?:[{slots.OPENING}]{WORD}(?: {WORD})*)+) ", r" \1"))
    words = cut(rewrite(text, (f"[{SPACES}]+", rf"\0{CUT}")))
    is_word = tf.cast(~tf.strings.regex_full_match(words.text, f"[{SPACES}]*"), tf.int32)
    numbers = starts(is_word) - tf.gather(
        starts(tf.math.unsorted_segment_sum(is_word, words.owners, batch)), words.owners
    )
    offsets = token_offsets(document.segments, document.parts, document.part_segments, tokenizer)
    found = tf.searchsorted(tf.cumsum(visible_bytes(words.text)), offsets, side="right")
    return tf.gather(numbers, tf.minimum(found, tf.size(numbers) - 1))
