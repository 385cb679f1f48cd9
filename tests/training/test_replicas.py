"""Two logical devices, and two worker processes on this machine, against one device."""

import contextlib
import json
import math
import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from nmt_tf.config.cluster import Worker
from nmt_tf.errors import UserError
from tests.support import (
    PLAIN_TEXT,
    ROOT,
    SMALL_MODEL,
    call_command,
    last_checkpoint,
    quick_command_line,
    small_corpus_flags,
    wait_for,
    without_export,
    without_text_validation,
)

# Adam would blow the rounding of near-zero gradients up to whole steps.
FLAGS = [*SMALL_MODEL, "--dropout=0", "--optimizer=sgd", "--learning_rate=0.05", "--shards=1", "--accumulate=2"]
FLAGS += ["--max_steps=40", "--validate_every=10", "--patience=0", "--batch_tokens=256", PLAIN_TEXT]
OBSERVED = [sys.executable, "-m", "tests.training.replicated"]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    with without_export(), without_text_validation():
        assert call_command("train", f"--run_dir={folder / 'run'}", *small_corpus_flags(folder), *FLAGS) == 0
    return folder / "run"


@pytest.fixture
def flags(tmp_path):
    return [f"--run_dir={tmp_path / 'shared'}", *small_corpus_flags(tmp_path), *FLAGS]


@contextlib.contextmanager
def workers(command):
    with socket.create_server(("localhost", 0)) as first, socket.create_server(("localhost", 0)) as second:
        cluster = {"worker": [f"localhost:{free.getsockname()[1]}" for free in (first, second)]}
    configs = (json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in range(2))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": ROOT}
    processes = [subprocess.Popen(command, env=os.environ | {"TF_CONFIG": config}, **pipes) for config in configs]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def assert_acts_as_one(line):
    seen = json.loads(line)
    assert seen["dropout_difference"] > 1e-3  # equal masks on two copies of a row would give that row's gradient
    assert seen["norm"] > 0.1 and seen["step_lengths"] == pytest.approx([0.01] * len(seen["step_lengths"]), rel=1e-3)
    assert not math.isfinite(seen["overflow_norm"]) and not seen["overflow_changed_weights"]


def assert_same_end(*runs):
    (arrays, progress), (expected, expected_progress) = map(last_checkpoint, runs)
    assert all(progress[key] == expected_progress[key] for key in ("step", "epoch", "batch")) and progress["epoch"] > 2
    assert arrays.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(arrays[name], expected[name], atol=1e-4)


@pytest.mark.slow
def test_two_devices_end_with_the_weights_of_one(flags, tmp_path, alone):
    result = subprocess.run([*OBSERVED, "2", *flags], cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0 and "shared among 2 devices" in result.stderr, result.stderr
    assert_acts_as_one(result.stdout)
    assert json.loads(result.stdout)["xla_difference"] < 2e-5
    assert_same_end(tmp_path / "shared", alone)


@pytest.mark.slow
def test_two_workers_of_which_one_is_killed_resume_and_end_with_the_weights_of_one_device(flags, tmp_path, alone):
    run = tmp_path / "shared"
    with workers([*OBSERVED, "1", *flags]) as (chief, other):
        wait_for(chief, (run / "checkpoints" / "step-0000000010.npz").exists)
        other.kill()
        (seen, messages), (seen_by_other, _) = (process.communicate(timeout=120) for process in (chief, other))
        assert chief.returncode != 0 and "a worker was lost" in messages and "Traceback" not in messages
        for line in (seen, seen_by_other):
            assert_acts_as_one(line)
            assert "worker 1 and the chief differ in --seed" in json.loads(line)["mismatch"]
    assert last_checkpoint(run)[1]["step"] < 40
    with workers(quick_command_line("train", *flags)) as processes:
        outputs = [process.communicate(timeout=300)[0] for process in processes]
        assert [process.returncode for process in processes] == [0, 0]
    assert "Exported to" in outputs[0] and not outputs[1]
    assert len(list((run / "tensorboard" / "train").iterdir())) == 2  # the chief's, of each start
    assert_same_end(run, alone)


@pytest.mark.parametrize(
    ("cluster", "task", "expected"),
    [
        ({"worker": ["a:1", "b:1"], "chief": ["c:1"]}, {"type": "worker", "index": 0}, Worker(1, 3)),
        ({"worker": ["a:1"]}, {"type": "worker", "index": 0}, Worker(0, 1)),
        ({"worker": ["a:1", "b:1"]}, {"type": "worker", "index": 2}, "no worker 2"),
        ({"worker": ["a:1", "a:1"]}, {"type": "worker", "index": 0}, "host:port of its own"),
        ({"worker": ["a:1", "b:99999"]}, {"type": "worker", "index": 0}, "host:port of its own"),
        ({"worker": ["a:1"], "ps": ["b:1"]}, {"type": "worker", "index": 0}, "the role ps"),
        (["a:1", "b:1"], {}, "not understood"),
    ],
)
def test_tf_config_gives_a_place_or_one_clear_line(cluster, task, expected, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", json.dumps({"cluster": cluster, "task": task}))
    if isinstance(expected, Worker):
        assert Worker.from_environment() == expected
    else:
        with pytest.raises(UserError, match=expected):
            Worker.from_environment()
