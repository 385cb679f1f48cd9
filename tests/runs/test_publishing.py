import errno
import json
import re
import shutil
from unittest import mock

import pytest
import tensorflow as tf

import nmt_tf
from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.memory import load_memory
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.export.saved_model import export_after_training, export_run
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.models import load_model
from nmt_tf.runs.exports import MEMORY_FILE
from nmt_tf.runs.folder import RunFolder
from tests.support import call_command, phrases, small_corpus_flags, unpacked_run

TERMS = {"sac": "pouch"}


def test_training_keeps_the_last_versions_glossary_and_warns_of_what_it_loses(run_dir, export, tmp_path, caplog):
    first, second = (shutil.copytree(export, tmp_path / name) for name in "12")
    description = json.loads((file := second / "assets.extra" / "nmt_tf.json").read_text())
    built_in = {"glossary_terms": 1, "memory_pairs": 1, "xla": True, "members": 2}
    file.write_text(json.dumps(description | {"by_training": False} | built_in))
    file.with_name("glossary.json").write_text(json.dumps(TERMS))
    run = RunFolder(run_dir)
    with mock.patch("nmt_tf.export.saved_model._export") as write:
        assert export_after_training(run, tmp_path, run.config().search, None) == first
        assert not write.called
        export_after_training(run, tmp_path, SearchConfig(beam_size=2), None)
    assert write.call_args.args[5].terms == TERMS
    assert re.findall(r"Export again with --(\w+)", caplog.text) == ["memory", "xla", "ensemble"]


def test_training_keeps_the_last_versions_memory_until_the_run_gets_another(tmp_path):
    run, folder = RunFolder(unpacked_run("format_2", tmp_path)), tmp_path / "versions"
    own, newer, other = (Pairs(["sac"], [target]) for target in ("bag", "pouch", "sack"))
    search, model = run.config().search, load_model(run.trained_model_file())

    def trained(memory, beam_size):
        export = export_after_training(run, folder, SearchConfig(beam_size=beam_size), memory)
        return load_memory(export / MEMORY_FILE)

    with mock.patch.multiple(
        "nmt_tf.export.saved_model",
        load_model=lambda _: model,
        load_models=lambda _: model,
        module_of=mock.DEFAULT,
        save_module=lambda _, version, languages: write_empty_export(version),
    ):
        assert trained(own, 2) == own
        export_run(run, [run.trained_model_file()], folder, search, BuiltIn(memory=newer))
        assert [trained(own, 3), trained(own, 4), trained(other, 4), trained(own, 4)] == [newer, newer, other, own]
        assert trained(None, 4) is None


def write_empty_export(version):
    (version / "assets.extra").mkdir(parents=True)
    (version / "saved_model.pb").touch()


def test_an_export_opens_under_any_name_and_a_damaged_one_gives_its_cause(export, tmp_path):
    moved = shutil.copytree(export, tmp_path / "[old] models*")
    assert all(nmt_tf.load(moved).translate(phrases("test", 1).sources))
    (moved / "saved_model.pb").write_bytes(b"not a graph")
    with pytest.raises(nmt_tf.UserError, match=r"cannot be loaded \(.*pars"):
        nmt_tf.load(moved)


@pytest.mark.slow
@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        tf.errors.ResourceExhaustedError(None, None, "events.out; No space left on device"),
    ],
)
def test_a_full_disk_is_not_called_a_lack_of_memory(error, tmp_path, capsys):
    flags = f"--run_dir={tmp_path / 'run'}", *small_corpus_flags(tmp_path), "--encoder_layers=1", "--decoder_layers=1"
    with mock.patch("nmt_tf.training.checkpoints.Checkpoints.save", side_effect=error):
        assert call_command("train", *flags) == 1
    assert f"the disk that holds {tmp_path / 'run'} is full" in capsys.readouterr().err.splitlines()[-1]
