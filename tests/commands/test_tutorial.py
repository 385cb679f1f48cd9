"""The tutorial's own commands, on the phrasebook and for a few steps, and what can be asked of the runs they leave."""

import contextlib
import io
import json
import math
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

from nmt_tf.analysis.cell_roles import Cell, activations, correlations, properties
from nmt_tf.analysis.inspected_run import InspectedRun
from nmt_tf.translation.opening import find_model
from tests.support import ROOT, call_command, opened_in_browser, phrases, without_export, write_lines

pytestmark = pytest.mark.slow
SMALLER = ["--max_steps=20", "--warmup_steps=2", "--width=16", "--embedding_width=16", "--shards=1"]


def follow(line):
    if "nmt_tf" not in line:
        return subprocess.run(line, shell=True, check=True)
    typed, _, command = line.rpartition(" | ")
    _, _, module, *flags = shlex.split(command)
    name = module.removeprefix("nmt_tf.")
    if name == "prepare":
        flags += ["--corpus=phrasebook", "--source_lang=fr"]
    if name == "train":
        flags += [*SMALLER, "--max_output_length=40"]
    if typed:
        flags += [f"--input={write_lines(Path('typed'), shlex.split(typed)[1:])}", "--output=answer"]
    with contextlib.nullcontext() if "--run_dir=ffnn" in flags else without_export():
        assert call_command(name, *flags) == 0, line


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The folder, and what was printed."""
    folder, printed = tmp_path_factory.mktemp("tutorial"), io.StringIO()
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8"), re.DOTALL)
    with contextlib.chdir(folder), contextlib.redirect_stdout(printed):
        for language, code in blocks:
            if language == "python":
                exec(code, {})
            elif language == "sh":
                for line in code.splitlines():
                    follow(line)
    return folder, printed.getvalue()


@pytest.fixture(scope="module")
def lm(followed):
    return followed[0] / "lstm"


def test_it_shows_what_the_text_says(followed):
    folder, printed = followed
    assert "the (2 of 4)" in printed and "exp(1 - 9 / 8)" in printed and "[0.625 0.25  0.125]" in printed
    assert (folder / "answer").read_text().startswith("A small")
    pages = {path.stem for path in folder.glob("*.html")}
    assert pages == {"vocabulary", "embeddings", "cells", "comparison", "attention"}


@pytest.mark.parametrize("page", ["vocabulary", "embeddings", "cells", "attention"])
def test_its_pages_open_in_a_browser_without_complaint(followed, page, tmp_path):
    assert "<h1>" in opened_in_browser(followed[0] / f"{page}.html", tmp_path)


def test_a_language_models_export_scores_as_its_training_did(followed):
    scores = json.loads((followed[0] / "ffnn" / "scores.json").read_text())
    assert scores["export"]["perplexity"] == pytest.approx(scores[scores["selected"]]["perplexity"], rel=1e-4)


def test_perplexity_is_that_of_the_networks_own_probabilities(lm, tmp_path, capsys):
    lines, inspected = [*phrases("test", 5).targets, "zebra quagga okapi"], InspectedRun(str(lm))
    assert call_command("evaluate", f"--model={lm}", f"--test={write_lines(tmp_path / 't', lines)}", "--json") == 0
    ids, words, total = inspected.vocabulary.ids, inspected.vocabulary.target.processor(), 0
    for line in lines:
        tokens = [words.piece_to_id(f"▁{word}") for word in line.split()]
        logits = inspected.model([np.array([[ids.start, *tokens]])]).numpy()[0]
        total += (logits[range(len(tokens) + 1), [*tokens, ids.end]] - np.logaddexp.reduce(logits, 1)).sum()
    expected = math.exp(-total / sum(len(line.split()) + 1 for line in lines))
    assert json.loads(capsys.readouterr().out)["perplexity"] == pytest.approx(expected, rel=1e-4)


def test_reranking_adds_the_weighted_mean_log_probability(run_dir, lm, tmp_path):
    from nmt_tf.translation.reranking import Reranker

    judge, texts = find_model(lm), ["We seek the", "zebra", "Where is the station?"]
    means = np.array([row["log_prob"] / row["tokens"] for row in judge.call("score", {"text": texts})])
    texts, means = [texts[n] for n in means.argsort()], np.sort(means)  # the translator likes the least likely best
    (row,) = Reranker(judge, 50).reranked([{"translations": texts, "scores": [-1.0, -1.1, -1.2], "error": ""}])
    assert dict(zip(row["translations"], row["scores"], strict=True)) == pytest.approx(
        dict(zip(texts, [-1.0, -1.1, -1.2] + 50 * means, strict=True))
    )
    assert row["translations"][0] == texts[means.argmax()] != texts[0]

    pairs, output = phrases("test", 10), tmp_path / "out"
    files = f"--input={write_lines(tmp_path / 'in', pairs.sources)}", f"--output={output}"
    assert call_command("translate", f"--model={run_dir / 'export'}", f"--lm={lm}", "--lm_weight=0.01", *files) == 0
    assert np.mean(np.array(output.read_text().splitlines()) == pairs.targets) > 0.5


def test_cell_correlations_are_numpys(lm):
    inspected = InspectedRun(str(lm))
    sentences = inspected.tokens(phrases("test", 300).targets, "source", "")
    values = np.concatenate([layers["memory_1"][:, 4] for layers in activations(inspected, sentences)])
    positions = np.concatenate([np.arange(len(each.ids)) for each in sentences])
    found = correlations(inspected, sentences)[Cell("memory_1", 5)]
    assert found.tolist() == pytest.approx([np.corrcoef(values, positions)[0, 1], 0, 0])
    (unknown,) = inspected.tokens(['a "Zebra quagga" okapi'], "source", "")
    assert properties(unknown.spellings)[:, 1].tolist() == [0, 1, 0, 0]
    assert properties(["a", '▁"(b', "c)", '"', "d"])[:, 1:].T.tolist() == [[0, 1, 1, 0, 0], [0, 1, 0, 0, 0]]


def test_an_encoders_cells_are_shown_with_the_markup_of_a_line_as_text(followed, tmp_path):
    text, page = write_lines(tmp_path / "text", ["<script>a()</script> le sac", "la carte"]), tmp_path / "page.html"
    flags = f"--model={followed[0] / 'attention'}", f"--input={text}", f"--output={page}"
    assert call_command("analyze", "cells", *flags) == 0
    markup = page.read_text(encoding="utf-8")
    assert "encoder:" in markup and "&lt;script&gt;a()&lt;/script&gt; le sac" in markup and "<script" not in markup


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("translate --model=lstm --input=valid.en", "is a language model"),
        ("translate --model=vector --lm=attention --input=valid.de", "is a translator"),
        ("train --model=rnn_lm --train_source=train.de --train_target=train.en --run_dir=new", "has no source"),
        ("train --init_from=lstm --corpus=phrasebook --run_dir=new", "cannot be fine-tuned"),
        ("train --model=rnn_lm --train=treebank --run_dir=new", "line 2: <unk>"),
        ("analyze", "begin with one of attention"),
        ("analyze attention --model=vector --text=a", "has no attention"),
        ("analyze attention --model=attention --text=a --output=train.en", "ends in .html"),
        ("analyze embeddings --model=lstm --words=zebra", "'zebra' is not one token"),
        ("analyze cells --model=lstm --input=valid.en --cell=layer_1:17", "layer_1:1 to layer_1:16"),
        ("analyze vocabulary --input=valid.en --sizes=5k", "must be numbers"),
        ("analyze align --model=lstm --source=valid.de --target=valid.en", "does not attend"),
        ("analyze align --model=attention --source=valid.de --target=valid.en --output=valid.en", "also an input"),
        ("analyze align --model=attention --source=valid.de --target=valid.en --output=new/x", "no such folder"),
        ("analyze align --model=vector --reverse_model=vector --source=a --target=b", "is also --model"),
        (
            "analyze align --model=m --source=a --target=b --gold=g --dev_source=a --dev_target=b --dev_gold=g",
            "flatter",
        ),
        ("analyze segment --text=valid.de --translation=valid.en --gold=valid.en --output_dir=new", "line 1: differs"),
    ],
)
def test_a_wrong_use_gets_one_line(followed, command, message, capsys):
    with contextlib.chdir(followed[0]):
        write_lines(Path("treebank"), ["a dog", "a <unk> runs"])
        assert call_command(*command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not (followed[0] / "new").exists()
