import keras
import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.config.training import TrainingConfig
from nmt_tf.pretrained.adapting import FIRST_CHARACTER
from nmt_tf.training.muon import orthogonalised
from nmt_tf.training.optimizer import ADAM_EPSILON, Optimizer
from nmt_tf.training.progress import Progress, Validation
from nmt_tf.training.schedule import learning_rate


@pytest.mark.parametrize("name", ["adam", "sgd"])
def test_updates_equal_those_of_keras_with_clipping_and_decay(name):
    rng = np.random.default_rng(0)
    start = {"kernel": rng.normal(size=(3, 4)), "bias": rng.normal(size=4)}
    ours, theirs = ([keras.Variable(value, dtype="float32", name=key) for key, value in start.items()] for _ in "12")
    shared = {"learning_rate": 0.01, "weight_decay": 0.05, "global_clipnorm": 1.0}
    if name == "adam":
        reference = keras.optimizers.AdamW(beta_2=0.98, epsilon=ADAM_EPSILON, **shared)
    else:
        reference = keras.optimizers.SGD(momentum=0.9, **shared)
    reference.exclude_from_weight_decay([theirs[1]])
    optimizer = Optimizer(ours, TrainingConfig(optimizer=name))
    for size in (0.01, 5, 0.1, 2):
        flat = rng.normal(0, size, 16).astype("float32")
        assert optimizer.apply([[tf.constant(flat * 8)]], 0.01, loss_scale=8) == pytest.approx(np.linalg.norm(flat))
        reference.apply([tf.constant(flat[:12].reshape(3, 4)), tf.constant(flat[12:])], theirs)
    for variable, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(variable.numpy(), expected.numpy(), atol=1e-6)


def test_a_relative_rate_moves_each_weight_by_a_share_of_its_size_and_frozen_rows_stay():
    table, kernel = keras.Variable([[3.0, -3.0], [7.0, 9.0]]), keras.Variable([[0.02, -0.02]])
    optimizer = Optimizer([table, kernel], TrainingConfig(relative_rate=True, weight_decay=0), {id(table): 1})
    optimizer.apply([[tf.constant([0.1, 0.2, -0.3, 0.4])]], 0.1)  # Adam's first step is the rate times the sign
    np.testing.assert_allclose(table.numpy(), [[2.7, -3.3], [7, 9]], rtol=1e-5)
    np.testing.assert_allclose(kernel.numpy(), [[0.022, -0.022]], rtol=1e-5)


def test_the_characters_that_fine_tuning_adds_learn_faster_than_the_slots():
    table = keras.Variable(np.ones((FIRST_CHARACTER + 3, 2), np.float32))
    config = TrainingConfig(relative_rate=True, learning_rate=0.001, weight_decay=0)
    optimizer = Optimizer([table], config, {id(table): FIRST_CHARACTER + 2})
    optimizer.apply([[tf.ones(2 * FIRST_CHARACTER + 4)]], 0.001)
    np.testing.assert_allclose(1 - table.numpy()[:, 0], [*[0.001] * FIRST_CHARACTER, 0.02, 0.02, 0], rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "step", "seconds", "factor"),
    [
        ({}, 25, 0, 0.25),
        ({}, 400, 0, 0.5),
        ({"schedule": "constant"}, 400, 0, 1),
        ({"max_steps": 1099}, 100, 0, 1),
        ({"max_steps": 1099}, 600, 0, 0.5),
        ({"max_steps": 20}, 10, 0, 1),
        ({"max_minutes": 10}, 600, 450, 0.25),
        ({"max_steps": 1099, "max_minutes": 10}, 600, 400, 0.5),
        ({"max_steps": 1099, "max_minutes": 10}, 600, 582, 0.1),
    ],
)
def test_the_rate_warms_up_and_falls(options, step, seconds, factor):
    config = TrainingConfig(learning_rate=2.0, warmup_steps=100, **options)
    assert learning_rate(config, step, seconds) == pytest.approx(2 * factor)


def test_a_grus_biases_do_not_decay():
    (layer := keras.layers.GRU(2, bias_initializer="ones")).build((1, 1, 2))
    before = layer.get_weights()
    Optimizer(layer.weights, TrainingConfig(weight_decay=0.5)).apply([[tf.zeros(layer.count_params())]], 1.0)
    for old, new, factor in zip(before, layer.get_weights(), (0.5, 0.5, 1), strict=True):
        np.testing.assert_allclose(new, factor * old)


def test_select_by_decides_the_best_validation_and_patience():
    scores = [(3, 30), (1, 50), (2, 40)]
    progress = Progress(validations=[Validation(n, 0, {"bleu": b, "chrf": c}) for n, (b, c) in enumerate(scores)])
    assert (progress.best("bleu").step, progress.best("chrf").step) == (0, 1)
    assert progress.limit_reached(TrainingConfig(patience=2))
    assert not progress.limit_reached(TrainingConfig(patience=2, select_by="chrf"))


def test_the_loss_scale_doubles_after_a_calm_stretch():
    progress = Progress(loss_scale=8)
    for overflowed in [False] * 1999 + [True] + [False] * 1999:
        progress.adjust_loss_scale(overflowed)
    assert progress.loss_scale == 4
    progress.adjust_loss_scale(False)
    assert progress.loss_scale == 8


def test_patience_counts_from_the_last_gain():
    progress = Progress(validations=[Validation(0, 0, {"bleu": bleu, "chrf": 0}) for bleu in (1, 0, 3, 2, 3)])
    assert progress.limit_reached(TrainingConfig(patience=2)) == "--patience=2"
    assert progress.limit_reached(TrainingConfig(patience=3)) is None


@pytest.mark.parametrize("shape", [(12, 40), (40, 12), (3, 2, 5, 12)])
def test_muon_keeps_a_matrixs_singular_vectors_and_evens_out_its_singular_values(shape):
    rng = np.random.default_rng(0)
    left, _, right = np.linalg.svd(rng.normal(size=shape).reshape(-1, shape[-1]), full_matrices=False)
    gradient = tf.constant((left * np.geomspace(1, 0.03, 12) @ right).reshape(shape), tf.float32)
    tiny, nothing, found = (each.numpy() for each in orthogonalised([gradient * 1e-6, gradient * 0, gradient]))
    middle = left.T @ found.reshape(-1, shape[-1]) @ right.T
    np.testing.assert_allclose(middle, np.diag(np.diag(middle)), atol=1e-2)
    assert np.diag(middle).max() < 15 * np.diag(middle).min() and np.mean(found**2) == pytest.approx(1)
    np.testing.assert_allclose(tiny, found, atol=1e-2)
    assert not nothing.any()


def test_muon_leaves_embeddings_and_biases_to_adam():
    rng, shapes = np.random.default_rng(0), {"kernel": (3, 4), "embeddings": (5, 2), "bias": (4,)}
    kernel, table, bias = variables = [
        keras.Variable(np.zeros(shape, "f"), name=name) for name, shape in shapes.items()
    ]
    flat = rng.normal(0, 0.1, 26).astype("float32")
    Optimizer(variables, TrainingConfig(optimizer="muon")).apply([[tf.constant(flat)]], 0.01)
    np.testing.assert_allclose(kernel, -0.004 * orthogonalised([tf.constant(flat[:12].reshape(3, 4))])[0], atol=1e-5)
    np.testing.assert_allclose(np.append(table.numpy() / 4, bias), -0.01 * np.sign(flat[12:]), rtol=1e-3)


def test_muon_steps_along_nesterovs_momentum():
    gradients = np.random.default_rng(0).normal(0, 0.1, (3, 3, 4)).astype("float32")
    kernel, expected = keras.Variable(np.zeros((3, 4), "f"), name="kernel"), np.zeros((3, 4))
    optimizer = Optimizer([kernel], TrainingConfig(optimizer="muon", momentum=0.8, weight_decay=0))
    for step, gradient in enumerate(gradients):
        optimizer.apply([[tf.constant(gradient.ravel())]], 0.01)
        ahead = gradient + sum(0.8 ** (1 + step - then) * gradients[then] for then in range(step + 1))
        expected -= 0.004 * orthogonalised([tf.constant(ahead, tf.float32)])[0].numpy()
    np.testing.assert_allclose(kernel, expected, atol=1e-5)
