"""What released versions wrote must open for good.

Each archive has a run folder with an export, and `expected.json`: some texts, and what the release made of them.
A multilingual run's file has those under each target language. The text to train on is beside the run, as TMX, unless
it is built in or in the run folder.
"""

import json

import numpy as np
import pytest

import nmt_tf
from nmt_tf.models import load_model
from nmt_tf.runs.folder import RunFolder
from nmt_tf.training.checkpoints import Checkpoints
from nmt_tf.training.optimizer import Optimizer
from tests.support import ROOT, call_command, last_checkpoint, small_corpus_flags, unpacked_run

ARCHIVES = [path.name.removesuffix(".tar.xz") for path in sorted(ROOT.glob("tests/stored/format_*.tar.xz"))]


@pytest.mark.slow
@pytest.mark.parametrize("name", ARCHIVES)
def test_a_stored_run_and_its_export_translate_as_they_did(name, tmp_path):
    run = unpacked_run(name, tmp_path)
    expected = json.loads((run / "expected.json").read_text(encoding="utf-8"))
    for model in (nmt_tf.Translator(model=run), nmt_tf.load(run / "export")):
        if "multilingual" in name:
            for language, pairs in expected.items():
                assert model.into(language).translate(pairs) == list(pairs.values())
        else:
            written = model.sample(expected, seed=1) if "language_model" in name else model.translate(expected)
            assert written == list(expected.values())


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in ARCHIVES if "imported" not in name])
def test_a_stored_run_trains_on(name, tmp_path, no_export):
    run = unpacked_run(name, tmp_path)
    before, moved_text = last_checkpoint(run)[1], [f"--train={path}" for path in tmp_path.glob("*.tmx")]
    recorded = nmt_tf.Run(run).validations
    assert call_command("train", f"--run_dir={run}", *moved_text, f"--max_steps={before['step'] + 2}") == 0
    *earlier, new = last_checkpoint(run)[1]["validations"]
    assert earlier == recorded and new["step"] == before["step"] + 2
    metric = "perplexity" if "language_model" in name else "bleu"
    # That release validated a run under stand-ins without its placeholders, which the model copies rightly.
    gain = 7.5 if "stand_ins" in name else 0
    assert new[metric] == pytest.approx(recorded[-1][metric] + gain, abs=3)


@pytest.mark.parametrize("name", [name for name in ARCHIVES if name.startswith("format_1") and "imported" not in name])
def test_a_format_1_checkpoint_gives_each_array_to_the_variable_that_it_was_saved_from(name, tmp_path):
    run = RunFolder(unpacked_run(name, tmp_path))
    model, (arrays, progress) = load_model(run.model_file("best")), last_checkpoint(run.path)
    assert run.scores()["best"]["step"] == progress["step"]  # so the model file has the checkpoint's weights
    expected, optimizer = model.get_weights(), Optimizer(model.trainable_variables, run.config().training)
    model.set_weights(list(map(np.zeros_like, expected)))
    checkpoints = Checkpoints(run.checkpoint_dir, model, optimizer)
    checkpoints.save(checkpoints.restore())
    assert all(map(np.array_equal, model.get_weights(), expected))
    named, _ = last_checkpoint(run.path)
    assert named["optimizer/updates"] == progress["step"] and len(named) == len(arrays)
    for number, weight in enumerate(model.named_weights()):
        for offset, moment in enumerate(("first", "second"), 1):
            np.testing.assert_array_equal(
                named[f"optimizer/{moment}_moment/{weight}"], arrays[f"optimizer_{2 * number + offset}"]
            )


@pytest.mark.slow
def test_a_stored_imported_model_is_fine_tuned(tmp_path, only_the_loop):
    flags = f"--init_from={unpacked_run('format_1_imported', tmp_path)}", *small_corpus_flags(tmp_path), "--max_steps=2"
    assert call_command("train", f"--run_dir={tmp_path / 'new'}", *flags) == 0
    assert last_checkpoint(tmp_path / "new")[1]["step"] == 2


def test_a_newer_format_is_refused(tmp_path):
    config = unpacked_run("format_1", tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format_version": 99}))
    with pytest.raises(nmt_tf.UserError, match="upgrade nmt_tf"):
        nmt_tf.load(config.parent)


def test_a_format_3_run_has_the_file_names_that_it_was_given(tmp_path):
    names = RunFolder(unpacked_run("format_3", tmp_path)).config().memory.memory
    assert [name.rpartition("/")[2] for name in names] == ["signs, old.tsv", "menus.tsv"]
