"""Folders and globs as training text and as a memory."""

import pytest

from nmt_tf.config.data import DataConfig
from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.loading import load_corpus, with_languages
from nmt_tf.corpus.memory import read_memory
from nmt_tf.corpus.report import report
from nmt_tf.errors import UserError
from nmt_tf.formats import write_pairs
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.text.policy import SLOTS


@pytest.fixture
def locale(tmp_path):
    files = {
        "fr/LC_MESSAGES/a.po": [("Open", "Ouvrir")],
        "fr/LC_MESSAGES/a.mo": [("Open", "an older translation")],
        "fr/LC_MESSAGES/b.mo": [("Save %s", "Enregistrer %s"), ("Description", "Description")],
        "fr_CA/LC_MESSAGES/a.po": [("Mail", "Courriel")],
        "de/LC_MESSAGES/a.po": [("Open", "Öffnen")],
    }
    for name, pairs in files.items():
        (path := tmp_path / "locale" / name).parent.mkdir(parents=True, exist_ok=True)
        write_pairs(path, pairs, ("", name.split("/")[0]))
    (tmp_path / "locale" / "README.txt").write_text("not a corpus")
    return tmp_path / "locale"


@pytest.mark.parametrize("pattern", ["", "/fr", "/*/LC_MESSAGES/*.?o", "/**/*.[pm]o"])
def test_a_folder_or_a_glob_gives_the_pairs_of_the_wanted_languages(locale, pattern):
    config = DataConfig(train=f"{locale}{pattern}", source_lang="en", target_lang="fr")
    corpus = load_corpus(config, SLOTS.corpus_view)
    expected = [("Description", "Description"), ("Open", "Ouvrir"), ("Save %s", "Enregistrer %s")]
    assert (
        sorted([*corpus.train, *corpus.valid]) == sorted(read_memory(config.train, ReadOptions("en", "fr"))) == expected
    )


def test_a_folder_with_several_languages_needs_a_choice(locale):
    with pytest.raises(UserError, match=r"into de, fr.*--target_lang"):
        with_languages(DataConfig(train=str(locale)))
    with pytest.raises(UserError, match="no file translates"):
        read_memory([str(locale)], ReadOptions("en", "it"))


def test_the_audit_of_many_files_fits_on_a_screen(tmp_path):
    for number in range(81):
        write_pairs(
            tmp_path / f"{number}.po", [(f"Open {'a' * number}", f"Ouvrir {'b' * number}"), ("%s", "%s")], ("", "")
        )
    printed = report(load_corpus(DataConfig(train=str(tmp_path)), SLOTS.corpus_view).findings)
    assert len(printed.splitlines()) < 24 and "81 files" in printed and "162 pairs read" in printed


def test_relative_paths_start_at_the_data_dir(locale):
    config = RunConfig.from_options({"data_dir": str(locale), "train": "fr,/other.po", "memory": "fr/*/*.po"})
    assert (config.data.train, config.memory.memory) == ((f"{locale}/fr", "/other.po"), (f"{locale}/fr/*/*.po",))
