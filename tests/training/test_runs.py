"""Whole runs of the train command."""

import json
import math
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import nmt_tf
from nmt_tf.config.architecture import MODEL_CONFIGS
from nmt_tf.models import load_model
from nmt_tf.training.trainer import Trainer
from tests.support import (
    PLAIN_TEXT,
    ROOT,
    SMALL_MODEL,
    call_command,
    last_checkpoint,
    quick_command_line,
    read_scalars,
    small_corpus_flags,
    snapshot,
    without_text_validation,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def train(folder, tmp_path):
    data = small_corpus_flags(tmp_path)
    return lambda *flags: call_command("train", f"--run_dir={folder}", *data, *SMALL_MODEL, PLAIN_TEXT, *flags)


@pytest.mark.parametrize("name", sorted(MODEL_CONFIGS.keys() - {"transformer", "rnn", "ffnn_lm", "rnn_lm"}))
def test_each_architecture_learns_through_the_command(name, folder, tmp_path, only_the_loop):
    """The `trained` fixture and the tutorial take the other four through it."""
    shape = MODEL_CONFIGS[name].among({"width": 16, "embedding_width": 16, "growth": 8, "layers": 1})
    shape |= MODEL_CONFIGS[name].among({"encoder_layers": 1, "decoder_layers": 1})
    flags = [f"--{flag}={value}" for flag, value in shape.items()] + small_corpus_flags(tmp_path)
    flags += ["--max_steps=30", "--warmup_steps=5", "--learning_rate=0.02", "--shards=1", "--max_output_length=40"]
    assert call_command("train", f"--run_dir={folder}", f"--model={name}", *flags) == 0
    loss = read_scalars(folder, "train/loss")
    assert loss[30] < 0.9 * loss[10] and type(load_model(folder / "best.keras").config) is MODEL_CONFIGS[name]


def test_bfloat16_trains_and_exports(folder, tmp_path, monkeypatch):
    if "bf16" not in Path("/proc/cpuinfo").read_text():  # oneDNN's fallback would take minutes
        monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "0")
    flags = "--precision=mixed_bfloat16", "--max_steps=60", "--learning_rate=0.01", PLAIN_TEXT
    command = quick_command_line("train", f"--run_dir={folder}", *small_corpus_flags(tmp_path), *SMALL_MODEL, *flags)
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, timeout=600)
    assert result.returncode == 0 and "mixed_bfloat16" in result.stderr, result.stderr
    loss = read_scalars(folder, "train/loss")
    assert loss[60] < 0.7 * loss[10]
    assert json.loads((folder / "scores.json").read_text())["export"]["chrf"] > 5
    assert nmt_tf.load(folder / "export").translate(["Où est le sac ?"], batch_size=1)[0]


def test_an_overflow_skips_the_step_and_the_lower_scale_survives_a_resume(train, folder, only_the_loop):
    flags = ["--precision=mixed_float16", f"--initial_loss_scale={2.0**40}"]
    assert train(*flags, "--max_steps=2") == 0
    before, progress = last_checkpoint(folder)
    assert (progress["loss_scale"], progress["skipped_steps"]) == (2**38, 2)
    assert train(*flags, "--max_steps=3") == 0
    after, _ = last_checkpoint(folder)
    assert all(np.array_equal(before[name], after[name]) for name in before)
    assert read_scalars(folder, "train/loss_scale") == {2: 2**38, 3: 2**37}
    assert train(*flags, "--max_steps=90", "--learning_rate=0.01") == 0
    after, progress = last_checkpoint(folder)
    assert after["optimizer/updates"] == 90 - progress["skipped_steps"] > 0
    loss = read_scalars(folder, "train/loss")
    assert loss[90] < 0.7 * loss[10]


def test_a_nan_loss_stops_the_run_and_leaves_the_checkpoint(train, folder, only_the_loop, capsys):
    assert train("--max_steps=5") == 0
    good = snapshot(folder / "checkpoints"), (folder / "best.keras").read_bytes()
    for validate_every in (1, 100):
        assert train("--max_steps=50", "--learning_rate=1e30", f"--validate_every={validate_every}") == 1
        assert "NaN" in capsys.readouterr().err.splitlines()[-1]
        assert (snapshot(folder / "checkpoints"), (folder / "best.keras").read_bytes()) == good
    assert train("--max_steps=7", "--learning_rate=0.003") == 0
    assert math.isfinite(read_scalars(folder, "train/loss")[7])


def test_minutes_count_across_restarts_and_a_raised_limit_continues(train, folder, only_the_loop, monkeypatch):
    clock, real_step = [0.0], Trainer._step

    def ten_second_step(*arguments):
        clock[0] += 10
        return real_step(*arguments)

    monkeypatch.setattr(Trainer, "_step", ten_second_step)
    monkeypatch.setattr("nmt_tf.training.trainer.time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    for minutes, steps in ((1, 6), (1, 6), (1.5, 9)):
        assert train(f"--max_minutes={minutes}", "--optimizer=sgd", "--accumulate=2") == 0
        assert last_checkpoint(folder)[1]["step"] == steps


def test_only_a_default_dropout_follows_a_raised_limit(folder, tmp_path, only_the_loop):
    flags = [*small_corpus_flags(tmp_path), *(flag for flag in SMALL_MODEL if "dropout" not in flag), PLAIN_TEXT]

    def dropout_after(*more):
        assert call_command("train", f"--run_dir={folder}", *more) == 0
        return nmt_tf.Run(folder).options["dropout"]

    assert dropout_after(*flags, "--max_steps=2") == 0
    assert dropout_after("--max_steps=20") == 0.1  # several epochs
    assert dropout_after("--dropout=0.25") == dropout_after("--max_steps=2") == 0.25


def test_a_run_that_stops_improving_stops_early_and_may_skip_its_export(train, folder, capsys):
    with without_text_validation():
        assert train("--learning_rate=1e-20", "--validate_every=4", "--patience=2", "--noexport") == 0
    out, err = capsys.readouterr()
    assert "Reached --patience=2 at step 12" in err and "Expected duration: at least" in err
    assert f"BLEU {nmt_tf.Run(folder).validations[-1]['bleu']:.2f}" in out and f"export --run_dir={folder}" in out
    assert (folder / "best.keras").is_file() and not (folder / "export").exists()


def test_training_on_to_a_worse_model_keeps_the_better_ones(run_dir, folder, no_export):
    shutil.copytree(run_dir, folder)
    assert (
        call_command("train", f"--run_dir={folder}", "--max_steps=405", "--learning_rate=1", "--schedule=constant") == 0
    )
    before, after = (json.loads((path / "scores.json").read_text()) for path in (run_dir, folder))
    assert after["validations"][-1]["bleu"] < 10
    assert all(before[key] == after[key] for key in ("selected", "best", "averaged"))
    assert all(
        (folder / name).read_bytes() == (run_dir / name).read_bytes() for name in ("best.keras", "averaged.keras")
    )


def test_a_run_without_its_checkpoints_is_not_trained_over(run_dir, folder, capsys):
    shutil.copytree(run_dir, folder, ignore=shutil.ignore_patterns("checkpoints"))
    before = snapshot(folder)
    assert call_command("train", f"--run_dir={folder}") == 1
    assert "no checkpoint" in capsys.readouterr().err
    assert snapshot(folder) == before


def test_a_finished_run_can_be_moved_and_run_again_without_change(run_dir, folder):
    shutil.copytree(run_dir, folder)
    assert call_command("train", f"--run_dir={folder}") == 0
    for part in ("checkpoints", "export"):
        assert snapshot(folder / part) == snapshot(run_dir / part)
