"""A run resumes on the same files, even where a later release reads other pairs from them."""

import dataclasses
import json
from unittest import mock

import pytest

from nmt_tf.config.run import RunConfig
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.errors import UserError
from nmt_tf.formats import read_entries
from nmt_tf.runs.folder import RunFolder
from tests.support import phrases, write_lines


@pytest.fixture
def config(tmp_path):
    path = write_lines(tmp_path / "pairs.tsv", map("\t".join, phrases("valid", 40)))
    return RunConfig.from_options({"train": str(path)})


def started(folder, config):
    """By a release whose reader misses the first pair."""
    with mock.patch("nmt_tf.corpus.audit.read_entries", lambda *given: list(read_entries(*given))[1:]):
        corpus = load_corpus(config.data)
    (run := RunFolder(folder)).save_config(config, "slots", corpus.fingerprint, files_checksum=corpus.files_checksum)
    return run


def resume(run, data):
    corpus = load_corpus(data)
    run.check_corpus(corpus.fingerprint, corpus.files_checksum)


def without_checksum(run):
    stored = json.loads(run.config_file.read_text())
    del stored["files_sha256"]
    run.config_file.write_text(json.dumps(stored))
    return run


def test_the_same_files_are_accepted_with_a_warning_even_if_they_moved(tmp_path, config, caplog):
    run, moved = started(tmp_path, config), (tmp_path / "pairs.tsv").rename(tmp_path / "moved.tsv")
    resume(run, dataclasses.replace(config.data, train=str(moved)))
    assert "reads its files differently. " in caplog.text


def test_other_columns_or_changed_files_are_refused(tmp_path, config):
    run = started(tmp_path, config)
    with pytest.raises(UserError, match="text differs"):
        resume(run, dataclasses.replace(config.data, columns="2,1"))
    write_lines(tmp_path / "pairs.tsv", map("\t".join, phrases("valid", 41)))
    with pytest.raises(UserError, match="text differs"):
        resume(run, config.data)


def test_a_run_without_a_checksum_of_its_files_is_accepted_with_a_warning(tmp_path, config, caplog):
    resume(without_checksum(started(tmp_path, config)), config.data)
    assert "or they have changed" in caplog.text


def test_such_a_run_still_refuses_other_lines_as_no_release_reads_those_differently(tmp_path, config):
    run, pairs = without_checksum(started(tmp_path, config)), phrases("valid", 40)
    sides = {
        f"train_{side}": str(write_lines(tmp_path / side, vars(pairs)[f"{side}s"])) for side in ("source", "target")
    }
    with pytest.raises(UserError, match="text differs"):
        resume(run, dataclasses.replace(config.data, train="", **sides))
