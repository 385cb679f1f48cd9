"""The audit on disk: in blocks, against plain Python, reused, and as `prepare` stores it."""

import dataclasses
import json
import random
import shutil
import statistics
from unittest import mock

import pytest

import nmt_tf
from nmt_tf.config.data import DataConfig
from nmt_tf.corpus import shards, sources
from nmt_tf.corpus.audit import AS_WRITTEN, Audit
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.corpus.pairs import Pairs, choose_held_out
from nmt_tf.corpus.store import Store
from nmt_tf.errors import UserError
from nmt_tf.formats import lines
from nmt_tf.formats.entries import Reason
from tests.support import ROOT, call_command, phrases, write_lines

PAIRS = list(phrases("train", 300))


@pytest.fixture
def in_blocks(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 1024)
    monkeypatch.setattr(shards, "SHARD", 700)
    monkeypatch.setattr(lines, "_MOST_HELD", 0)


def as_file(path, pairs):
    return str(write_lines(path, map("\t".join, pairs)))


def test_blocks_in_several_processes_give_what_the_rules_give_in_memory(in_blocks, tmp_path):
    rng, pairs = random.Random(0), list(phrases("train", 4000))
    pairs += rng.choices(pairs, k=300) + [(source, f"{target} Really.") for source, target in pairs[:300]]
    pairs += [(f"Oh, {source}", target) for source, target in pairs[200:500]]
    pairs += [(source, source) for source, _ in pairs[:20]] + [(source, target * 9) for source, target in pairs[:40]]
    rng.shuffle(pairs)
    usual = statistics.median(len(target) / len(source) for source, target in pairs) ** 0.5
    fitting = [(a, b) for a, b in pairs if a != b and 1 / 3 <= (len(b) / usual + 10) / (len(a) * usual + 10) <= 3]
    kept = Pairs.of(dict.fromkeys(fitting))
    valid = choose_held_out(kept)
    corpus = load_corpus(DataConfig(train=as_file(tmp_path / "pairs.tsv", pairs)))
    assert (corpus.valid, corpus.train) == (valid, kept.where(~kept.shares_a_side_with(valid)))
    assert corpus.findings[0].counts[Reason.DUPLICATE] == len(fitting) - len(kept) >= 300
    assert len(list((corpus.folder / "shards").glob("*.txt"))) == -(-corpus.size // 700) > 5


def test_a_slip_that_crosses_blocks_is_named_once(in_blocks, tmp_path):
    pairs = phrases("train", 5000)
    sides = pairs.sources[:900] + pairs.sources[901:], pairs.targets[:2500] + pairs.targets[2501:]
    files = [str(write_lines(tmp_path / str(number), side)) for number, side in enumerate(sides)]
    (findings,) = load_corpus(DataConfig(train_source=files[0], train_target=files[1], clean=False)).findings
    assert [slip.split(", ")[1][:-2].split(" lacks ")[0] for slip in findings.slips] == files
    assert findings.tolerated[Reason.MISALIGNED] == pytest.approx(1600 * 0.95, abs=40)


def test_the_shards_are_shuffled_by_the_text_alone(tmp_path):
    one, other = (
        load_corpus(DataConfig(train=as_file(tmp_path / name, pairs)))
        for name, pairs in (("a.tsv", PAIRS), ("b.tsv", [("", ""), *PAIRS[::-1]]))
    )
    assert one.sample(1000) == other.sample(1000) != [one.train]


def test_shards_are_reused_until_the_input_changes_or_they_are_damaged(tmp_path):
    config, store = DataConfig(train=as_file(tmp_path / "pairs.tsv", PAIRS)), Store(tmp_path / "store", may_write=True)
    first = load_corpus(config, store=store)
    with mock.patch("nmt_tf.corpus.preparing.prepare_corpus", side_effect=AssertionError):
        assert load_corpus(dataclasses.replace(config, vocab_size=500), store=store) == first
    next(first.folder.glob("shards/*.txt")).write_text("cut short")
    assert len(load_corpus(config, store=store).train) == first.size
    as_file(tmp_path / "pairs.tsv", [(source.swapcase(), target) for source, target in PAIRS])  # of the same size
    assert load_corpus(config, store=store).fingerprint != first.fingerprint


def test_a_prepared_folder_can_move_and_needs_no_input(tmp_path):
    config = DataConfig(train=as_file(tmp_path / "pairs.tsv", PAIRS), source_lang="fr", target_lang="en")
    expected = load_corpus(config)
    nmt_tf.audit(train=config.train, source_lang="fr", target_lang="en", output_dir=tmp_path / "out")
    (tmp_path / "pairs.tsv").unlink()
    prepared = DataConfig(prepared=str(folder := (tmp_path / "out").rename(tmp_path / "a [moved], one")))
    corpus = load_corpus(prepared)
    assert (corpus.train, corpus.valid, corpus.fingerprint) == (expected.train, expected.valid, expected.fingerprint)
    with pytest.raises(UserError, match="contradicts --prepared, which has en"):
        load_corpus(dataclasses.replace(prepared, target_lang="de"))
    with pytest.raises(UserError, match="holds parallel text"):
        load_corpus(prepared, AS_WRITTEN, Audit)
    write_lines(folder / "train.jsonl", [json.dumps({"source": "a", "target": "b"})])
    with pytest.raises(UserError, match=r"train\.jsonl was changed"):
        load_corpus(prepared)
    next(folder.glob("shards/*.index")).unlink()
    with pytest.raises(UserError, match="missing or have changed"):
        load_corpus(prepared)


def test_a_stored_prepared_folder_opens(tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "stored" / "prepared_1.tar.xz", tmp_path, filter="data")
    corpus = load_corpus(DataConfig(prepared=str(tmp_path / "prepared")))
    assert sorted([*corpus.train, *corpus.valid]) == sorted(PAIRS[:100])
    assert (corpus.source_lang, corpus.target_lang) == (("fr",), ("en",))


def test_prepare_takes_text_without_translations(tmp_path, capsys):
    texts = [target for _, target in PAIRS]
    path = write_lines(tmp_path / "alone.en", [*texts, "", texts[0], "Dieser Satz ist leider nicht auf Englisch."])
    flags = f"--train={path}", "--source_lang=en", "--filters=language", f"--output_dir={tmp_path / 'out'}"
    assert call_command("prepare", *flags) == 0
    printed = capsys.readouterr().out
    assert "302 lines read" in printed and "1 dropped: wrong language" in printed
    written = [(tmp_path / "out" / f"{split}.txt").read_text().splitlines() for split in ("train", "valid")]
    assert sorted(written[0] + written[1]) == sorted(set(texts))
    assert load_corpus(DataConfig(prepared=str(tmp_path / "out")), AS_WRITTEN, Audit).train.targets == written[0]
