"""What released versions wrote must open for good. Each archive has a run folder, with an export and its output."""

import json
import shutil

import pytest

import nmt_tf
from tests.support import ROOT, call_command, last_checkpoint


@pytest.fixture(params=sorted(ROOT.glob("tests/stored/*.tar.xz")), ids=lambda path: path.name)
def stored(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path, filter="data")
    return tmp_path / "run"


def test_a_stored_run_and_its_export_translate_as_they_did(stored):
    expected = json.loads((stored / "expected.json").read_text(encoding="utf-8"))
    for path in (stored, stored / "export"):
        assert nmt_tf.load(path).translate(expected) == list(expected.values())


def test_a_stored_run_trains_on(stored):
    before = last_checkpoint(stored)[1]
    assert call_command("train", f"--run_dir={stored}", f"--max_steps={before['step'] + 2}") == 0
    old, new = before["validations"][-1], last_checkpoint(stored)[1]["validations"][-1]
    assert new[0] == old[0] + 2 and new[2] == pytest.approx(old[2], abs=3)


def test_a_newer_format_is_refused(stored):
    config = stored / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format_version": 99}))
    with pytest.raises(nmt_tf.UserError, match="upgrade nmt_tf"):
        nmt_tf.load(stored)
