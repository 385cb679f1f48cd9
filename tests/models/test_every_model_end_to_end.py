"""Every architecture and variant, through the real gradient, optimiser, search and export."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.config.search import SearchConfig
from nmt_tf.config.training import TrainingConfig
from nmt_tf.data.batches import Batch
from nmt_tf.data.vocabulary import learn_vocabulary
from nmt_tf.models import build_model
from nmt_tf.search.beam import beam_search
from nmt_tf.search.common import Limits
from nmt_tf.serving.saved_model import save_module
from nmt_tf.serving.signatures import TranslationModule
from nmt_tf.training.gradients import GradientComputer
from nmt_tf.training.optimizer import Optimizer
from tests.support import CHECKER, assert_servable, phrases
from tests.toy_models import VARIANTS, random_sentences, toy_config, toy_ids

IDS = toy_ids(10)
STEPS = 300
every_variant = pytest.mark.parametrize("options", VARIANTS.values(), ids=VARIANTS)


def reversal_task():
    """Training and test batches, with no sentence in both."""
    rng = np.random.default_rng(0)
    source = rng.permutation(np.unique(random_sentences(IDS, rng.integers(2, 5, 4000)), axis=0))
    target = source.copy()
    for row in target:
        row[row < IDS.end] = row[row < IDS.end][::-1]
    return Batch(source[100:], target[100:]), Batch(source[:100], target[:100])


@every_variant
def test_it_learns_to_reverse_unseen_sentences(options):
    keras.utils.set_random_seed(0)
    model = build_model(toy_config(scale=2, dropout=0.01, **options), IDS)
    config = TrainingConfig(shards=1, batch_tokens=256)
    gradient, optimizer = GradientComputer(model, config), Optimizer(model.trainable_variables, config)
    (train, test), rng = reversal_task(), np.random.default_rng(0)
    for step in range(STEPS):
        rows = rng.integers(0, len(train.source), 48)
        rate = 0.02 * min((step + 1) / 30, 1 - step / STEPS)
        optimizer.apply(gradient([Batch(train.source[rows], train.target[rows])], step).flat, rate)
    found = beam_search(model, tf.constant(test.source), Limits(tf.fill([100], 6)), 2, 1.0).tokens_of().to_list()
    assert sum(row == list(wanted[wanted < IDS.end]) for row, wanted in zip(found, test.target, strict=True)) >= 90


@pytest.mark.skipif(not CHECKER.is_file(), reason="needs ../shared/tools/check_servable.py")
@every_variant
def test_its_export_meets_tf_servings_contract(options, tmp_path):
    """One signature has all that the model adds to a graph. tests/serving checks the others, on one model."""
    vocabulary = learn_vocabulary(phrases("train", 200), 400)
    keras.utils.set_random_seed(0)
    model = build_model(toy_config(**options), vocabulary.ids)
    module = TranslationModule(model, vocabulary, SearchConfig(max_output_length=8))
    default = module.signature_functions()["serving_default"]
    module.signature_functions = lambda: {"serving_default": default}
    save_module(module, tmp_path)
    assert_servable(tmp_path)
