import json
import random

import pytest
import tensorflow as tf

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus import multi30k
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.corpus.slips import find_slips
from nmt_tf.errors import UserError
from nmt_tf.text.masking import mask, without_marks
from nmt_tf.text.policy import SLOTS
from nmt_tf.text.spans import without_spans
from tests.support import SHARED, SPANS, call_command, phrases, write_lines

GOOD = list(phrases("train", 40))
VALID, TEST = list(phrases("valid", 2)), list(phrases("test", 2))
BAD = {
    "duplicate": (f"<b>{GOOD[0][0]}</b>", GOOD[0][1]),
    "empty side": ("Seul.", ""),
    "copy of the source": ("Ce texte est resté sans traduction.",) * 2,
    "odd length ratio": ("Oui.", "Yes, and then a great deal more that the source never said at all."),
    "only spans": ("{name}", "<br/>"),
    "in the validation set": (VALID[0][0], "Another way to say it."),
    "in the test set": TEST[1],
}


@pytest.fixture
def flags(tmp_path):
    sets = {"train": [*GOOD, ("", ""), *BAD.values()], "valid": VALID, "test": TEST}
    return [f"--{name}={write_lines(tmp_path / name, map(chr(9).join, pairs))}" for name, pairs in sets.items()]


def read_records(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_each_dropped_pair_is_counted_and_written_with_its_line_and_reason(flags, tmp_path, capsys):
    assert call_command("prepare", *flags, f"--output_dir={tmp_path / 'out'}") == 0
    report = capsys.readouterr().out
    assert "47 pairs read" in report and all(f" 1 dropped: {reason}\n" in report for reason in BAD)
    dropped = read_records(tmp_path / "out" / "dropped.jsonl")
    assert {record["reason"]: (record["source"], record["target"]) for record in dropped} == BAD
    assert [record["line"] for record in dropped] == list(range(42, 49))
    assert list(load_corpus(DataConfig(train=str(tmp_path / "out" / "train.jsonl"), valid=flags[1][8:])).train) == GOOD
    assert call_command("prepare", *flags, f"--output_dir={tmp_path / 'out'}") == 1


@pytest.mark.parametrize("ending", ["jsonl", "tmx", "xlf", "po", "xlsx", "csv", "tsv"])
def test_prepared_sets_keep_their_placeholders_in_any_format(ending, tmp_path):
    pairs = [(f'<b>{source}</b> "%s" & {{n}}', f'<b>{target}</b>, "%s" & {{n}}') for source, target in GOOD]
    flags = [
        f"--train={write_lines(tmp_path / 'train', map(chr(9).join, pairs))}",
        "--source_lang=fr",
        "--target_lang=en",
    ]
    assert call_command("prepare", *flags, f"--output_dir={tmp_path / 'out'}", f"--output_format={ending}") == 0
    files = {split: str(tmp_path / "out" / f"{split}.{ending}") for split in ("train", "valid")}
    corpus = load_corpus(DataConfig(**files, source_lang="fr", target_lang="en"))
    assert sorted([*corpus.train, *corpus.valid]) == sorted(pairs)


def test_noclean_reports_what_it_keeps(flags, capsys):
    assert call_command("prepare", *flags, "--noclean") == 0
    report = capsys.readouterr().out
    assert report.count("1 of them kept by --noclean") == 5 and "Pairs: 45 to train" in report


def test_the_split_ignores_order_files_and_tags_and_shares_no_source(tmp_path):
    pairs = list(phrases("train", 200))
    pairs += [(f"<i>{source}</i>", f"Well, {target}") for source, target in pairs]
    whole = write_lines(tmp_path / "whole", map("\t".join, pairs))
    random.Random(0).shuffle(pairs)
    halves = [str(write_lines(tmp_path / f"half{n}", map("\t".join, pairs[n::2]))) for n in (0, 1)]
    one, other = (load_corpus(DataConfig(train=names), SLOTS.corpus_view) for names in (str(whole), ",".join(halves)))
    assert one.valid == other.valid and (len(one.valid), len(one.train)) == (10, 380)
    assert not set(map(without_spans, one.valid.sources)) & set(
        map(without_spans, one.train.sources + other.train.sources)
    )


def test_with_weights_only_the_first_corpus_gives_validation_pairs(tmp_path):
    pairs = list(phrases("train", 400))
    files = [str(write_lines(tmp_path / str(n), map("\t".join, pairs[n::2]))) for n in (0, 1)]
    assert set(load_corpus(DataConfig(train=",".join(files), corpus_weights="1,1")).valid) < set(pairs[::2])


def test_held_out_pairs_are_in_neither_the_test_set_nor_a_back_translated_corpus(tmp_path):
    pairs = list(phrases("train", 400))
    sets = {"own": pairs, "back": [(f"Or, {source}", target) for source, target in pairs], "test": pairs[:200]}
    own, back, test = (str(write_lines(tmp_path / name, map("\t".join, rows))) for name, rows in sets.items())
    corpus = load_corpus(DataConfig(train=f"{own},{back}", test=test, corpus_weights="1,1"))
    assert (len(corpus.valid), len(corpus.train)) == (10, 380)
    assert not set(corpus.valid.targets) & {*corpus.test.targets, *corpus.train.targets}


def test_a_corpus_that_repeats_itself_has_not_slipped():
    rows = [
        (f"{number**2}: {a}", f"{number**2}: {b}") for number, (a, b) in enumerate(list(phrases("train", 2000)) * 20)
    ]
    assert find_slips(*map(list, zip(*rows, strict=True))) == []


def test_a_wide_shift_is_found_if_it_lasts():
    slips = find_slips(*slipped(phrases("train", 4000), range(100, 350), range(3500, 3750)))
    assert [slip.shift for slip in slips] == [250, 0]
    assert [slip.start for slip in slips] == pytest.approx([100, 3250], abs=5)


def test_training_reads_a_sentence_as_serving_does():
    rng = random.Random(0)
    words = [*SPANS, "a", "Été", "北京", "50%", "-off", "WWW.", ",", ".", " ", " ", " ", " ", "<", "{", ":", "&"]
    texts = ["".join(rng.choices(words, k=rng.randrange(9))) for _ in range(3000)]
    served = without_marks(mask(tf.constant(texts)).text).numpy()
    assert [without_spans(text).split() for text in texts] == [text.decode().split() for text in served]


def slipped(pairs, source_lines, target_lines):
    sides = zip((pairs.sources, pairs.targets), (source_lines, target_lines), strict=True)
    return [[text for line, text in enumerate(side) if line not in deleted] for side, deleted in sides]


def write_sides(tmp_path, sides):
    return {
        f"train_{name}": str(write_lines(tmp_path / name, side))
        for name, side in zip(("source", "target"), sides, strict=True)
    }


def test_a_short_slipped_stretch_is_dropped_and_a_long_one_refused(tmp_path):
    pairs = phrases("train", 3000)
    corpus = load_corpus(DataConfig(**write_sides(tmp_path, slipped(pairs, [1000], [1200]))))
    assert len(set(corpus.train) - set(pairs)) <= 2 and len(corpus.train) + len(corpus.valid) > 2790
    with pytest.raises(
        UserError, match=r"line (99\d|1,00\d), \S*source lacks 1 line.*line 2,[45]\d\d, \S*target lacks 1"
    ):
        load_corpus(DataConfig(**write_sides(tmp_path, slipped(pairs, [1000], [2500]))))


def test_unequal_files_are_refused_with_the_place(tmp_path):
    with pytest.raises(UserError, match=r"near line (49\d|50\d), \S*target lacks 30 line"):
        load_corpus(DataConfig(**write_sides(tmp_path, slipped(phrases("train", 1000), [], range(500, 530)))))


def test_unrelated_sides_are_not_called_aligned():
    pairs = phrases("train", 2000)
    assert find_slips(pairs.sources[:1000], pairs.targets[1000:]) is None


@pytest.mark.skipif(not (SHARED / "corpora").is_dir(), reason="needs a copy of Multi30k in ../shared/corpora")
def test_two_slips_in_multi30k_are_found_to_within_five_lines():
    pairs, rng = multi30k.read_split("train", "en", "de", str(SHARED / "corpora")), random.Random(0)
    assert find_slips(pairs.sources, pairs.targets) == []
    for _ in range(3):
        early, late = rng.randrange(100, 3000), rng.randrange(26_000, 28_900)
        slips = find_slips(*slipped(pairs, [early], [late]))
        assert [slip.shift for slip in slips] == [1, 0]
        assert [slip.start for slip in slips] == pytest.approx([early, late], abs=5)
