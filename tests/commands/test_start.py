"""TensorFlow must be loaded by `start_tensorflow`, or it fills the terminal with its logs and misses our settings."""

import subprocess
import sys

import pytest

from tests.support import ROOT, phrases, unpacked_run, write_lines

# Runs a command until something imports TensorFlow, and prints the functions that led there.
WATCHER = """
import os, runpy, sys, traceback

class Watcher:
    def find_spec(self, name, *_):
        if name in ("tensorflow", "keras"):
            print(*(frame.name for frame in traceback.extract_stack()), flush=True)
            os._exit(0)

sys.meta_path.insert(0, Watcher())
runpy.run_module("nmt_tf", run_name="__main__")
"""
COMMANDS = [
    "train --run_dir={out} --train={pairs}",
    "train --run_dir={out} --train={pairs} --init_from={run}",
    "distill --run_dir={out} --teacher={run} --text={source}",
    "translate --model={run} --input={source}",
    "evaluate --model={run} --test={pairs}",
    "export --run_dir={run} --export_dir={out}",
    "compare {run} {other} --test={pairs}",
    "analyze attention --model={run} --text=sac --output={out}.html",
    "analyze align --model={run} --source={source} --target={target}",
    "analyze embeddings --model={run} --word2vec={out}",
    "analyze cells --model={rnn} --input={source} --output={out}.html",
    "analyze segment --text={source} --translation={target} --output_dir={out}",
]


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    folder, pairs = tmp_path_factory.mktemp("places"), phrases("train", 200)
    runs = {"run": "format_2", "other": "format_1", "rnn": "format_1_rnn"}
    texts = {"source": pairs.sources, "target": pairs.targets, "pairs": map("\t".join, pairs)}
    return {name: unpacked_run(archive, folder / name) for name, archive in runs.items()} | {
        name: write_lines(folder / f"{name}.{'tsv' if name == 'pairs' else 'txt'}", lines)
        for name, lines in texts.items()
    }


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_starts_tensorflow_before_anything_imports_it(command, places, tmp_path):
    flags = [flag.format(**places, out=tmp_path / "out") for flag in command.split()]
    result = subprocess.run([sys.executable, "-c", WATCHER, *flags], capture_output=True, text=True, cwd=ROOT)
    assert result.returncode == 0 and "start_tensorflow" in result.stdout.split(), result.stderr


@pytest.mark.parametrize(("tunes", "setting"), [(True, "1"), (False, "None")])
def test_load_makes_the_commands_settings_only_if_asked(tunes, setting, places):
    script = WATCHER.replace(
        "*(frame.name for frame in traceback.extract_stack())", "os.getenv('TF_ENABLE_ONEDNN_OPTS')"
    )
    script = script[: script.index("runpy.run")] + f"import nmt_tf; nmt_tf.load(sys.argv[1], tune_process={tunes})"
    result = subprocess.run(
        [sys.executable, "-c", script, places["run"]], capture_output=True, text=True, cwd=ROOT, env={}
    )
    assert (result.returncode, result.stdout.strip()) == (0, setting), result.stderr
