import collections
import itertools

import numpy as np
import pytest

from nmt_tf.config.cluster import Worker
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data import batches
from nmt_tf.data.batches import Position, TrainingBatches
from nmt_tf.data.mixture import Mixture, NamedPairs, Part
from nmt_tf.data.shapes import fixed_length, further_padding
from nmt_tf.text.vocabulary import learn_vocabulary
from tests.support import phrases

PAIRS = phrases("train", 600)
WHOLE = Mixture(PAIRS, [Part("all", 600, 600)])


@pytest.fixture(scope="module")
def vocabulary():
    return learn_vocabulary(PAIRS, 500)


def as_lists(batch):
    return [side.numpy().tolist() for side in batch]


@pytest.mark.parametrize("pool", [65_536, 250])
def test_an_epoch_holds_each_pair_that_fits_once_within_the_token_budget(vocabulary, monkeypatch, pool):
    monkeypatch.setattr(batches, "_POOL", pool)
    end, encode = vocabulary.ids.end, vocabulary.source.processor().encode
    seen = []
    for batch in TrainingBatches(WHOLE, vocabulary, 200, 12, seed=1).epoch(0):
        assert all(side.numpy().size <= 200 for side in batch)
        seen += ([side[: side.index(end)] for side in pair] for pair in zip(*as_lists(batch), strict=True))
    fitting = [pair for pair in (encode(list(pair)) for pair in PAIRS) if max(map(len, pair)) <= 12]
    assert 0 < len(fitting) < len(PAIRS)
    assert sorted(seen) == sorted(fitting)


def test_reported_padding_is_what_the_tokens_leave_over(vocabulary):
    pipeline = TrainingBatches(WHOLE, vocabulary, 200, 100, seed=1)
    cells = sum(side.numpy().size for batch in pipeline.epoch(0) for side in batch)
    tokens = sum(len(ids) + 1 for ids in vocabulary.source.processor().encode(PAIRS.sources + PAIRS.targets))
    assert pipeline.statistics().padding_share == pytest.approx(1 - tokens / cells)
    assert tokens / cells > 0.85


def test_order_depends_on_seed_and_epoch_and_resumes_anywhere(vocabulary):
    def take(seed, position, count):
        stream = TrainingBatches(WHOLE, vocabulary, 1000, 100, seed).stream(position)
        return [(as_lists(batch), after) for batch, after in itertools.islice(stream, count)]

    whole = take(1, Position(), 20)
    epoch = sum(after.epoch == 0 for _, after in whole)
    assert whole[0][0] != whole[epoch][0]
    assert take(2, Position(), 1) != whole[:1]
    for done in (3, epoch):
        assert take(1, whole[done - 1][1], 20 - done) == whole[done:]


def test_workers_share_out_each_batch_although_their_sampled_cuts_differ(vocabulary):
    decode = vocabulary.source.processor().decode
    epochs = (TrainingBatches(WHOLE, vocabulary, 200, 100, 1, 0.2, Worker(n, 3)).epoch(0) for n in range(3))
    shared = [sorted(decode(row) for own in step for row in as_lists(own)[0]) for step in zip(*epochs, strict=True)]
    alone = TrainingBatches(WHOLE, vocabulary, 200, 100, seed=1).epoch(0)
    assert shared == [sorted(decode(as_lists(batch)[0])) for batch in alone]


def test_batches_for_xla_fit_the_budget_when_padded_to_their_fixed_length(vocabulary):
    epoch = list(TrainingBatches(WHOLE, vocabulary, 200, 100, seed=1, fixed_shapes=True).epoch(0))
    shapes = [(len(batch.source), fixed_length(max(side.shape[1] for side in batch))) for batch in epoch]
    assert all(rows * time <= 200 for rows, time in shapes) and sum(rows for rows, _ in shapes) == len(PAIRS)


def test_long_and_uneven_pairs_have_few_shapes_and_short_even_pairs_no_further_padding():
    lengths = np.mgrid[1:129, 1:129].reshape(2, -1).astype(np.int32)
    padded = lengths + further_padding(lengths).numpy()
    assert len(set(zip(*padded, strict=True))) < lengths.shape[1] / 20 and (padded - lengths).max() < 8
    is_even = (lengths.max(0) <= 32) & (np.ptp(lengths, axis=0) < 4)
    np.testing.assert_array_equal(padded[:, is_even], lengths[:, is_even])


def test_corpora_are_drawn_by_their_weights_and_their_pairs_equally_often(vocabulary):
    pairs = list(PAIRS)
    small, large = (NamedPairs("", Pairs.of(part)) for part in (pairs[:100], pairs[100:]))
    pipeline = TrainingBatches(Mixture.of([small, large], [3, 1], [], 0), vocabulary, 4000, 100, seed=1)
    rows = (row for epoch in range(10) for batch in pipeline.epoch(epoch) for row in as_lists(batch)[0])
    seen = collections.Counter(vocabulary.source.processor().decode(row) for row in rows)
    assert [seen[source] for source in PAIRS.sources] == [45] * 100 + [3] * 500
