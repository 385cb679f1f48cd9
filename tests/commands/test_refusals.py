import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, call_command, run_command, small_corpus_flags, snapshot

NEW = "train --run_dir=run"
REFUSALS = {
    f"{NEW} --train_source=three --train_target=two": "three has 3 lines but",
    f"{NEW} --train_source=nil --train_target=nil": "empty",
    f"{NEW} --train_source=two --train_target=latin1": "latin1, line 2: not UTF-8",
    f"{NEW} --train_source=two --train_target=absent": "absent: No such file",
    f"{NEW} --train_source=two": "--train_target",
    f"{NEW} --corpus=wmt": "multi30k, phrasebook",
    f"{NEW} --corpus=multi30k --data_dir=.": "holds no multi30k",
    f"{NEW} --corpus=phrasebook --precision=half": "--precision=half must be one of",
    f"{NEW} --corpus=phrasebook --max_steps=many": "--max_steps=many",
    f"{NEW} --corpus=phrasebook --dropout=nan": "finite",
    f"{NEW} --corpus=phrasebook --width=10": "multiple of --heads",
    f"{NEW} --corpus=phrasebook --model=rnn --heads=2": "--heads does not apply to --model=rnn",
    f"{NEW} --corpus=phrasebook --model=rnn --attention=bahdanau --noinput_feeding": "--input_feeding",
    f"{NEW} --corpus=phrasebook --model=rnn --noresidual": "--residual",
    f"{NEW} --corpus=phrasebook --model=pervasive --kernel_size=4": "must be odd",
    f"{NEW} --corpus=phrasebook --max_step=1": "did you mean --max_steps?",
    f"{NEW} --corpus=phrasebook --export_dir=two": "--export_dir",
    f"{NEW} --flagfile=absent": "absent",
    f"{NEW} phrasebook": "unexpected argument",
    f"{NEW} --corpus=phrasebook --export_dir=run": "is the run folder",
    f"{NEW} --train=caf\udce9": "is not UTF-8",
    f"{NEW} --train=~nobody9/pairs": "No such file",
    "prepare --corpus=phrasebook --output_format=tmx": "without --output_dir",
    "train --corpus=phrasebook": "--run_dir is required",
    NEW: "no training data",
    f"{NEW} --corpus=phrasebook --train=two": "--corpus_weights to mix",
    f"{NEW} --corpus=phrasebook --corpus_weights=1,2": "each of the 1 corpora",
    f"{NEW} --corpus=phrasebook --corpus_weights=0": "above 0",
    f"{NEW} --train_source=two,two --train_target=two": "names 2 file(s)",
    f"{NEW} --corpus=phrasebook --old_share=0.5": "without --init_from",
    f"{NEW} --corpus=phrasebook --init_from=absent": "absent: no such folder",
    f"{NEW} --train_source=two --train_target=two": "2 copy of the source",
    f"{NEW} --corpus=tatoeba --source_lang=fr --target_lang=zh": "with English",
    "prepare --corpus=phrasebook --output_dir=.": "not an empty folder",
    "convert --model=absent --run_dir=run": "no such folder",
    "convert --model=. --run_dir=run": "has no config.json",
    "translate --server=http://localhost/v1/models/nmt --input=a.po --align": "does not go with an XLIFF or PO",
    "evaluate --hypotheses=two --references=two --columns=1,2": "no effect",
    "translate --model=.": "holds no model",
    "translate": "either --model or --server",
    "translate --model=. --retries=2": "without --server",
    "translate --model=. --align --sample": "do not go together",
    "translate --model=. --n_best=2": "without --alternatives",
    "translate --model=. --align --output_format=text": "JSON lines",
    "translate --server=localhost --input=two": "must name a model",
    "translate --model=. --temperature=2": "without --sample",
    "evaluate --hypotheses=two --references=three": "three has 3 lines but",
    "evaluate --hypotheses=nil --references=nil": "empty",
    "evaluate --references=two": "--hypotheses",
    "export --run_dir=.": "not a run folder",
    "compare .": "two or more",
    "compare . .. --test=": "--test is empty",
    "compare . .. --test=two --output=two": "ends in .html",
    "compare . ..": "not a run folder",
}


@pytest.mark.parametrize(("command", "cause"), REFUSALS.items(), ids=map(ascii, REFUSALS))
def test_bad_input_gets_one_line_and_writes_nothing(command, cause, tmp_path, monkeypatch, capfd):
    for name, content in {"three": b"a\nb\nc\n", "two": b"a\nb\n", "nil": b"", "latin1": b"a\n\xe9\n"}.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    assert call_command(*command.split()) == 1
    out, err = capfd.readouterr()
    assert (out, err.count("\n")) == ("", 1) and cause in err
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize("flag", ["--width=64", "--preset=base", "--vocab_size=700", "--seed=2", "other data"])
def test_flags_that_contradict_the_run_folder_change_nothing(run_dir, tmp_path, flag):
    copy = shutil.copytree(run_dir, tmp_path / "run")
    flags = small_corpus_flags(tmp_path) if flag == "other data" else [flag]
    result = run_command("train", f"--run_dir={copy}", *flags)
    lines = [line for line in result.stderr.splitlines() if line != "Reading and checking the corpus..."]
    assert (result.returncode, len(lines)) == (1, 1)
    assert ("text differs" if flag == "other data" else f"{flag} contradicts the run folder") in result.stderr
    assert snapshot(copy) == snapshot(run_dir)


@pytest.mark.parametrize(
    ("name", "own", "foreign"),
    [
        ("train", "--max_minutes", "--references"),
        ("translate", "--input", "--max_steps"),
        ("evaluate", "--references", "--run_dir"),
        ("export", "--format", "--input"),
        ("prepare", "--train_source", "--max_steps"),
        ("convert", "--model", "--max_steps"),
        ("compare", "RUN RUN", "--max_steps"),
        ("analyze", "embeddings", "--max_steps"),
        ("__main__", "translate", "--max_steps"),
    ],
)
def test_help_lists_the_commands_own_flags_without_loading_tensorflow(name, own, foreign):
    command = [sys.executable, "-X", "importtime", "-m", f"nmt_tf.{name}", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True)
    assert own in result.stdout and foreign not in result.stdout and "--logtostderr" not in result.stdout
    assert "absl" in result.stderr and "tensorflow" not in result.stderr and "keras" not in result.stderr
