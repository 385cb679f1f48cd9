"""Batches of a few raw pairs that are in memory, such as a validation set. They get no made-up variants."""

import numpy as np
import tensorflow as tf

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.batches import Batch
from nmt_tf.formats.languages import split_prefix, with_prefix
from nmt_tf.text.pairs import seen_pairs
from nmt_tf.text.reader import Reader
from nmt_tf.vocabulary.subwords import Vocabulary
from nmt_tf.vocabulary.tokenizer import Tokenizer, with_end


def batches_of(pairs: Pairs, reader: Reader, vocabulary: Vocabulary, batch_tokens: int, max_length: int) -> list[Batch]:
    """Longest first. As in training, a pair with over `max_length` tokens on a side is left out."""
    ids = vocabulary.ids
    source_tokenizer, target_tokenizer = (Tokenizer(side, ids) for side in (vocabulary.source, vocabulary.target))
    split = [split_prefix(text) if source_tokenizer.has_prefixes else ("", text) for text in pairs.sources]
    seen = seen_pairs(reader, Pairs([text for _, text in split], pairs.targets)).pairs
    sources = [with_prefix(text, language) for (language, _), text in zip(split, seen.sources, strict=True)]
    source = source_tokenizer.encode_with_prefix(tf.constant(sources, tf.string))
    target = target_tokenizer.encode(tf.constant(seen.targets, tf.string))

    lengths = np.maximum(source.row_lengths(), target.row_lengths())
    waiting, batches = [row for row in np.argsort(-lengths, kind="stable") if lengths[row] <= max_length], []
    while waiting:
        size = max(1, batch_tokens // (lengths[waiting[0]] + 1))
        rows, waiting = waiting[:size], waiting[size:]
        batches.append(Batch(*(with_end(tf.gather(side, rows), ids) for side in (source, target))))
    return batches
