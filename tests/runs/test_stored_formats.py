"""What released versions wrote must open for good.

Each archive has a run folder with an export, and `expected.json`: some texts, and what the release made of them.
"""

import json
import shutil

import pytest

import nmt_tf
from tests.support import ROOT, call_command, last_checkpoint, small_corpus_flags

ARCHIVES = {path.name.removesuffix(".tar.xz"): path for path in sorted(ROOT.glob("tests/stored/*.tar.xz"))}


def unpacked(name, folder):
    shutil.unpack_archive(ARCHIVES[name], folder, filter="data")
    return folder / "run"


@pytest.mark.parametrize("name", ARCHIVES)
def test_a_stored_run_and_its_export_translate_as_they_did(name, tmp_path):
    run = unpacked(name, tmp_path)
    expected = json.loads((run / "expected.json").read_text(encoding="utf-8"))
    for model in map(nmt_tf.load, (run, run / "export")):
        written = model.sample(expected, seed=1) if "language_model" in name else model.translate(expected)
        assert written == list(expected.values())


@pytest.mark.parametrize("name", [name for name in ARCHIVES if "imported" not in name])
def test_a_stored_run_trains_on(name, tmp_path, no_export):
    run = unpacked(name, tmp_path)
    before, moved_text = last_checkpoint(run)[1], [f"--train={path}" for path in tmp_path.glob("*.tmx")]
    assert call_command("train", f"--run_dir={run}", *moved_text, f"--max_steps={before['step'] + 2}") == 0
    old, new = before["validations"][-1], last_checkpoint(run)[1]["validations"][-1]
    assert new[0] == old[0] + 2 and new[2] == pytest.approx(old[2], abs=3)


def test_a_stored_imported_model_is_fine_tuned(tmp_path, no_export):
    flags = f"--init_from={unpacked('format_1_imported', tmp_path)}", *small_corpus_flags(tmp_path), "--max_steps=2"
    assert call_command("train", f"--run_dir={tmp_path / 'new'}", *flags) == 0
    assert last_checkpoint(tmp_path / "new")[1]["step"] == 2


def test_a_newer_format_is_refused(tmp_path):
    config = unpacked("format_1", tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format_version": 99}))
    with pytest.raises(nmt_tf.UserError, match="upgrade nmt_tf"):
        nmt_tf.load(config.parent)
