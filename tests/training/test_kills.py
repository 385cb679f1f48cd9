"""Real processes, stopped as schedulers and people stop them."""

import hashlib
import json
import signal
import subprocess

import numpy as np
import pytest

from nmt_tf.models import load_model
from nmt_tf.runs.folder import RunFolder
from tests.support import (
    ROOT,
    SMALL_MODEL,
    call_command,
    exporting_only,
    last_checkpoint,
    quick_command_line,
    small_corpus_flags,
    wait_for,
    without_export,
    without_text_validation,
)

pytestmark = pytest.mark.slow


def test_a_run_killed_again_and_again_ends_with_the_weights_of_an_unbroken_one(tmp_path, capsys):
    flags = [*small_corpus_flags(tmp_path), *SMALL_MODEL, "--max_steps=90", "--validate_every=13", "--patience=0"]
    flags += ["--optimizer=adam"]
    broken, unbroken = tmp_path / "broken", tmp_path / "unbroken"

    def step_saved():
        return max((int(path.stem[5:]) for path in broken.glob("checkpoints/step-*")), default=0)

    moments = [
        (signal.SIGKILL, lambda: (broken / "config.json").exists()),
        (signal.SIGKILL, lambda: step_saved() >= 13 and any(broken.glob("**/.unfinished-*"))),  # while it writes
        (signal.SIGTERM, lambda: step_saved() >= 52),
        (signal.SIGKILL, lambda: any(broken.glob("export/.unfinished-*"))),
    ]
    for stop, has_come in moments:
        process = subprocess.Popen(quick_command_line("train", f"--run_dir={broken}", *flags), cwd=ROOT)
        try:
            wait_for(process, has_come)
            if stop == signal.SIGKILL:
                process.send_signal(signal.SIGSTOP)
                assert call_command("train", f"--run_dir={broken}", *flags) == 1
                assert "in use by another training process" in capsys.readouterr().err
            process.send_signal(stop)
            assert process.wait(60) == (130 if stop == signal.SIGTERM else -stop)
        finally:
            process.kill()
    with exporting_only("serving_default"), without_text_validation():
        assert call_command("train", f"--run_dir={broken}", *flags) == 0
    with without_export(), without_text_validation():
        assert call_command("train", f"--run_dir={unbroken}", *flags) == 0

    (arrays, progress), (expected, expected_progress) = last_checkpoint(broken), last_checkpoint(unbroken)
    assert progress["step"] == 90 and progress["epoch"] > 3
    assert [row | {"seconds": 0} for row in progress["validations"]] == [
        row | {"seconds": 0} for row in expected_progress["validations"]
    ]
    for name in expected:
        np.testing.assert_array_equal(arrays[name], expected[name])
    assert not list(broken.glob("**/.unfinished-*"))
    weights = load_model(RunFolder(unbroken).trained_model_file()).get_weights()
    description = json.loads((broken / "export/1/assets.extra/nmt_tf.json").read_text())
    assert description["weights_sha256"] == hashlib.sha256(b"".join(map(np.ndarray.tobytes, weights))).hexdigest()
