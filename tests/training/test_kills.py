"""Real processes, stopped as schedulers and people stop them."""

import signal
import subprocess

import numpy as np

from tests.support import ROOT, SMALL_MODEL, call_command, command_line, last_checkpoint, small_corpus_flags, wait_for


def test_a_run_killed_again_and_again_ends_with_the_weights_of_an_unbroken_one(tmp_path, capsys):
    flags = [*small_corpus_flags(tmp_path), *SMALL_MODEL, "--max_steps=90", "--validate_every=13", "--patience=0"]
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
        process = subprocess.Popen(command_line("train", f"--run_dir={broken}", *flags), cwd=ROOT)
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
    for folder in (broken, unbroken):
        assert call_command("train", f"--run_dir={folder}", *flags) == 0

    (arrays, progress), (expected, expected_progress) = last_checkpoint(broken), last_checkpoint(unbroken)
    assert progress["step"] == 90 and progress["epoch"] > 3
    assert [row[2:] for row in progress["validations"]] == [row[2:] for row in expected_progress["validations"]]
    for name in expected:
        np.testing.assert_array_equal(arrays[name], expected[name])
    assert not list(broken.glob("**/.unfinished-*"))
    descriptions = [(folder / "export/1/assets.extra/nmt_tf.json").read_text() for folder in (broken, unbroken)]
    assert descriptions[0] == descriptions[1]  # with the checksum of the exported weights
