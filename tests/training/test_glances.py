import keras
import numpy as np
import pytest

from nmt_tf.config.training import TrainingConfig
from nmt_tf.training.glances import GlanceSchedule, Losses
from nmt_tf.training.progress import Progress
from nmt_tf.vocabulary.tokenizer import after_start
from tests.toy_models import BATCH, toy_model


@pytest.mark.parametrize("name", ["transformer", "ffnn_lm"])
def test_loss_and_perplexity_are_keras_cross_entropy_over_the_real_tokens(name):
    model = toy_model(model=name, dropout=0.3)
    logits = model(model.inputs_from(keras.ops.array(BATCH.source), after_start(BATCH.target, model.ids)))
    labels, is_real = keras.ops.one_hot(BATCH.target, model.ids.size), np.asarray(BATCH.target) != model.ids.pad
    plain, smoothed = (
        keras.losses.categorical_crossentropy(labels, logits, True, smoothing).numpy()[is_real].mean()
        for smoothing in (0.0, 0.2)
    )
    assert Losses(model, 0.2).of([BATCH] * 2) == pytest.approx({"loss": smoothed, "perplexity": np.exp(plain)}, 1e-4)


@pytest.mark.parametrize(
    ("limits", "first", "expected"),
    [
        ({"max_steps": 100}, 0, range(10, 101, 10)),
        ({"max_steps": 100}, 75, [80, 90, 100]),
        ({"max_steps": 1000, "max_minutes": 1}, 0, range(10, 101, 10)),
        ({"max_steps": 12}, 0, [4, 8, 12]),
        ({}, 0, []),
    ],
)
def test_a_glance_is_due_at_each_tenth_of_the_nearer_limit(limits, first, expected):
    config, progress, steps = TrainingConfig(**limits), Progress(step=first), []
    schedule = GlanceSchedule(config, progress)
    while progress.step < 100 and not progress.limit_reached(config):
        progress.step += 1
        progress.seconds = progress.step * 0.6001
        if schedule.is_due():
            schedule.note_glance()
            steps.append(progress.step)
    assert steps == list(expected)


@pytest.mark.parametrize(
    ("limits", "pairs"),
    [({"max_steps": 320}, 64), ({"max_steps": 319}, 32), ({"max_minutes": 5}, 16), ({"max_minutes": 30}, 64), ({}, 64)],
)
def test_a_run_of_few_steps_glances_at_fewer_pairs_and_keeps_to_them(limits, pairs):
    progress = Progress(step=6, seconds=30)
    schedule = GlanceSchedule(TrainingConfig(**limits), progress)
    assert schedule.pairs == pairs
    progress.step = 300
    assert schedule.pairs == pairs
