import contextlib
import io
import json
import re
import shutil
import subprocess
import sys

import pytest
import sacrebleu

import nmt_tf
from nmt_tf.analysis.compared_runs import common_pairs, find_runs
from tests.support import (
    call_command,
    opened_in_browser,
    phrases,
    read_events,
    small_corpus_flags,
    without_export,
    write_lines,
)

MARKUP = "<script>document.title = 'ran'</script> & <b>où</b> ?"
PAIRS = [*phrases("test", 60), (MARKUP, "Where?")]


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    """An RNN without attention, barely trained, whose name is markup."""
    folder = tmp_path_factory.mktemp("weak")
    flags = ["--model=rnn", "--attention=none", "--width=16", "--embedding_width=16", "--max_steps=20", "--beam_size=2"]
    with without_export():
        assert call_command("train", f"--run_dir={folder / '<i>rnn'}", *small_corpus_flags(folder), *flags) == 0
    return folder / "<i>rnn"


@pytest.fixture(scope="module")
def compared(run_dir, weak, tmp_path_factory):
    """The lines printed, and the page."""
    folder = tmp_path_factory.mktemp("compared")
    twin = shutil.copytree(run_dir, folder / "twin", ignore=shutil.ignore_patterns("tensorboard"))
    flags = [f"--test={write_lines(folder / 'test.tsv', map(chr(9).join, PAIRS))}", f"--output={folder / 'page.html'}"]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert call_command("compare", run_dir, weak, *flags, twin, "--examples=200") == 0
    return printed.getvalue().splitlines(), folder / "page.html"


def rows(lines, name):
    """That run's cells in the tables of quality, length and cost."""
    return [re.split(r"  +", line.strip())[1:] for line in lines if line.startswith(f"{name} ")]


def test_scores_are_sacrebleus_overall_and_by_length(compared, run_dir):
    sources, references = zip(*PAIRS, strict=True)
    translations = nmt_tf.Translator(model=run_dir).translate(sources)
    quality, by_length, _ = rows(compared[0], "run")[1::2]  # the others are headers
    for cell, metric in zip(quality, (sacrebleu.corpus_bleu, sacrebleu.corpus_chrf), strict=True):
        assert cell.startswith(f"{metric(translations, [references]).score:.2f} ± ")
    covered = 0
    for span, cell in zip(rows(compared[0], "run")[2], by_length, strict=True):
        bounds = list(map(int, span.split(" to ")))
        chosen = [n for n, source in enumerate(sources) if bounds[0] <= len(source.split()) <= bounds[-1]]
        bleu = sacrebleu.corpus_bleu([translations[n] for n in chosen], [[references[n] for n in chosen]])
        assert cell == f"{bleu.score:.1f}"
        covered += len(chosen)
    assert covered == len(PAIRS)


def test_a_weak_run_differs_significantly_and_a_copy_does_not(compared):
    assert rows(compared[0], "<i>rnn")[0][1::2] == ["* 0.001"] * 2
    assert rows(compared[0], "twin")[0][1::2] == ["1.000"] * 2


def test_unequal_budgets_data_and_search_are_flagged(compared):
    for kind in ("Unequal budgets", "Unequal data", "Unequal search, in --beam_size: run 4, &lt;i&gt;rnn 2"):
        assert kind in compared[1].read_text(encoding="utf-8")
    assert sum(line.startswith("Unequal") for line in compared[0]) == 3
    assert "under 100 sentences" in compared[0][-1]
    assert "unknown" in rows(compared[0], "twin")[2]  # its log is gone


def test_a_model_without_attention_has_no_pictures_of_it(weak, compared):
    assert "validation/translations" in read_events(weak) and "validation/attention/1" not in read_events(weak)
    page = compared[1].read_text(encoding="utf-8")
    assert 2 * page.count("has no attention") == page.count('<table class="heat">') > 0


def test_the_page_loads_nothing_and_keeps_text_as_text(compared):
    page = compared[1].read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and not re.search(r"<script|<i>|<b>|src=|url\(|https?:", page)


def test_the_page_opens_in_a_browser_without_complaint(compared, tmp_path):
    shown = opened_in_browser(compared[1], tmp_path)
    assert "<title>Comparison" in shown and shown.count("<polyline") == 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"test": "other.tsv"}, "have different test sets"),
        ({"source_lang": "en", "target_lang": "fr"}, "--source_lang"),
    ],
)
def test_differing_test_sets_are_refused_without_loading_tensorflow(run_dir, tmp_path, change, cause):
    other = shutil.copytree(run_dir, tmp_path / "other")
    write_lines(tmp_path / "other.tsv", map("\t".join, phrases("test", 299)))
    config = json.loads((other / "config.json").read_text())
    config["options"] |= {name: str(tmp_path / value) if name == "test" else value for name, value in change.items()}
    (other / "config.json").write_text(json.dumps(config))
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "nmt_tf.compare",
        run_dir,
        other,
        f"--output={tmp_path / 'p.html'}",
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and cause in result.stderr.splitlines()[-1] and "keras" not in result.stderr
    assert not (tmp_path / "p.html").exists()


def test_the_order_of_the_runs_does_not_turn_a_test_file_around(run_dir, weak, tmp_path):
    test = {"test": str(write_lines(tmp_path / "test.tsv", ["en\tfr", "Hello\tBonjour"]))}
    for paths in ([run_dir, weak], [weak, run_dir]):  # the weak run names no languages
        assert list(common_pairs(find_runs(paths), "test", test)) == [("Bonjour", "Hello")]
