import itertools

import pytest

from nmt_tf.config.architecture import MODEL_CONFIGS
from nmt_tf.config.defaults import CorpusSize, Device, choose_defaults
from nmt_tf.config.run import RunConfig

SIZES = [CorpusSize(pairs, 130 * pairs, 100) for pairs in (3, 2000, 30_000, 300_000, 3_000_000)]
DEVICES = [Device(False, 2), Device(False, 32), Device(True, 8)]


@pytest.mark.parametrize(("model", "device"), list(itertools.product(MODEL_CONFIGS, DEVICES)))
def test_more_data_never_gets_a_smaller_model_or_more_dropout(model, device):
    configs = [
        RunConfig.from_options({"model": model} | choose_defaults({"model": model}, size, device)) for size in SIZES
    ]
    for less, more in itertools.pairwise(configs):
        presets = list(MODEL_CONFIGS[model].PRESETS)
        assert presets.index(less.architecture.preset) <= presets.index(more.architecture.preset)
        assert less.data.vocab_size <= more.data.vocab_size and less.model.dropout >= more.model.dropout
        assert less.training.batch_tokens <= more.training.batch_tokens
    assert configs[0].data.vocab_size < configs[-1].data.vocab_size
    assert all(5 * config.training.warmup_steps <= config.training.max_steps for config in configs)


def test_what_is_given_is_not_chosen():
    assert choose_defaults({"preset": "base", "vocab_size": 500, "max_minutes": 5}, SIZES[2], DEVICES[0]) == {}
    assert "dropout" not in choose_defaults({"dropout": 0.0}, SIZES[2], DEVICES[0])


def test_a_script_with_many_characters_gets_room_for_them():
    assert choose_defaults({}, CorpusSize(2000, 100_000, 3000), DEVICES[0])["vocab_size"] == 4000
