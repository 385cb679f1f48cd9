import gzip
import hashlib
import re

import pytest

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus import multi30k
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
    corpus = load_corpus(DataConfig(corpus="multi30k", data_dir=str(SHARED / "corpora")))
    assert (len(corpus.train), len(corpus.valid), len(corpus.test)) == (29_000, 1014, 1000)
