import itertools

import pytest

from nmt_tf.config.architecture import MODEL_CONFIGS
from nmt_tf.config.defaults import CorpusSize, Device, choose_defaults
from nmt_tf.config.run import RunConfig
from tests.support import ROOT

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


def chosen_for(size=SIZES[2], device=DEVICES[0], **given):
    return RunConfig.from_options(given | choose_defaults(given, size, device))


@pytest.mark.parametrize(("model", "device"), list(itertools.product(MODEL_CONFIGS, DEVICES)))
@pytest.mark.parametrize(("limit", "values"), [("max_minutes", (0.1, 5, 13, 60, 600)), ("max_steps", (5, 900, 10**5))])
def test_a_longer_run_never_gets_less_dropout_or_smaller_batches(model, device, limit, values):
    configs = [chosen_for(device=device, model=model, **{limit: value}) for value in values]
    for short, long in itertools.pairwise(configs):
        assert short.model.dropout <= long.model.dropout and short.training.batch_tokens <= long.training.batch_tokens
    usual = chosen_for(device=device, model=model)
    assert configs[0].model.dropout == 0 and configs[-1].model == usual.model
    assert configs[-1].training.optimizer == usual.training.optimizer == "adam"


def test_a_quarter_of_an_hour_on_captions_gets_the_settings_of_the_recipe_that_was_tuned_for_it():
    lines = (ROOT / "pipelines" / "multi30k_en_de_transformer_15min.flags").read_text().splitlines()
    recipe, options = dict(line[2:].split("=") for line in lines if "=" in line), chosen_for(max_minutes=13).as_flags()
    for name in ("decoder_layers", "dropout", "optimizer", "learning_rate", "weight_decay", "warmup_steps"):
        assert str(options[name]) == recipe[name]


def test_the_same_minutes_are_a_longer_run_on_a_faster_device():
    slow, fast = (chosen_for(device=device, max_minutes=13) for device in DEVICES[:2])
    assert slow.model.dropout < fast.model.dropout and slow.training.optimizer != fast.training.optimizer


def test_a_short_run_keeps_the_optimiser_that_its_rate_was_given_for_and_the_dropout_that_r_drop_needs():
    usual, with_a_rate = chosen_for(max_steps=100), chosen_for(max_steps=100, learning_rate=0.008)
    assert with_a_rate.training.optimizer == "adam" and with_a_rate.model == usual.model
    assert chosen_for(max_steps=100, optimizer="muon", learning_rate=0.004) == usual
    assert chosen_for(max_steps=100, optimizer="sgd").training.weight_decay == chosen_for().training.weight_decay
    assert chosen_for(max_steps=100, consistency=2.5).model.dropout > 0


@pytest.mark.parametrize("given", [{"max_steps": 5000, "accumulate": 8}, {"max_minutes": 1e308}])
def test_a_runs_length_is_its_tokens_and_not_its_steps(given):
    assert chosen_for(**given).model == chosen_for().model
