"""An export with LiteRT, against the same export on TensorFlow."""

import json
import logging
import shutil
import subprocess
import sys
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from unittest import mock

import pytest

import nmt_tf
from nmt_tf.export import litert
from nmt_tf.translation.opening import find_model
from tests.support import ROOT, call_command, phrases, unpacked_run, write_lines

TEXTS = [
    *phrases("test", 12).sources,
    *("Où est la <b>valise</b> rouge ?", "Je cherche %s et 12 sacs. Où est {name} ?", "", "Où est le sac bleu ?"),
]
COLUMNS = {
    "glossary": "valise\ttrunk",
    "translation": "Where is the bag?",
    "seed": 3,
    "temperature": 0.5,
    "match_source": "Où est la valise verte ?",
    "match_target": "Where is the green suitcase?",
}


@pytest.fixture(scope="module")
def exported(run_dir, tmp_path_factory):
    """With a memory, and what the export logged."""
    folder, logged = tmp_path_factory.mktemp("litert"), []
    memory = write_lines(folder / "memory.tsv", ["Où est le sac noir ?\tWhere is the black bag?"])
    handler, log = logging.Handler(), logging.getLogger("nmt_tf.translation.int8_cost")
    handler.emit = lambda record: logged.append(record.getMessage())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    export = nmt_tf.Run(run_dir).export(litert=True, memory=memory, export_dir=folder / "export")
    log.removeHandler(handler)
    return export, logged


@pytest.fixture(scope="module")
def engines(exported):
    return {engine: find_model(exported[0], engine=engine) for engine in ("auto", "tensorflow")}


def called(model, signature, texts):
    model.load()
    others = {name: [COLUMNS[name]] * len(texts) for name in model.signatures[signature].inputs if name != "text"}
    return model.call(signature, {"text": texts, **others})


@pytest.mark.parametrize(
    "signature", ["serving_default", "greedy", "align", "with_exact_glossary", "with_match", "sample"]
)
def test_each_search_writes_in_int8_what_it_does_in_float(engines, signature):
    ours, theirs = (called(model, signature, TEXTS) for model in engines.values())
    same = [(one, other) for one, other in zip(ours, theirs, strict=True) if one["translation"] == other["translation"]]
    assert len(same) >= len(TEXTS) - 2 and ours[0].keys() == theirs[0].keys()
    assert all(one.get("confidence") == pytest.approx(other.get("confidence"), abs=0.05) for one, other in same)
    assert sum(one.get("alignment") == other.get("alignment") for one, other in same) >= len(same) - 2
    tagged, with_spans, empty, near = ours[-4:]
    assert "<b>" in tagged["translation"] and "%s" in with_spans["translation"] and empty["translation"] == ""
    assert "trunk" in tagged["translation"] or signature != "with_exact_glossary"
    assert near["match_source"] == theirs[-1]["match_source"]


def test_scores_and_alternatives_are_close_to_those_in_float_but_not_equal(engines):
    ours, theirs = ([row["log_prob"] for row in called(model, "score", TEXTS)] for model in engines.values())
    assert ours == pytest.approx(theirs, rel=0.05, abs=0.1) and ours != theirs
    ours, theirs = (called(model, "alternatives", TEXTS[:4]) for model in engines.values())
    for one, other in zip(ours, theirs, strict=True):
        assert len(set(one["translations"]) & set(other["translations"])) >= 2


def test_a_row_is_the_same_alone_in_a_batch_and_among_other_threads(engines):
    def translated(texts):
        return [(row["translation"], round(row["confidence"], 4)) for row in called(model, "serving_default", texts)]

    model = engines["auto"]
    with ThreadPoolExecutor(4) as threads:
        alone = [row for rows in threads.map(translated, ([text] for text in TEXTS)) for row in rows]
    texts, confidences = zip(*translated(TEXTS), strict=True)
    assert [text for text, _ in alone] == list(texts) and translated([]) == []
    assert [confidence for _, confidence in alone] == pytest.approx(confidences, abs=2e-4)


def test_the_export_says_what_int8_costs_and_stays_free_of_host_ops(exported):
    export, (report,) = exported
    assert "validation pairs, int8 scores BLEU" in report and "translations are the same" in report
    assert b"PyFunc" not in (export / "saved_model.pb").read_bytes()


def test_litert_needs_no_float_weights_and_the_command_says_nothing_of_it(exported, engines, tmp_path):
    copy = shutil.copytree(exported[0], tmp_path / "1")
    shutil.rmtree(copy / "variables")
    command = [sys.executable, "-m", "nmt_tf.translate", f"--model={copy}"]
    result = subprocess.run(command, input=TEXTS[0], capture_output=True, text=True, cwd=ROOT)
    (expected,) = called(engines["auto"], "serving_default", TEXTS[:1])
    assert (result.stdout, result.stderr) == (expected["translation"] + "\n", "")


@pytest.mark.parametrize("file", ["model.tflite", "graph/saved_model.pb"])
def test_a_damaged_file_is_refused_when_the_export_is_loaded(exported, file, tmp_path):
    copy = shutil.copytree(exported[0], tmp_path / "1")
    path = copy / "assets.extra" / "litert" / file
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(nmt_tf.UserError, match="cannot be loaded"):
        nmt_tf.load(copy)


def test_the_example_for_a_device_translates_without_tensorflow(exported, engines):
    blocked = "import sys, runpy; sys.modules['tensorflow'] = None; sys.argv.pop(0); runpy.run_path(sys.argv[0])"
    example, folder = ROOT / "saved_models" / "litert_example.py", exported[0] / "assets.extra" / "litert"
    text = "Où est la valise rouge ?"
    result = subprocess.run([sys.executable, "-c", blocked, example, folder, text], capture_output=True, text=True)
    assert result.stdout == called(engines["auto"], "greedy", [text])[0]["translation"] + "\n", result.stderr


def test_the_server_takes_the_engine(exported):
    import requests

    def confidence(**flags):
        with nmt_tf.Server(exported[0], port=0, **flags) as server:
            reply = requests.post(f"{server.url}/v1/models/nmt:predict", json={"instances": TEXTS[:1]}, timeout=60)
        return reply.json()["predictions"][0]["confidence"]

    in_int8, in_float = confidence(), confidence(engine="tensorflow")
    assert in_int8 == pytest.approx(in_float, abs=0.05) and in_int8 != in_float


def test_training_on_keeps_litert_unless_told_otherwise(exported, run_dir, tmp_path, monkeypatch):
    from nmt_tf.export import saved_model
    from nmt_tf.runs.folder import RunFolder

    monkeypatch.setattr(saved_model, "_export", lambda *arguments, **_: arguments[-1].litert)
    run, folder = RunFolder(run_dir), exported[0].parent
    wanted = [
        saved_model.export_after_training(run, folder, run.config().search, None, litert=x) for x in (None, False)
    ]
    assert wanted == [True, False]
    assert saved_model.export_after_training(run, tmp_path, run.config().search, None) is False
    assert json.loads((exported[0] / "assets.extra" / "nmt_tf.json").read_text())["litert"]


@pytest.mark.parametrize(
    ("archive", "command", "message"),
    [
        ("format_1_pervasive", "export --run_dir={run} --litert", "--litert does not apply to --model=pervasive"),
        ("format_1_language_model", "export --run_dir={run} --litert", "--litert does not apply"),
        ("format_3", "export --run_dir={run} --litert --format=ctranslate2", "--litert does not apply"),
        ("format_3", "translate --model={run}/export --engine=litert", "written with --litert"),
        ("format_3", "translate --model={run} --engine=litert", "written with --litert"),
        ("format_3", "serve --model={run} --engine=litert", "written with --litert"),
        ("format_3", "train --run_dir={run}2 --corpus=phrasebook --model=pervasive --litert", "does not apply"),
        ("format_3", "train --run_dir={run}2 --corpus=phrasebook --litert --noexport", "--noexport"),
    ],
)
def test_what_litert_cannot_run_is_refused(archive, command, message, tmp_path, capsys):
    assert call_command(*command.format(run=unpacked_run(archive, tmp_path)).split()) == 1
    assert message in capsys.readouterr().err


def test_a_converter_that_is_killed_gives_one_line(tmp_path, monkeypatch):
    pool = mock.Mock(**{"submit.return_value.exception.return_value": BrokenExecutor()})
    monkeypatch.setattr(litert, "process_pool", lambda _: pool)
    with pytest.raises(nmt_tf.UserError, match="--nolitert"), litert.converting([], None, tmp_path / "file"):
        pass
