"""An option that was stored, and that this release no longer has, is left out. From a user, it is still refused."""

import json
import zipfile

import numpy as np
import pytest

import nmt_tf
from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.distillation.lessons import Lessons
from nmt_tf.models import load_model
from nmt_tf.runs.folder import RunFolder
from tests.support import call_command, last_checkpoint, phrases, unpacked_run, write_lines

RETIRED = {"retired_option": "a,b"}


def store_options(file, key, options):
    content = json.loads(file.read_text(encoding="utf-8"))
    file.write_text(json.dumps(content | {key: content[key] | options}), encoding="utf-8")


def store_in_model_file(path, options):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    content = json.loads(members["config.json"])
    content["config"]["config"] |= options
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in (members | {"config.json": json.dumps(content)}).items():
            archive.writestr(name, member)


@pytest.mark.parametrize("options", [RETIRED, {"bidirectional": True}], ids=["of no model", "only of another model"])
def test_a_run_opens_with_the_same_configuration(options, tmp_path):
    run = RunFolder(unpacked_run("format_1", tmp_path))
    before = run.config()
    store_options(run.config_file, "options", options)
    assert run.config() == before


def test_a_model_file_opens_with_the_same_weights(tmp_path):
    path = RunFolder(unpacked_run("format_1", tmp_path)).model_file("best")
    before = load_model(path)
    store_in_model_file(path, RETIRED)
    after = load_model(path)
    assert after.config == before.config and all(map(np.array_equal, after.get_weights(), before.get_weights()))


@pytest.mark.slow
def test_a_run_trains_on(tmp_path, no_export):
    run = RunFolder(unpacked_run("format_1", tmp_path))
    store_options(run.config_file, "options", RETIRED)
    store_in_model_file(run.model_file("best"), RETIRED)
    step = last_checkpoint(run.path)[1]["step"] + 1
    assert call_command("train", f"--run_dir={run.path}", f"--max_steps={step}") == 0
    assert last_checkpoint(run.path)[1]["step"] == step


def test_a_students_stored_flags_open(tmp_path):
    run = RunFolder(tmp_path)
    Lessons(run, {"teacher": "/a,/b", "splices": 2} | RETIRED).save()
    assert Lessons.of(run).flags == {"teacher": ("/a", "/b"), "splices": 2}


def test_a_prepared_corpus_opens(tmp_path):
    pairs = write_lines(tmp_path / "pairs.tsv", map("\t".join, phrases("train", 100)))
    expected = nmt_tf.audit(train=pairs, output_dir=tmp_path / "out").data["train"]
    manifest = tmp_path / "out" / "corpus.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text(encoding="utf-8")) | RETIRED), encoding="utf-8")
    assert list(load_corpus(DataConfig(prepared=str(tmp_path / "out"))).train) == expected


def test_a_user_who_gives_it_is_refused(tmp_path, capsys):
    run = RunFolder(unpacked_run("format_1", tmp_path))
    store_options(run.config_file, "options", RETIRED)
    assert call_command("train", f"--run_dir={run.path}", "--retired_option=a") == 1
    assert "unknown flag --retired_option" in capsys.readouterr().err
    with pytest.raises(nmt_tf.UserError, match="no option retired_option"):
        nmt_tf.Run(run.path).train(**RETIRED)
