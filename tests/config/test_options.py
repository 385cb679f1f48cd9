import pytest

from nmt_tf.cli import train
from nmt_tf.config.architecture import MODEL_CONFIGS
from nmt_tf.config.lists import split_paths
from nmt_tf.config.run import RunConfig
from nmt_tf.errors import UserError
from tests.support import ROOT, call_command, write_lines


@pytest.mark.parametrize("flagfile", sorted(ROOT.glob("pipelines/*.flags")), ids=lambda path: path.stem)
def test_every_pipeline_is_valid_and_exports_under_its_name(flagfile):
    given = train.COMMAND.parse([f"--flagfile={flagfile}"])
    assert (given.pop("run_dir"), given.pop("export_dir")) == (f"runs/{flagfile.stem}", f"saved_models/{flagfile.stem}")
    assert RunConfig.from_options(given).training.has_limit


def test_a_flagfile_from_windows_reads_as_a_clean_one_and_later_flags_win(tmp_path):
    (flagfile := tmp_path / "a.flags").write_bytes(b"\xef\xbb\xbf# note\r\n--seed=3 \r\n\r\n--width=8\r\n")
    assert train.COMMAND.parse([f"--flagfile={flagfile}", "--width=16"]) == {"seed": 3, "width": 16}


def test_a_repeated_file_flag_overrides_the_first_and_names_what_it_leaves_out(tmp_path, capsys):
    first, second = (write_lines(tmp_path / name, [f"{name} dog\tchien", "cat\tchat"]) for name in ("a.tsv", "b.tsv"))
    assert call_command("prepare", f"--train={first}", f"--train={second}") == 0
    printed = capsys.readouterr()
    assert f"leaves out {first}" in printed.err and f"Audit of {second}" in printed.out
    assert call_command("prepare", f"--train={first}", f"--train={first},{second}") == 0
    assert "leaves out" not in capsys.readouterr().err


@pytest.mark.parametrize("line", ["--run_dir=a  # mine", '--target_lang="zh"'])
def test_shell_habits_in_a_flagfile_are_refused(tmp_path, line):
    with pytest.raises(UserError, match="without quotes"):
        train.COMMAND.parse([f"--flagfile={write_lines(tmp_path / 'a.flags', [line])}"])


@pytest.mark.parametrize("value", ["", "//tmp/run", "#1", "a #1"])
def test_a_value_on_the_command_line_is_taken_as_it_is(value):
    assert train.COMMAND.parse(["--run_dir", value, "--seed=2"]) == {"run_dir": value, "seed": 2}


@pytest.mark.parametrize(("preset", "width"), [("tiny", 128), ("small", 256), ("big", 1024), ("student_base", 512)])
def test_flags_override_a_preset(preset, width):
    model = RunConfig.from_options({"corpus": "phrasebook", "preset": preset, "encoder_layers": 1}).model
    assert (model.width, model.encoder_layers) == (width, 1)


@pytest.mark.parametrize("model", MODEL_CONFIGS)
def test_every_flag_of_another_model_is_refused_by_name(model):
    assert {"tiny", "small", "base", "big"} <= MODEL_CONFIGS[model].PRESETS.keys()
    for preset in MODEL_CONFIGS[model].PRESETS:
        config = RunConfig.from_options({"corpus": "phrasebook", "model": model, "preset": preset})
        assert MODEL_CONFIGS[model].PRESETS[preset].items() <= config.options().items()
    foreign = {name: value for other in MODEL_CONFIGS.values() for name, value in vars(other()).items()}
    for name in foreign.keys() - vars(config.model).keys():
        for attempt in (RunConfig.from_options, config.resumed_with):
            with pytest.raises(UserError, match=f"--{name} does not apply to --model={model}"):
                attempt({"corpus": "phrasebook", "model": model, name: foreign[name]})


def test_xla_is_refused_by_name_for_the_model_that_cannot_be_compiled():
    with pytest.raises(UserError, match="--xla does not apply to --model=rnn"):
        RunConfig.from_options({"model": "rnn", "xla": True})


@pytest.mark.parametrize(
    "names",
    [
        ["{}/a", "{}/b", "c"],
        ["{}/a", "c", "{}/b"],
        ["{}/a", "{}/*.po", "c", "d"],
        ["{}/b", "{}/a,x.po"],
        ["{}/b", "{}/a,*.po"],
        ["{}/b", "{}/gone,x"],
    ],
)
def test_a_list_may_mix_absolute_and_relative_paths_and_an_absolute_one_may_hold_a_comma(names, tmp_path):
    for name in ("a", "b", "a,x.po"):
        (tmp_path / name).touch()
    names = [name.format(tmp_path) for name in names]
    assert split_paths(",".join(names)) == tuple(names)
