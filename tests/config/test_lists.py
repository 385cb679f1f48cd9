"""An option that is a list is split once, where it comes in."""

import pytest

import nmt_tf
from nmt_tf.cli import train, translate
from nmt_tf.config.run import RunConfig
from nmt_tf.errors import UserError
from nmt_tf.runs.folder import RunFolder
from tests.support import write_lines


def test_flags_are_split_by_each_options_own_rule():
    flags = ["--train=a.tsv,b c.tsv", "--target_lang=fr, de", "--corpus_weights=3,0.5", "--protect=a{1,2}", "--memory="]
    assert train.COMMAND.parse(flags) == {
        "train": ("a.tsv", "b c.tsv"),
        "target_lang": ("fr", "de"),
        "corpus_weights": (3.0, 0.5),
        "protect": "a{1,2}",
        "memory": (),
    }
    urls = "http://a/v1/models/x,y", "https://b/v1/models/z"
    assert translate.COMMAND.parse([f"--server={', '.join(urls)}"]) == {"server": urls}


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [({"corpus_weights": "3,x"}, "must be numbers"), ({"train": 3}, "type list"), ({"sheet": ["a"]}, "type str")],
)
def test_a_value_of_the_wrong_kind_is_refused(keywords, cause):
    with pytest.raises(UserError, match=cause):
        nmt_tf.audit(**keywords)


def test_a_list_from_python_keeps_a_name_with_a_comma_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(("a", "b.tsv", "a,b.tsv", "c.tsv", "valid.tsv")):
        write_lines(tmp_path / name, [f"dog {number}\tchien {number}"])
    sets = nmt_tf.audit(train=["a,b.tsv", tmp_path / "c.tsv"], valid="valid.tsv").data
    assert sets["train"] == [("dog 2", "chien 2"), ("dog 3", "chien 3")]


def test_a_run_keeps_a_name_with_a_comma_whole_after_the_file_is_gone(tmp_path):
    names = str(tmp_path / "a,b.tsv"), str(tmp_path / "c.tsv")
    (tmp_path / "a").touch()
    RunFolder(tmp_path).save_config(config := RunConfig.from_options({"train": names}), "slots", "")
    assert RunFolder(tmp_path).config() == config and config.data.train == names


def test_a_runs_options_are_shown_as_their_flags(tmp_path):
    given = {"source_lang": "en", "target_lang": ["fr", "de"], "train": ["/a", "/b"], "corpus_weights": [3, 0.5]}
    RunFolder(tmp_path).save_config(RunConfig.from_options(given), "slots", "")
    shown = {"source_lang": "en", "target_lang": "fr,de", "train": "/a,/b", "corpus_weights": "3,0.5", "test": ""}
    assert shown.items() <= nmt_tf.Run(tmp_path).options.items()


def test_lists_that_were_stored_as_strings_equal_the_same_flags_given_again():
    flags = {"source_lang": "en", "target_lang": "fr,de", "filters": "language,numbers", "train": "/a,/b"}
    stored = RunConfig.from_stored(flags)
    assert stored.resumed_with(train.COMMAND.parse([f"--{name}={value}" for name, value in flags.items()])) == stored
    with pytest.raises(UserError, match=r"--target_lang=de,fr contradicts .* --target_lang=fr,de"):
        stored.resumed_with({"target_lang": ["de", "fr"]})
