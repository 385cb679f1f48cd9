import shutil

import pytest

import nmt_tf
from nmt_tf.data.lexicon import learn_lexicon
from nmt_tf.models import load_model
from nmt_tf.runs.folder import RunFolder
from nmt_tf.search.decoder import Decoder
from nmt_tf.translation.opening import find_model
from nmt_tf.vocabulary.subwords import Vocabulary
from tests.support import call_command, exporting_only, phrases, unpacked_run


@pytest.mark.slow
def test_a_compiled_ensemble_writes_what_its_runs_do_in_the_plain_graph(tmp_path):
    first, second = unpacked_run("format_2", tmp_path), tmp_path / "second"
    shutil.copytree(first, second)
    path = RunFolder(second).trained_model_file()
    model = load_model(path)
    model.set_weights([weight * 0.8 for weight in model.get_weights()])
    model.save(path)
    flags = f"--ensemble={first},{second}", "--xla", f"--export_dir={tmp_path / 'export'}"
    with exporting_only("serving_default", "compile"):
        assert call_command("export", *flags) == 0

    short = phrases("test", 12).sources
    texts = [*short, "Je cherche <b>%s</b> et 12 sacs. Où est {name} ?", "", " ".join(short).replace(".", ",")]
    expected = nmt_tf.Translator(ensemble=[first, second]).results(texts)
    export = find_model(tmp_path / "export")
    for rows in (
        export.call("serving_default", {"text": texts}),
        [export.call("serving_default", {"text": [x]})[0] for x in texts],
    ):
        assert [row["translation"] for row in rows] == [each.translation for each in expected]
        assert [row["confidence"] for row in rows] == pytest.approx([each.confidence for each in expected], abs=1e-3)
    alone = nmt_tf.Translator(model=first / "export").results(short)
    assert [each.confidence for each in alone] != pytest.approx([each.confidence for each in expected[:12]], abs=1e-2)
    assert b"_XlaMustCompile" in (tmp_path / "export" / "1" / "saved_model.pb").read_bytes()
    assert export.call("compile", {"text": ["a"]})[0]["shapes"] > 1


@pytest.mark.slow
def test_the_compiled_search_alone_writes_what_a_students_plain_graph_does(tmp_path, monkeypatch):
    run, texts = RunFolder(unpacked_run("format_2", tmp_path)), [*phrases("test", 8).sources, "Où sont <b>%s</b> ?"]
    learn_lexicon(phrases("train", 200), Vocabulary.load(run.vocabulary_dir), 5).save(run.shortlist_file)
    stored = find_model(run.path, {"beam_size": 1, "stop_loops": True})
    expected = stored.holding(memory=None).call("serving_default", {"text": texts})
    plain = Decoder.greedy
    monkeypatch.setattr(Decoder, "greedy", lambda own, sources, wanted: plain(own, sources, wanted & False))
    compiled = stored.holding(memory=None, xla=True)
    compiled.load(optimised=True)
    found = [compiled.call("serving_default", {"text": [text]})[0] for text in texts]
    assert [row["translation"] for row in found] == [row["translation"] for row in expected]
    assert [row["confidence"] for row in found] == pytest.approx([row["confidence"] for row in expected], abs=1e-3)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("translate --ensemble={run}", "only one run"),
        ("translate --model={run} --ensemble={run}/../run", "only one run"),
        ("translate --model={run}/export --ensemble={run}", "is not a run folder"),
        ("evaluate --ensemble={run},{other} --test=x.tsv", "different vocabularies"),
        ("export --ensemble={run},{other}", "different vocabularies"),
        ("export --run_dir={run} --xla --format=ctranslate2", "--xla does not apply"),
    ],
)
def test_what_cannot_be_joined_or_compiled_is_refused(command, message, tmp_path, capsys):
    runs = {"run": unpacked_run("format_2", tmp_path / "a"), "other": unpacked_run("format_1", tmp_path / "b")}
    assert call_command(*command.format(**runs).split()) == 1
    assert message in capsys.readouterr().err
