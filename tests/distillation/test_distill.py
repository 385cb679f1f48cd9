import json
import shutil
from unittest import mock

import numpy as np
import pytest

import nmt_tf
from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.distillation import lessons
from nmt_tf.distillation.cutting_down import in_turns
from nmt_tf.distillation.splicing import spliced_lines
from nmt_tf.distillation.teacher import Teacher
from nmt_tf.models import load_model
from nmt_tf.runs.folder import RunFolder
from nmt_tf.translation.translator import Translator
from tests.servable import assert_servable
from tests.support import call_command, last_checkpoint, phrases, taught_pairs, unpacked_run, write_lines

STUDENT = {"width": 48, "ffn_width": 64, "encoder_layers": 2, "decoder_layers": 1, "batch_tokens": 768, "shards": 2}


def test_a_student_learns_from_text_alone_and_keeps_spans_terms_and_the_memory(run_dir, tmp_path, capsys):
    text = write_lines(tmp_path / "text.txt", [*phrases("train", 1500).sources, "", phrases("train", 1).sources[0]])
    memory = write_lines(tmp_path / "memory.tsv", ["Où est le sac ?\tWhere, oh where, is the bag?"])
    terms = write_lines(tmp_path / "terms.tsv", ["valise\ttrunk"])
    flags = STUDENT | {"teacher": run_dir, "text": text, "memory": memory, "glossary": terms, "shortlist": 10}
    flags |= {"run_dir": tmp_path / "student", "max_steps": 250, "validate_every": 250, "learning_rate": 0.006}
    assert call_command("distill", *(f"--{name}={value}" for name, value in flags.items())) == 0

    pairs, sources = taught_pairs(tmp_path / "student"), sorted(set(phrases("train", 1500).sources))
    assert sorted(pair["source"] for pair in pairs[: len(sources)]) == sources and len(pairs) > 2 * len(sources)
    teacher = nmt_tf.Translator(model=run_dir / "export")
    assert teacher.translate(pair["source"] for pair in pairs[:50]) == [pair["target"] for pair in pairs[:50]]
    theirs, ours = json.loads((tmp_path / "student" / "scores.json").read_text())["distillation"]
    assert ours["bleu"] > theirs["bleu"] - 10 > 60 and f"student{ours['bleu']:.2f}" in "".join(
        capsys.readouterr().out.split()
    )

    export = tmp_path / "student" / "export" / "1"
    description = json.loads((export / "assets.extra" / "nmt_tf.json").read_text())
    assert (description["search"]["beam_size"], description["shortlist"]) == (1, 10)
    assert description["search"]["stop_loops"] and description["litert"]
    assert "distilled from: run" in (export / "assets.extra" / "model_card.md").read_text()
    remembered, written = nmt_tf.Translator(model=export).translate(
        ["Où est le sac ?", "Je cherche la valise de {name}."]
    )
    assert remembered == "Where, oh where, is the bag?" and "trunk" in written and written.count("{name}") == 1
    assert_servable(export)
    assert nmt_tf.Translator(model=tmp_path / "student").translate(["Je cherche la valise de {name}."]) == [written]
    with pytest.raises(nmt_tf.UserError, match=r"cannot run the SSRU decoder.*--nossru"):
        nmt_tf.Run(tmp_path / "student").export(format="ctranslate2")
    with mock.patch("nmt_tf.export.saved_model.export_run") as export_run:
        nmt_tf.Run(tmp_path / "student").export(xla=True)
    assert export_run.call_args.args[-1].terms == {"valise": "trunk"}


@pytest.fixture
def written_by(tmp_path, monkeypatch):
    """Gives a teacher's translations of some sources, and stops before the student is trained."""
    monkeypatch.setattr("nmt_tf.distillation.job.Job.prepare", mock.Mock(side_effect=KeyboardInterrupt))

    def translate(sources, **flags):
        with pytest.raises(KeyboardInterrupt):
            nmt_tf.Run(tmp_path / "student").distill(
                text=write_lines(tmp_path / "text.txt", sources), splices=0, **flags
            )
        written = {pair["source"]: pair["target"] for pair in taught_pairs(tmp_path / "student")}
        return [written[source] for source in sources]

    return translate


@pytest.mark.slow
def test_the_teacher_can_translate_greedily_and_keeps_what_the_student_protects(tmp_path, written_by):
    teacher, sources = unpacked_run("format_1", tmp_path), sorted(set(phrases("train", 60).sources))
    sources = [" ".join(reversed(source.split())) for source in sources]  # so that the teacher is unsure
    *written, code = written_by([*sources, "Où est ZX-81 ?"], teacher=teacher, teacher_beam_size=1, protect=r"ZX-\d+")
    greedy, beam = (nmt_tf.Translator(model=teacher, **own).translate(sources) for own in ({"beam_size": 1}, {}))
    assert written == greedy != beam and "ZX-81" in code


@pytest.mark.slow
@pytest.mark.parametrize("archive", ["format_1_imported", "format_1_fine_tuned"])
def test_a_teacher_may_be_imported_or_fine_tuned(archive, tmp_path, written_by):
    teacher = unpacked_run(archive, tmp_path)
    expected = json.loads((teacher / "expected.json").read_text(encoding="utf-8"))
    sources = [text for text in expected if text.strip() and "\n" not in text]
    assert written_by(sources, teacher=teacher, preset="student") == [expected[text] for text in sources] != []


@pytest.mark.slow
def test_a_pretrained_teachers_student_is_that_teacher_with_fewer_decoder_layers(tmp_path, only_the_loop, monkeypatch):
    teacher, student = RunFolder(unpacked_run("format_3_fine_tuned_t5", tmp_path)), RunFolder(tmp_path / "student")
    monkeypatch.setattr("nmt_tf.distillation.job._compare", lambda *_: None)
    own_text = {"train": (str(tmp_path / "text.tmx"),), "source_lang": ("en",), "target_lang": ("fr",)}
    monkeypatch.setattr(Teacher, "corpus", load_corpus(DataConfig.pick(own_text)))
    monkeypatch.setattr(Teacher, "translator", lambda *_: mock.Mock(translations=lambda texts: ["Oui."] * len(texts)))
    general = [f"They walked {number} miles." for number in range(30)]
    monkeypatch.setattr("nmt_tf.corpus.tatoeba.read_split", lambda *_: Pairs(general, general))
    nmt_tf.Run(student.path).distill(teacher=teacher.path, max_steps=1, warmup_steps=0, ssru=False)

    taught = {pair["source"] for pair in taught_pairs(student.path)}
    assert taught == {*general, *Teacher.corpus.train.sources} and student.shortlist_file.exists()
    theirs, ours = (load_model(run.trained_model_file()).named_weights() for run in (teacher, student))
    assert "decoder_2/expand/kernel" in theirs.keys() - ours.keys()
    for name, weight in ours.items():
        old = theirs[name].numpy()
        np.testing.assert_allclose(weight, old, atol=0.01 * np.abs(old).max())
        assert np.array_equal(weight, old) != name.startswith("decoder")


def test_each_text_gets_its_turn_however_large_the_others_are():
    assert in_turns([["a", "b", "c", "d"], ["x"], ["y", "a", "z"]]) == ["a", "x", "y", "b", "c", "z", "d"]


@pytest.mark.slow
def test_an_ensemble_of_architectures_teaches_what_its_servable_export_writes(tmp_path, written_by):
    runs = [unpacked_run(f"format_1_{name}", tmp_path / name) for name in ("rnn", "convs2s")]
    export, sources = nmt_tf.Run(runs[0]).export(ensemble=runs), sorted(set(phrases("test", 20).sources))
    together, alone = (nmt_tf.Translator(model=path).translate(sources) for path in (export, runs[0] / "export" / "1"))
    assert written_by(sources, teacher=runs) == together != alone
    assert_servable(export)


@pytest.mark.slow
def test_an_interrupted_command_goes_on_and_ends_as_an_uninterrupted_one(tmp_path, only_the_loop, monkeypatch):
    teacher = unpacked_run("format_2", tmp_path)
    monkeypatch.setattr(lessons, "_LEAST_PART", 40)
    monkeypatch.setattr("nmt_tf.distillation.job._compare", lambda *_: None)
    sizes = []

    def translate(_, texts):  # which spares tracing the teacher and the validation again and again
        sizes.append(len(texts))
        if sizes == [40, 40]:
            raise KeyboardInterrupt
        return [known.get(text, "none") for text in texts]

    def stop(report):
        if report.step == 2:
            raise KeyboardInterrupt

    known = dict(phrases("train", 100))
    rows = [f'"{target}","{source}"' for source, target in known.items()]
    monkeypatch.setattr(Translator, "translations", translate)
    flags = STUDENT | {"teacher": teacher, "text": write_lines(tmp_path / "text.csv", rows), "max_steps": 4}
    flags |= {"columns": "2,1", "valid": write_lines(tmp_path / "valid.csv", rows[:5]), "splices": 1}
    flags |= {"consistency": 1.0, "precision": "prefer_bfloat16"}
    broken, whole = nmt_tf.Run(tmp_path / "broken"), nmt_tf.Run(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        broken.distill(**flags)
    with pytest.raises(nmt_tf.UserError, match="the text differs"):
        broken.distill(**flags | {"text": write_lines(tmp_path / "other", ["Un sac."])})
    with pytest.raises(KeyboardInterrupt):
        broken.distill(on_step=stop)  # it remembers the flags
    splices = spliced_lines(lessons.in_teaching_order(known), 1, scored=list(known)[:5])
    lines = known | dict.fromkeys(splices, "none")
    assert {pair["source"]: pair["target"] for pair in taught_pairs(broken.path)} == lines
    assert sum(sizes) - 40 == len(lines) > len(known)
    shutil.move(broken.path, tmp_path / "moved")
    whole.distill(**flags)
    with pytest.raises(nmt_tf.UserError, match=r"the teacher differs.*drop --teacher"):
        whole.distill(teacher=(other := unpacked_run("format_1", tmp_path / "second")))
    shutil.rmtree(teacher)
    shutil.move(other, teacher)  # as if it had been trained on
    nmt_tf.Run(tmp_path / "moved").distill(test=write_lines(tmp_path / "test.csv", ['"Yes.","Oui."']))
    corpus = load_corpus(RunFolder(tmp_path / "moved").config().data)
    assert set(corpus.train) <= lines.items() and set(corpus.train.sources) >= set(list(known)[5:])
    assert list(corpus.valid) == list(known.items())[:5] and list(corpus.test) == [("Oui.", "Yes.")]
    assert taught_pairs(tmp_path / "moved") == taught_pairs(whole.path)
    (ours, _), (expected, progress) = last_checkpoint(tmp_path / "moved"), last_checkpoint(whole.path)
    assert progress["step"] == 4 and all(np.array_equal(ours[name], expected[name]) for name in expected)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--teacher is required"),
        ("--teacher={run}/export", "is not a run folder"),
        ("--teacher={run},{run},missing", "missing does not exist"),
        ("--teacher={run} --text={text}/*.txt", "nothing matches this pattern"),
        ("--teacher={run},{other}", "different vocabularies"),
        ("--teacher={run} --text={text} --train={text}", "--train does not apply to a student"),
        ("--teacher={run} --text={text} --target_lang=ja", "contradicts the teacher"),
        ("--teacher={run} --text={text} --model=rnn_lm", "language model"),
        ("--teacher={run} --text={text} --test={text}.tsv", "text.tsv"),
        ("--teacher={run} --text={empty}", "empty"),
        ("--teacher={imported} --preset=student", "give --text"),
        ("--teacher={imported} --data_dir={text}", "needs general text"),
        ("--teacher={run} --text={text} --run_dir={other}", "not a student's folder"),
    ],
)
def test_bad_input_is_refused_before_anything_is_translated(flags, message, tmp_path, capsys):
    archives = {"run": "format_2", "other": "format_1", "imported": "format_1_imported"}
    places = {name: unpacked_run(own, tmp_path / name) for name, own in archives.items() if f"{{{name}}}" in flags}
    places |= {"text": write_lines(tmp_path / "text", ["Un sac."]), "empty": write_lines(tmp_path / "none", [" "])}
    assert call_command("distill", f"--run_dir={tmp_path / 'student'}", *flags.format(**places).split()) == 1
    assert message in capsys.readouterr().err.splitlines()[-1] and not (tmp_path / "student").exists()


@pytest.mark.slow
def test_a_student_that_runs_out_of_time_names_no_limit_that_the_user_did_not_give(
    tmp_path, only_the_loop, monkeypatch, capsys
):
    monkeypatch.setattr("nmt_tf.distillation.job._compare", lambda *_: None)
    monkeypatch.setattr(Translator, "translations", lambda _, texts: [text[::-1] for text in texts])
    flags = STUDENT | {"teacher": unpacked_run("format_2", tmp_path), "max_minutes": 0.001, "splices": 0}
    flags |= {"text": write_lines(tmp_path / "text", phrases("train", 100).sources), "run_dir": tmp_path / "student"}
    assert call_command("distill", *(f"--{name}={value}" for name, value in flags.items())) == 0
    assert "Reached training's share of --max_minutes at step" in capsys.readouterr().err
