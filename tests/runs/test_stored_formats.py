"""What released versions wrote must open for good.

Each archive has a run folder with an export, and `expected.json`: some texts, and what the release made of them.
A multilingual run's file has those under each target language. The text to train on is beside the run, as TMX, unless
it is built in or in the run folder.
"""

import json
import re

import numpy as np
import pytest

import nmt_tf
from nmt_tf.corpus.memory import load_memory
from nmt_tf.models import load_model
from nmt_tf.runs.folder import RunFolder
from nmt_tf.text.policy import load_policy
from nmt_tf.training.checkpoints import Checkpoints
from nmt_tf.training.optimizer import Optimizer
from tests.support import ROOT, call_command, last_checkpoint, small_corpus_flags, unpacked_run

ARCHIVES = [path.name.removesuffix(".tar.xz") for path in sorted(ROOT.glob("tests/stored/format_*.tar.xz"))]
# The release's translations of these fail a check, as "27 livres" does, so the run now tries again. An export cannot.
TRIED_AGAIN = {
    "format_2_fine_tuned_t5": ["Copy %s in {path}."],
    "format_2_imported_t5": ["The file has 2.5 MB."],
    "format_2_stand_ins": [
        "Copy %s in {path}.",
        "You have 37 books.",
        "You have {n, plural, one {# file} other {# files}}.",
    ],
    "format_2_student": ["Give the page to the teacher today."],
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ARCHIVES)
def test_a_stored_run_and_its_export_translate_as_they_did(name, tmp_path):
    run = unpacked_run(name, tmp_path)
    stored = json.loads((run / "expected.json").read_text(encoding="utf-8"))
    of_the_run, retried = nmt_tf.Translator(model=run), TRIED_AGAIN.get(name, [])
    for text in retried:
        (translation,) = of_the_run.translate([text])
        assert translation != stored[text]
        assert sorted(re.findall(r"\d|%s|{path}", translation)) == sorted(re.findall(r"\d|%s|{path}", text))
    unchanged = {text: own for text, own in stored.items() if text not in retried}
    for model, expected in ((of_the_run, unchanged), (nmt_tf.load(run / "export"), stored)):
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


def test_a_format_3_run_has_its_mixed_weights_its_settings_and_its_memorys_contexts(tmp_path):
    run = RunFolder(unpacked_run("format_3_fine_tuned_t5", tmp_path))
    policy, memory = load_policy(run), load_memory(run.memory_file)
    assert run.trained_model_file().name == "mixed.keras"
    assert policy.reads_numbers and policy.reads_terms and not policy.writes_bytes
    assert list(zip(memory.contexts, memory.targets, strict=True))[:2] == [("noun", "Liste"), ("verb", "Lister")]


def test_a_format_3_run_knows_whether_its_dropout_was_chosen_for_it(tmp_path):
    names = "format_3", "format_3_litert_shortlist"
    assert [RunFolder(unpacked_run(name, tmp_path / name)).is_dropout_chosen() for name in names] == [False, True]
