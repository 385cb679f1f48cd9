"""A folder that is no run folder keeps what its owner put there."""

import pytest

import nmt_tf
from nmt_tf.distillation.lessons import Lessons
from nmt_tf.runs.folder import RunFolder
from tests.support import snapshot, unpacked_run

# A run only adds to the first four, and the last is the archives' own.
NEVER_REPLACED = {"export", "ctranslate2", "tensorboard", ".lock", "expected.json"}
# Beside those of the stored runs, which lack what a run can do without.
NAMES = ["audit.txt", "dropped.jsonl", "shards", "shards/mine.txt", "distillation/notes.txt", "memory_pairs.json"]


def test_all_that_a_run_writes_is_refused_as_a_users_file_with_nothing_lost(tmp_path):
    runs = [unpacked_run(archive, tmp_path / archive) for archive in ("format_2_student", "format_3")]
    names = {path.name for run in runs for path in run.iterdir()} - NEVER_REPLACED | {*NAMES, "origin", "shortlist.npz"}
    assert {"config.json", "distillation.json", "vocabulary"} <= names
    for number, name in enumerate(sorted(names)):
        (file := (folder := tmp_path / str(number)) / name).parent.mkdir(parents=True)
        file.write_text('{"format_version": 1, "mine": true}')
        before, run = snapshot(folder), nmt_tf.Run(folder)
        for start in (run.train, run.distill):  # without data, so that neither can begin
            with pytest.raises(nmt_tf.UserError, match=r"yet holds|not written by nmt_tf"):
                start()
        with pytest.raises(nmt_tf.UserError, match="not an empty folder"):
            run.convert(tmp_path)
        with pytest.raises(nmt_tf.UserError, match="not an empty folder"):
            nmt_tf.audit(corpus="phrasebook", output_dir=folder)
        assert snapshot(folder) == before


def test_a_link_to_nowhere_is_a_users_file_too(tmp_path):
    (tmp_path / "scores.json").symlink_to("/unmounted/scores.json")
    with pytest.raises(nmt_tf.UserError, match=r"yet holds scores\.json"), RunFolder(tmp_path).claimed():
        pass


def test_other_files_stay_and_a_run_that_was_killed_before_its_config_goes_on(tmp_path):
    run = RunFolder(tmp_path)
    Lessons(run).save()
    for name in ("notes.txt", ".unfinished-novel.txt", "distillation/train.jsonl", f"shards/pairs-{'0' * 32}/a"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    before = snapshot(tmp_path)
    with run.claimed():
        assert snapshot(tmp_path).items() >= before.items()
