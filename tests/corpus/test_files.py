import gzip

import pytest

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.aligned import read_aligned
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.corpus.pairs import Pairs, hold_out
from nmt_tf.errors import UserError
from nmt_tf.formats.lines import read_lines
from tests.support import phrases

PAIRS = [("Où ?", 'Say "where".'), ("a, b; c", "d"), ("007", "1.50")]
CLEAN = "".join(f"{source}\t{target}\n" for source, target in PAIRS)
SAVED_AS = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN[:-1],
    "empty rows": "\n" + CLEAN.replace("\n", "\n\t\n\n"),
    "empty last column": CLEAN.replace("\n", "\t\n"),
    "spaces around cells": CLEAN.replace("\t", " \t "),
    "header": "Source\tTARGET\n" + CLEAN,
    "header of languages": "FR\tEN\n" + CLEAN,
    "header of locales, other order": "en_US\tfr-FR\n" + "".join(f"{target}\t{source}\n" for source, target in PAIRS),
    "header of names": "English\tFRANÇAIS\n" + "".join(f"{target}\t{source}\n" for source, target in PAIRS),
    "title above the header": "Phrases\t\n\nsource\ttarget\n" + CLEAN,
    "other order and an id": "id\ten\tfr\n" + "".join(f"1\t{target}\t{source}\n" for source, target in PAIRS),
    "a spreadsheet's quotes": CLEAN.replace('Say "where".', '"Say ""where""."'),
}


def read_tsv(tmp_path, content, name="pairs.tsv", **options):
    (path := tmp_path / name).write_bytes(content)
    config = DataConfig(
        train=str(path), valid=str(path), clean=False, **{"source_lang": "fr", "target_lang": "en"} | options
    )
    return list(load_corpus(config).train)


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_tsv_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read_tsv(tmp_path, text.encode()) == PAIRS


def test_gzip_reads_as_plain_text(tmp_path):
    assert read_tsv(tmp_path, gzip.compress(CLEAN.encode()), "pairs.TSV.GZ") == PAIRS


def test_columns_are_chosen_by_number(tmp_path):
    assert read_tsv(tmp_path, b"one\t1\tun\n", columns="3,1") == [("un", "one")]


@pytest.mark.parametrize("unknown", ["source_lang", "target_lang"])
def test_one_language_is_enough_to_read_a_header(tmp_path, unknown):
    assert read_tsv(tmp_path, b"en\tfr\none\tun\n", **{unknown: ""}) == [("un", "one")]


def test_short_words_are_not_a_header(tmp_path):
    assert read_tsv(tmp_path, b"Si\tIf\n") == [("Si", "If")]


def test_the_quotes_that_excel_puts_around_commas_are_removed(tmp_path):
    assert read_tsv(tmp_path, b'"Oui, bien"\tFine\n') == [("Oui, bien", "Fine")]


def test_an_unpaired_quote_is_text(tmp_path):
    assert read_tsv(tmp_path, b'"Oui\t"Yes\nnon"\tno"\n') == [('"Oui', '"Yes'), ('non"', 'no"')]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"un\tone\ndeux;two\n", "a.tsv", "line 2: 1 tab-separated column"),
        (b"de\ten\neins\tone\n", "a.tsv", "line 1: the header names de, en"),
        (b"source\ttarget\nun\tdeux\tone\n", "a.tsv", "line 2: more columns than the header"),
        (b"un\tone\tCC BY\n", "a.tsv", "--columns"),
        ("un\tone\nété\tsummer\n".encode("cp1252"), "a.tsv", "line 2: not UTF-8"),
        (CLEAN.encode("utf-16"), "a.tsv", "UTF-8"),
        ("un\tone\n".encode("utf-16-le"), "a.tsv", "UTF-16"),
        (b"un\tone\rdeux\ttwo\r", "a.tsv", "CR alone"),
        (gzip.compress(CLEAN.encode())[:-9], "a.tsv.gz", "not a whole gzip"),
        (b"\n\t\n", "a.tsv", "empty"),
        (b"a" * 1_000_001, "a.tsv", "line 1: over 1,000,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_could_be_misread_is_refused_with_file_and_cause(tmp_path, content, name, cause):
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        read_tsv(tmp_path, content, name)


def test_only_lf_ends_a_line(tmp_path):
    lines = ["a\rb", "c\u2028d\x85e\x0cf", "", "g"]
    (tmp_path / "text").write_bytes("\n".join(lines).encode())
    assert read_lines(tmp_path / "text") == lines


def test_blank_lines_keep_two_files_aligned(tmp_path):
    (source := tmp_path / "source").write_text("a\n\nc\nd\n\n\n")
    (target := tmp_path / "target").write_text("A\nB\nC\nD\n")
    assert read_aligned(source, target) == [["a", "", "c", "d"], ["A", "B", "C", "D"]]
    files = {f"{split}_{path.name}": str(path) for split in ("train", "valid") for path in (source, target)}
    assert list(load_corpus(DataConfig(**files, clean=False)).train) == [("a", "A"), ("c", "C"), ("d", "D")]


def test_held_out_targets_are_unseen_too():
    rows = [(f"source {number}", f"target {min(number, 20)}") for number in range(200)]
    train, valid = hold_out(Pairs.of(rows))
    assert (len(train), len(valid)) == (190, 10)
    assert not set(train.targets) & set(valid.targets)


def test_held_out_sources_are_unseen_whatever_the_order():
    rows = list(phrases("train", 200)) * 2
    train, valid = hold_out(Pairs.of(rows))
    assert (len(train), len(valid)) == (380, 10)
    assert not set(train.sources) & set(valid.sources)
    assert set(hold_out(Pairs.of(reversed(rows)))[1]) == set(valid)
