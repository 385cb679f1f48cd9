import collections
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.config.cluster import Worker
from nmt_tf.config.run import RunConfig
from nmt_tf.corpus import shards
from nmt_tf.corpus.store import Store
from nmt_tf.data import batches, mixture, pools, sample
from nmt_tf.data.batches import Position, TrainingBatches
from nmt_tf.data.shapes import fixed_length, further_padding
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.pairs import seen_pairs
from nmt_tf.text.reader import Reader
from nmt_tf.training import raw_corpus
from nmt_tf.training.training_text import training_text
from tests.support import phrases, write_lines

PAIRS = phrases("train", 600)


def text_of(folder, *corpora, **options):
    names = [write_lines(folder / f"{n}.tsv", map("\t".join, pairs)) for n, pairs in enumerate(corpora or [PAIRS])]
    valid = write_lines(folder / "valid.tsv", map("\t".join, phrases("valid", 2)))
    given = {"train": ",".join(map(str, names)), "valid": str(valid), "vocab_size": 500, "text_policy": "strip_spans"}
    config = RunConfig.from_options(given | options)
    corpus, policy = raw_corpus.corpus_and_policy(config, RunFolder(folder / "run"), Store(), None)
    return training_text(config, policy, None, corpus, None, Store())


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    return text_of(tmp_path_factory.mktemp("text"))


@pytest.fixture
def in_small_pieces(monkeypatch):
    """600 pairs then take the path of many millions: several shards, pools and slices, and a partial sample."""
    sizes = [(shards, "SHARD", 128), (mixture, "BLOCK", 32), (batches, "_POOL", 250), (pools, "_SLICE", 50)]
    for module, name, size in [*sizes, (raw_corpus, "SAMPLE", 200), (batches, "_PAIRS_A_BATCH_TOKEN", 0)]:
        monkeypatch.setattr(module, name, size)
    mixture._blocks.cache_clear()
    yield
    mixture._blocks.cache_clear()


def pipeline(text, *given, **named):
    return TrainingBatches(text.mixture, text.vocabulary, *given, **named)


def epochs(pipeline, count=1):
    steps = itertools.takewhile(lambda step: step[1].epoch < count, pipeline.stream(Position()))
    return [batch for batch, _ in steps]


def as_lists(batch):
    return [side.numpy().tolist() for side in batch]


def as_pairs(text, batches):
    decode = text.vocabulary.source.processor().decode
    return [tuple(map(decode, pair)) for batch in batches for pair in zip(*as_lists(batch), strict=True)]


@pytest.mark.parametrize("is_large", [False, True])
def test_an_epoch_holds_each_pair_that_fits_once_within_the_token_budget(request, tmp_path, is_large):
    if is_large:
        request.getfixturevalue("in_small_pieces")
    text = text_of(tmp_path)
    epoch, encode = epochs(pipeline(text, 200, 12, seed=1)), text.vocabulary.source.processor().encode
    assert all(side.numpy().size <= 200 for batch in epoch for side in batch)
    fitting = [pair for pair in PAIRS if max(map(len, encode(list(pair)))) <= 12]
    assert 0 < len(fitting) < len(PAIRS)
    assert sorted(as_pairs(text, epoch)) == sorted(fitting)


@pytest.mark.parametrize("policy", ["slots", "strip_spans"])
def test_pairs_outside_the_sample_go_through_the_same_policy(in_small_pieces, tmp_path, monkeypatch, policy):
    monkeypatch.setattr(sample, "variants_of", lambda *_: [])
    pairs = [(f"{source} <b>%s</b> QX{n}", f"{target} <b>%s</b> QX{n}") for n, (source, target) in enumerate(PAIRS)]
    text = text_of(tmp_path, pairs, text_policy=policy, protect=r"QX\d+")
    seen = as_pairs(text, epochs(pipeline(text, 400, 100, seed=1)))
    assert sorted(seen) == sorted(seen_pairs(Reader(text.mixture.policy, r"QX\d+"), type(PAIRS).of(pairs)).pairs)
    assert not any("%s" in side or "QX" in side for pair in seen for side in pair)
    assert "400 of them are checked for length" in text.report


def test_variants_replace_their_pairs_at_their_chance(tmp_path):
    text = text_of(tmp_path, list(PAIRS)[:100], list(PAIRS)[100:], text_policy="slots")
    seen = as_pairs(text, epochs(pipeline(text, 4000, 100, seed=1), 10))
    assert len(seen) == 6000 and 0.13 < np.mean([pair not in set(PAIRS) for pair in seen]) < 0.19


def test_reported_padding_is_what_the_tokens_leave_over(text):
    own = pipeline(text, 200, 100, seed=1)
    cells = sum(side.numpy().size for batch in epochs(own) for side in batch)
    tokens = sum(len(ids) + 1 for ids in text.vocabulary.source.processor().encode(PAIRS.sources + PAIRS.targets))
    assert own.statistics().padding_share == pytest.approx(1 - tokens / cells)
    assert tokens / cells > 0.85


def test_order_depends_on_seed_and_epoch_and_resumes_anywhere(in_small_pieces, tmp_path):
    text = text_of(tmp_path)

    def take(seed, position, count):
        stream = pipeline(text, 1000, 100, seed).stream(position)
        return [(as_lists(batch), after) for batch, after in itertools.islice(stream, count)]

    whole = take(1, Position(), 30)
    epoch = sum(after.epoch == 0 for _, after in whole)
    assert whole[0][0] != whole[epoch][0] and whole[epoch - 1][1].pool == 2
    assert take(2, Position(), 1) != whole[:1]
    for done in (1, 5, epoch, epoch + 6):
        assert take(1, whole[done - 1][1], 30 - done) == whole[done:]
    assert take(1, Position(0, 0, 7), 3) == whole[7:10]  # as format 1 counted


def test_no_iterator_has_a_tuning_thread_that_its_end_would_wait_for(text, monkeypatch):
    iterate, tuned = tf.data.Dataset.__iter__, []

    def noting(dataset):
        tuned.append(dataset.options().autotune.enabled is not False)
        return iterate(dataset)

    monkeypatch.setattr(tf.data.Dataset, "__iter__", noting)
    epochs(pipeline(text, 1000, 100, 1), 2)
    assert tuned and not any(tuned)


def workers_epochs(text, count, *given):
    """Threads stand in for the workers."""
    barrier, board = threading.Barrier(count, timeout=60), [None] * count

    def work(number):
        def gather(values):
            board[number] = values
            barrier.wait()
            whole = np.concatenate(board)
            barrier.wait()
            return whole

        return epochs(pipeline(text, *given, worker=Worker(number, count), gather=gather))

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(work, range(count)))


def test_workers_share_out_the_batches_that_one_would_have(in_small_pieces, tmp_path):
    text = text_of(tmp_path)
    shared = [sorted(as_pairs(text, step)) for step in zip(*workers_epochs(text, 3, 200, 100, 1), strict=True)]
    assert shared == [sorted(as_pairs(text, [batch])) for batch in epochs(pipeline(text, 200, 100, seed=1))]


def test_workers_miss_and_repeat_no_pair_although_their_sampled_cuts_differ(in_small_pieces, tmp_path):
    text = text_of(tmp_path)
    each = workers_epochs(text, 2, 200, 100, 1, 0.2)
    assert len(each[0]) == len(each[1]) and sorted(as_pairs(text, each[0] + each[1])) == sorted(PAIRS)


def test_a_lost_worker_is_reported_by_tensorflows_own_error(text):
    def gather(_):
        raise tf.errors.UnavailableError(None, None, "gone")

    with pytest.raises(tf.errors.UnavailableError):
        pipeline(text, 200, 100, 1, worker=Worker(0, 2), gather=gather)


def test_the_dataset_for_keras_is_trainings_first_epoch_and_knows_its_length(in_small_pieces, tmp_path):
    own = pipeline(text_of(tmp_path), 1000, 100, 1)
    dataset, expected = own.first_epoch(), list(map(as_lists, epochs(own)))
    assert list(map(as_lists, dataset)) == expected and len(dataset) == len(expected)


def test_a_worker_reads_only_its_share(in_small_pieces, tmp_path, monkeypatch):
    text, read, sizes = text_of(tmp_path), shards._read, []
    monkeypatch.setattr(shards, "_read", lambda path, *ends: sizes.append((path, *ends)) or read(path, *ends))
    totals = []
    for number in range(2):
        sizes.clear()
        own = pools.Pools(text.mixture, text.vocabulary, 250, 1, 0.0, Worker(number, 2), np.asarray)
        assert sum(source.shape[0] for source, _ in own.dataset(0, own.per_epoch)) == 300
        totals.append(sum(stop - start for path, start, stop in sizes if path.suffix == ".txt"))
    assert sum(totals) == (tmp_path / "0.tsv").stat().st_size and totals[0] == pytest.approx(totals[1], rel=0.05)


def test_batches_for_xla_fit_the_budget_when_padded_to_their_fixed_length(text):
    epoch = epochs(pipeline(text, 200, 100, seed=1, fixed_shapes=True))
    shapes = [(len(batch.source), fixed_length(max(side.shape[1] for side in batch))) for batch in epoch]
    assert all(rows * time <= 200 for rows, time in shapes) and sum(rows for rows, _ in shapes) == len(PAIRS)


def test_long_and_uneven_pairs_have_few_shapes_and_short_even_pairs_no_further_padding():
    lengths = np.mgrid[1:129, 1:129].reshape(2, -1).astype(np.int32)
    padded = lengths + further_padding(lengths).numpy()
    assert len(set(zip(*padded, strict=True))) < lengths.shape[1] / 20 and (padded - lengths).max() < 8
    is_even = (lengths.max(0) <= 32) & (np.ptp(lengths, axis=0) < 4)
    np.testing.assert_array_equal(padded[:, is_even], lengths[:, is_even])


def test_corpora_are_drawn_by_their_weights_and_their_pairs_equally_often(in_small_pieces, tmp_path):
    text = text_of(tmp_path, list(PAIRS)[:100], list(PAIRS)[100:], corpus_weights="3,1")
    seen = collections.Counter(as_pairs(text, epochs(pipeline(text, 4000, 100, seed=1), 10)))
    assert [seen[pair] for pair in PAIRS] == [45] * 100 + [3] * 500
