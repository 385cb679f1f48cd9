import keras
import numpy as np
import pytest

from nmt_tf.layers.dropout import Dropout


@pytest.mark.parametrize("width", [64, 7])
def test_drops_its_share_in_every_column_and_keeps_the_mean(width):
    keras.utils.set_random_seed(0)
    layer, ones = Dropout(0.25), np.ones((20_000, width), np.float32)
    dropped = layer(ones, training=True).numpy()
    np.testing.assert_allclose((dropped == 0).mean(0), 0.25, atol=0.015)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    np.testing.assert_array_equal(layer(ones), ones)
