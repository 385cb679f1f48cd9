"""What a run leaves behind."""

import json

import numpy as np
import pytest
import sacrebleu
import tensorflow as tf
from tensorboard.plugins.hparams import metadata

import nmt_tf
from nmt_tf.models import load_model
from tests.support import phrases, read_events, read_scalars


@pytest.fixture(scope="module")
def scores(run_dir):
    return json.loads((run_dir / "scores.json").read_text())


def test_the_command_ends_with_samples_bleu_and_next_steps(trained, export, scores):
    _, result = trained
    assert scores["export"]["bleu"] > 50
    for expected in (phrases("test").sources[0], f"BLEU {scores['export']['bleu']:6.2f}", f"--model={export}"):
        assert expected in result.stdout


def test_stderr_has_our_progress_and_nothing_of_tensorflows(trained):
    lines = [line for line in trained[1].stderr.splitlines() if line.strip() and not line.endswith("...")]
    assert [line.split()[0] for line in lines if not line.startswith(("step ", " "))] == [
        *("Audit", "Pairs:", "Chosen", "Batches:", "Model:", "Device:", "Expected", "Average", "Using", "Reached")
    ]
    assert "% padding" in trained[1].stderr and "Loading TensorFlow..." in trained[1].stderr
    assert any(" left" in line for line in lines)


def test_validation_is_sacrebleu_on_raw_text(run_dir, scores):
    valid = phrases("valid")
    translations = nmt_tf.load(run_dir, beam_size=1).translate(valid.sources)
    bleu = sacrebleu.corpus_bleu(translations, [valid.targets]).score
    assert bleu == pytest.approx(scores[scores["selected"]]["bleu"])
    assert bleu == pytest.approx(max(row["bleu"] for row in [scores["averaged"], *scores["validations"]]))


def test_averaged_weights_are_the_mean_of_the_last_validations(run_dir):
    kept = [dict(np.load(run_dir / "checkpoints" / f"weights-{step:010d}.npz")) for step in (300, 400)]
    for name, weight in load_model(run_dir / "averaged.keras").named_weights().items():
        first, second = (arrays[f"model/{name}"] for arrays in kept)
        np.testing.assert_allclose(weight.numpy(), (first + second) / 2, atol=1e-7)


def test_tensorboard_has_the_curves(run_dir, scores):
    loss, rate = read_scalars(run_dir, "train/loss"), read_scalars(run_dir, "train/learning_rate")
    assert loss[400] < loss[10] / 2
    assert (rate[20], rate[40]) == pytest.approx((0.0075, 0.015))
    assert min(read_scalars(run_dir, "train/tokens_per_second").values()) > 0
    for name in ("bleu", "chrf"):
        expected = {row["step"]: row[name] for row in scores["validations"]}
        assert read_scalars(run_dir, f"valid/{name}") == pytest.approx(expected)


def test_tensorboard_has_translations_attention_and_hyperparameters(run_dir):
    events = read_events(run_dir)
    assert phrases("valid").sources[0] in events["valid/translations"][400].tensor.string_val[0].decode()
    image = tf.io.decode_png(events["attention/1"][400].tensor.string_val[2]).numpy()
    assert image.max() == 255 > 10 * int(image.min())
    content = events[metadata.SESSION_START_INFO_TAG][0].metadata.plugin_data.content
    assert metadata.parse_session_start_info_plugin_data(content).hparams["width"].number_value == 48
