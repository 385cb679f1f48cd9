import gzip
import hashlib
import random
import re
import zipfile

import pytest

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus import multi30k, tatoeba
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.errors import UserError
from tests.support import SHARED, phrases


def test_phrasebook_test_sentences_are_unseen_on_both_sides():
    train, valid, test = (phrases(split) for split in ("train", "valid", "test"))
    assert not {*test.sources, *test.targets} & {*train.sources, *train.targets, *valid.sources, *valid.targets}


def test_phrasebook_has_reordering_and_agreement():
    pairs = phrases("train")
    green_suitcases = [source for source, target in pairs if "green suitcases" in target]
    assert green_suitcases and all("valises vertes" in source for source in green_suitcases)
    assert any(re.search(r"ne les \w+ pas", source) and re.search(r"not \w+ them", target) for source, target in pairs)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder that stands in for the download site."""
    (site := tmp_path / "site").mkdir()
    for name, text in (("val.en.gz", b"A dog.\n"), ("val.de.gz", b"Ein Hund.\n")):
        (site / name).write_bytes(gzip.compress(text))
        monkeypatch.setitem(multi30k._SHA256, name, hashlib.sha256((site / name).read_bytes()).hexdigest())
    monkeypatch.setattr(multi30k, "_URL", site.as_uri())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return site


def test_multi30k_is_downloaded_once(mirror):
    assert list(multi30k.read_split("valid", "en", "de", "")) == [("A dog.", "Ein Hund.")]
    (mirror / "val.en.gz").unlink()
    assert list(multi30k.read_split("valid", "de", "en", "")) == [("Ein Hund.", "A dog.")]


def test_a_download_with_the_wrong_checksum_is_not_kept(mirror, tmp_path):
    (mirror / "val.en.gz").write_bytes(gzip.compress(b"A cat.\n"))
    with pytest.raises(UserError, match=r"wrong checksum.*--data_dir"):
        multi30k.read_split("valid", "en", "de", "")
    assert not list(tmp_path.glob("cache/**/*.gz"))


@pytest.mark.skipif(not (SHARED / "corpora").is_dir(), reason="needs a copy of Multi30k in ../shared/corpora")
def test_the_real_multi30k_has_its_checksums_and_sizes():
    for name, digest in multi30k._SHA256.items():
        assert hashlib.sha256((SHARED / "corpora" / "multi30k" / name).read_bytes()).hexdigest() == digest
    corpus = load_corpus(DataConfig(corpus="multi30k", data_dir=str(SHARED / "corpora"), clean=False))
    assert (len(corpus.train), len(corpus.valid), len(corpus.test)) == (29_000, 1014, 1000)


def assert_no_sentence_is_in_two_parts(corpus):
    parts = [{*pairs.sources, *pairs.targets} for pairs in (corpus.train, corpus.valid, corpus.test)]
    assert sum(map(len, parts)) == len(set.union(*parts))


def test_tatoeba_is_downloaded_and_split_by_sentence_in_both_directions(tmp_path, monkeypatch):
    rng = random.Random(0)
    lines = [f"en {rng.randrange(900)}\tfr {rng.randrange(900)}\tCC-BY 2.0\r\n" for _ in range(1000)]
    monkeypatch.setattr(tatoeba, "_URL", tmp_path.as_uri())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "fra-eng.zip").write_text("<html>Not Acceptable</html>")
    with pytest.raises(UserError, match=r"no whole fra\.txt"):
        load_corpus(DataConfig(corpus="tatoeba"))
    with zipfile.ZipFile(tmp_path / "fra-eng.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("fra.txt", "\ufeff" + "".join(lines))
    whole = (tmp_path / "fra-eng.zip").read_bytes()
    for place in range(37, len(whole) - 100, 50):
        assert tatoeba._fault("fra.txt", whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :])
    corpus, reverse = (load_corpus(DataConfig(corpus="tatoeba", source_lang=code)) for code in ("", "en"))
    assert all(re.fullmatch(r"fr \d+ en \d+", " ".join(pair)) for pair in corpus.train)
    assert len(corpus.train) > 800 and len(corpus.test) > 20
    assert_no_sentence_is_in_two_parts(corpus)
    assert (reverse.test.sources, reverse.train.targets) == (corpus.test.targets, corpus.train.sources)


@pytest.mark.skipif(not (SHARED / "corpora").is_dir(), reason="needs a copy of Tatoeba in ../shared/corpora")
def test_the_real_tatoeba_has_no_sentence_in_two_parts():
    corpus = load_corpus(DataConfig(corpus="tatoeba", data_dir=str(SHARED / "corpora")))
    assert len(corpus.train) > 160_000 and len(corpus.valid) == len(corpus.test) == 1000
    assert_no_sentence_is_in_two_parts(corpus)
