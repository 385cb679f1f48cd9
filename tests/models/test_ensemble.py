import numpy as np
import tensorflow as tf

from nmt_tf.models.ensemble import Ensemble
from tests.toy_models import VARIANTS, random_sentences, toy_model


def test_an_ensemble_predicts_the_geometric_mean_and_attends_as_its_first_member_that_can():
    members = [toy_model(seed=seed, **VARIANTS[name]) for seed, name in enumerate(("rnn-mean", "convs2s", "t5", "t5"))]
    ids = members[0].ids
    source, target = random_sentences(ids, [7, 2, 4]), random_sentences(ids, [3] * 6, seed=1)
    product = np.prod([tf.nn.softmax(member([np.repeat(source, 2, 0), target])) for member in members], 0) ** 0.25
    ensemble = Ensemble(members)
    encoded = ensemble.encode(tf.constant(source))
    state, (table, bias) = ensemble.initial_state(encoded, 2), ensemble.output_rows(tf.constant([9, 2]))
    for position in range(target.shape[1]):
        tokens = tf.constant(target[:, position].reshape(3, 2))
        step = ensemble.step(tokens, tf.constant(position), state, encoded)
        expected = product[:, position] / product[:, position].sum(1, keepdims=True)
        np.testing.assert_allclose(tf.nn.softmax(step.logits), expected, atol=1e-5)
        np.testing.assert_allclose(step.features @ table.numpy().T + bias, step.logits.numpy()[:, [9, 2]], atol=1e-5)
        own = members[1].step(tokens, tf.constant(position), state[1], encoded[1])
        np.testing.assert_array_equal(step.attention, own.attention)
        state = step.state
    assert ensemble.config.attends and ensemble.count_params() == sum(member.count_params() for member in members)
