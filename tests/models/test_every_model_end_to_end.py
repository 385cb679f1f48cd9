"""Every architecture and variant, through the real gradient, optimiser, search and export."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from nmt_tf.config.training import TrainingConfig
from nmt_tf.data.batches import Batch
from nmt_tf.export.saved_model import save_module
from nmt_tf.search.beam import beam_search
from nmt_tf.search.common import Limits
from nmt_tf.search.links import link
from nmt_tf.training.gradients import GradientComputer
from nmt_tf.training.optimizer import Optimizer
from nmt_tf.vocabulary.tokenizer import with_end
from tests.servable import assert_servable
from tests.toy_models import VARIANTS, new_model, random_sentences, toy_ids

pytestmark = pytest.mark.slow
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
    model = new_model(IDS, scale=2, dropout=0.01, **options)
    config = TrainingConfig(shards=1, batch_tokens=256)
    gradient, optimizer = GradientComputer(model, config), Optimizer(model.trainable_variables, config)
    (train, test), rng = reversal_task(), np.random.default_rng(0)
    for step in range(STEPS):
        rows = rng.integers(0, len(train.source), 48)
        rate = 0.02 * min((step + 1) / 30, 1 - step / STEPS)
        optimizer.apply(gradient([Batch(train.source[rows], train.target[rows])], step).copies, rate)
    found = beam_search(model, tf.constant(test.source), Limits(tf.fill([100], 6)), 2, 1.0).tokens_of().to_list()
    assert sum(row == list(wanted[wanted < IDS.end]) for row, wanted in zip(found, test.target, strict=True)) >= 90


@every_variant
def test_its_export_meets_tf_servings_contract(options, tmp_path):
    """The search and the pass for links are all that a model adds to a graph. tests/export checks the rest."""
    keras.utils.set_random_seed(0)
    model, module = new_model(IDS, **options), tf.Module()
    module.model_variables = [variable.value for variable in model.weights]

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "text")], autograph=False)
    def translate(text):
        source = tf.strings.unicode_decode(text, "UTF-8") % IDS.end
        target = beam_search(model, with_end(source, IDS), Limits(tf.fill(tf.shape(text), 8)), 4, 1.0).tokens_of()
        log_probs = link(model, source, target, tf.ones_like(text, tf.bool)).log_probs
        return {"tokens": target.to_tensor(shape=[None, 8]), "log_prob": log_probs}

    module.signature_functions = lambda: {"serving_default": translate}
    save_module(module, tmp_path)
    assert_servable(tmp_path)
