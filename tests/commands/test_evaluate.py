import json
import unicodedata

import pytest
import sacrebleu

from tests.support import call_command, phrases, write_lines

TEST = phrases("test")


def evaluate(capsys, *flags):
    assert call_command("evaluate", "--json", *flags) == 0
    return json.loads(capsys.readouterr().out)


def test_scores_are_sacrebleus_with_several_references(tmp_path, capsys):
    hypotheses = [line.replace("the", "a") for line in TEST.targets]
    references = [TEST.targets, [line.replace("the", "a", 1).lower() for line in TEST.targets]]
    first, *others = (write_lines(tmp_path / str(n), lines) for n, lines in enumerate([hypotheses, *references]))
    scores = evaluate(capsys, f"--hypotheses={first}", f"--references={others[0]},{others[1]}")
    for name in ("bleu", "chrf", "ter"):
        assert scores[name] == pytest.approx(getattr(sacrebleu, f"corpus_{name}")(hypotheses, references).score)
        assert 0 < scores["margins"][name] < 5
    assert scores["signatures"]["bleu"].startswith("nrefs:2|bs:1000")


def test_the_tokeniser_follows_the_language(tmp_path, capsys):
    ours, theirs = write_lines(tmp_path / "a", ["我想要一张票。"]), write_lines(tmp_path / "b", ["我想要一张地图。"])
    scores = evaluate(capsys, f"--hypotheses={ours}", f"--references={theirs}", "--target_lang=zh-CN")
    assert "tok:zh" in scores["signatures"]["bleu"] and scores["bleu"] > 40


@pytest.mark.parametrize("flag", ["--target_lang=th", "--target_lang=khm", "--tokenize=char"])
def test_a_script_without_spaces_or_a_tokeniser_is_scored_by_characters(tmp_path, capsys, flag):
    text = write_lines(tmp_path / "text", ["ฉันต้องการตั๋วหนึ่งใบ"])
    scores = evaluate(capsys, f"--hypotheses={text}", f"--references={text}", flag)
    assert "tok:char" in scores["signatures"]["bleu"] and scores["bleu"] == pytest.approx(100)


@pytest.mark.parametrize(("ours", "theirs"), [("NFD", "NFC"), ("NFC", "NFD"), ("NFD", "NFD")])
def test_different_unicode_forms_keep_sacrebleus_score_and_get_a_warning(tmp_path, capsys, ours, theirs):
    lines = [[unicodedata.normalize(form, "Où est le café près de la gare ?")] for form in (ours, theirs)]
    first, second = (write_lines(tmp_path / str(n), own) for n, own in enumerate(lines))
    assert call_command("evaluate", "--json", f"--hypotheses={first}", f"--references={second}") == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["bleu"] == pytest.approx(sacrebleu.corpus_bleu(lines[0], lines[1:]).score)
    assert ("Unicode form" in printed.err) == (ours != theirs)


def test_a_model_scores_as_it_did_at_the_end_of_training(run_dir, export, tmp_path, capsys):
    source, reference = write_lines(tmp_path / "fr", TEST.sources), write_lines(tmp_path / "en", TEST.targets)
    scores = evaluate(capsys, f"--model={export}", f"--source={source}", f"--references={reference}")
    assert scores["bleu"] == pytest.approx(json.loads((run_dir / "scores.json").read_text())["export"]["bleu"])


def test_a_file_with_both_sides_is_a_test_set(tmp_path, capsys):
    test = write_lines(tmp_path / "a.csv", ["en;fr", *(f"{target};{source}" for source, target in TEST)])
    flags = [f"--hypotheses={write_lines(tmp_path / 'out', TEST.targets)}", "--source_lang=fr", "--target_lang=en"]
    assert evaluate(capsys, f"--test={test}", *flags)["bleu"] == pytest.approx(100)


def test_sources_bring_checks_and_baselines(tmp_path, capsys):
    sources, references = ["Open %s now", "Close the 3 files"], ["Ouvrir %s maintenant", "Fermer les 3 fichiers"]
    test = write_lines(tmp_path / "test.tsv", map("\t".join, zip(sources, references, strict=True)))
    memory = write_lines(tmp_path / "memory.tsv", ["Close the 3 big files\tFermer les 3 gros fichiers"])
    hypotheses = write_lines(tmp_path / "out", ["Ouvrir maintenant", "Fermer 3 fichiers"])
    scores = evaluate(capsys, f"--test={test}", f"--hypotheses={hypotheses}", f"--memory={memory}")
    assert scores["checks"]["placeholders"] == {"kept": 0, "cases": 1}
    assert scores["checks"]["numbers"] == {"kept": 1, "cases": 1}
    baselines = {"the source copied": sources, "the memory's best match": [sources[0], "Fermer les 3 gros fichiers"]}
    for name, lines in baselines.items():
        assert scores["baselines"][name]["chrf"] == pytest.approx(sacrebleu.corpus_chrf(lines, [references]).score)


def test_a_very_long_line_leaves_out_only_ter(tmp_path, capsys):
    text = write_lines(tmp_path / "text", [" ".join(TEST.targets)])
    scores = evaluate(capsys, f"--hypotheses={text}", f"--references={text}")
    assert (round(scores["bleu"]), scores["ter"]) == (100, None)
