"""The Python API, by the examples of docs/python.md and from a thread that is not the main one."""

import contextlib
import functools
import io
import logging
import math
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sacrebleu

import nmt_tf
from tests.support import ROOT, last_checkpoint, phrases, write_lines

PAGE = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
TEXTS = ["Où est la valise rouge ?", "Je cherche le sac."]


def in_a_thread(function, *arguments, **keywords):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments, **keywords).result()


@pytest.fixture(scope="module")
def model(export):
    return nmt_tf.load(export)


@pytest.mark.slow
def test_the_page_of_examples_runs_in_a_thread_and_the_library_prints_nothing(tmp_path, capfd):
    """The folder is empty, so the first example trains the model that the others use."""
    shown, names = io.StringIO(), {}
    names["print"] = functools.partial(print, file=shown)
    with contextlib.chdir(tmp_path):
        for code in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
            in_a_thread(exec, code, names)
            promised = re.findall(r"^print\(.*  # (.*)", code, re.MULTILINE)
            assert [text for text in promised if text not in shown.getvalue()] == []
        assert "Resuming from step" not in Path("training.log").read_text()
        assert in_a_thread(names["run"].train)["bleu"] == names["scores"]["bleu"]
    assert capfd.readouterr() == ("", "")
    assert "Resuming from step" in (tmp_path / "training.log").read_text()
    logging.getLogger("nmt_tf").removeHandler(names["handler"])


def test_every_public_name_has_a_docstring_and_is_on_the_page():
    for name in nmt_tf.__all__:
        public = getattr(nmt_tf, name)
        methods = {key: value for key, value in vars(public).items() if not key.startswith("_")}
        for key, value in {name: public, **(methods if name in ("Run", "Translator") else {})}.items():
            assert value.__doc__ and key in PAGE, key


@pytest.mark.slow
def test_a_callback_sees_each_step_and_stops_the_run_with_a_checkpoint(tmp_path):
    class Enough(Exception):
        pass

    def on_step(report):
        seen.append(report)
        if report.step == 3:
            raise Enough

    seen, pairs = [], list(map("\t".join, phrases("train", 100)))
    files = [write_lines(tmp_path / name, lines) for name, lines in (("a,b", pairs[:50]), ("c", pairs[50:]))]
    shape = {"width": 16, "encoder_layers": 1, "decoder_layers": 1, "max_steps": 50}
    with pytest.raises(Enough):
        in_a_thread(nmt_tf.Run(tmp_path / "run").train, train=files, on_step=on_step, **shape)
    assert [(report.step, report.last_step) for report in seen] == [(1, 50), (2, 50), (3, 50)] and seen[0].loss > 1
    assert last_checkpoint(tmp_path / "run")[1]["step"] == 3


def test_the_methods_agree_with_each_other(model):
    translations, results = model.translate(TEXTS), model.results([*TEXTS, "a" * 100_001], batch_size=2)
    assert (model.source_lang, model.target_lang) == ("fr", "en")
    assert [each.translation for each in results] == [*translations, ""] and "over 100,000 bytes" in results[2].error
    for result, score in zip(results, model.scores(TEXTS, translations), strict=False):
        assert result.confidence == pytest.approx(math.exp(score.log_prob / score.tokens), rel=1e-2)
    with pytest.raises(nmt_tf.UserError, match="2 texts and 1 translations"):
        model.scores(TEXTS, translations[:1])


def test_scores_are_sacrebleus_with_one_or_several_references():
    ours, first, second = phrases("test", 20).targets, phrases("test", 20).targets[::-1], phrases("test", 20).targets
    second[0] = "Something else."
    assert nmt_tf.scores(ours, second)["bleu"] == sacrebleu.corpus_bleu(ours, [second]).score
    assert nmt_tf.scores(ours, [first, second])["chrf"] == sacrebleu.corpus_chrf(ours, [first, second]).score
    with pytest.raises(nmt_tf.UserError, match="20 hypotheses and 19 references"):
        nmt_tf.scores(ours, second[1:])


def test_an_error_has_its_cause_and_remedy_apart(tmp_path):
    with pytest.raises(nmt_tf.UserError) as caught:
        nmt_tf.Run(tmp_path / "run").train(corpus="phrasebook", max_step=1)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.cause, error.remedy) == ("there is no option max_step", "did you mean max_steps?")
        assert str(error) == "there is no option max_step; did you mean max_steps?"
    assert str(nmt_tf.UserError("one; argument")) == "one; argument"


def test_the_console_script_runs_any_command():
    script = Path(sys.executable).with_name("nmt-tf")
    result = subprocess.run([script, "analyze", "cells", "--help"], capture_output=True, text=True, check=True)
    assert "--cell" in result.stdout


@pytest.mark.parametrize("references", [["A dog runs.", "Oui"], ["A dog runs.", ""]])
def test_a_small_set_is_scored_though_some_resamples_hold_only_its_hopeless_line(references):
    hypotheses = ["A dog runs.", "xyz"]
    scores = nmt_tf.scores(hypotheses, references)
    assert scores["chrf"] == sacrebleu.corpus_chrf(hypotheses, [references]).score and scores["margins"]["chrf"] == 50
