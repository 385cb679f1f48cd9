"""One model from French into English and into a made-up language, from `prepare` to the server."""

import json
import urllib.request

import pytest

import nmt_tf
from nmt_tf.formats import read_entries, write_pairs
from nmt_tf.formats.entries import ReadOptions
from tests.servable import assert_servable
from tests.support import SMALL_MODEL, call_command, phrases, write_lines

pytestmark = pytest.mark.slow
TEXTS = phrases("test", 12).sources


def as_german(english):
    """Only its letters matter: no English text has them."""
    return english.translate(str.maketrans("aeiou", "äëïöü"))


def languages_of(texts):
    return {"de" if set(text) & set("äëïöü") else "en" for text in texts}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multilingual")
    for split, count in (("train", 1500), ("test", 20)):
        rows = [("fr", "en", "de"), *((*pair, as_german(pair[1])) for pair in phrases(split, count))]
        write_lines(folder / f"{split}.tsv", map("\t".join, rows))
    sets = {split: folder / f"{split}.tsv" for split in ("train", "test")}
    nmt_tf.audit(**sets, source_lang="fr", target_lang=["en", "de"], output_dir=folder / "prepared")
    sets["train"].unlink()
    flags = [f"--prepared={folder / 'prepared'}", f"--run_dir={folder / 'run'}", *SMALL_MODEL, "--learning_rate=0.015"]
    assert call_command("train", *flags, "--max_steps=250", "--validate_every=250", "--average_last=1") == 0
    return nmt_tf.Run(folder / "run")


@pytest.fixture(scope="module")
def model(run):
    return nmt_tf.Translator(model=run.path / "export")


def test_the_prefix_or_the_caller_chooses_the_language(model, caplog):
    assert (model.source_lang, model.target_lang, model.into("de-AT").target_lang) == ("fr", "en,de", "de")
    german = model.into("de").translate(TEXTS)
    assert languages_of(german) == {"de"} and not caplog.text
    assert model.into("en").translate([f">>DE<< {text}" for text in TEXTS]) == german
    assert languages_of(model.translate(TEXTS)) == {"en"} and "--target_lang chooses among en,de" in caplog.text
    assert "does not know this >>language<< prefix" in model.results([">>it<< Où est le sac ?"])[0].error
    with pytest.raises(nmt_tf.UserError, match="give en or de"):
        model.into("it")


def test_spans_and_numbers_are_kept_in_each_languages_way(model):
    text = "Je cherche <b>%s</b> dans 1 250,5 MB. Où est le sac ?"
    english, german = model.translate([f">>{code}<< {text}" for code in ("en", "de")])
    assert "1,250.5" in english and "1.250,5" in german
    assert all(each.count("%s") == each.count("</b>") == 1 and "<<" not in each for each in (english, german))
    assert model.into("de").translate(["", "42"]) == ["", "42"]
    assert model.into("de").translate(["   Où est le sac ?"])[0].startswith("   ")
    scores = model.into("de").scores(
        TEXTS[:1] * 2, [*phrases("test", 1).targets, as_german(phrases("test", 1).targets[0])]
    )
    assert scores[1].log_prob > scores[0].log_prob


def test_a_file_or_its_outputs_name_chooses_the_language(model, tmp_path):
    write_pairs(tmp_path / "app.po", [(text, "") for text in TEXTS], ("fr", "de"))
    model.translate_file(tmp_path / "app.po", tmp_path / "en.po")
    assert languages_of(entry.target for entry in read_entries(tmp_path / "en.po", ReadOptions())) == {"de"}
    model.translate_file(write_lines(tmp_path / "in.txt", TEXTS), tmp_path / "out.de.txt")
    assert languages_of((tmp_path / "out.de.txt").read_text().splitlines()) == {"de"}
    with pytest.raises(nmt_tf.UserError, match="names a language that the model lacks"):
        model.translate_file(tmp_path / "in.txt", tmp_path / "it.txt")


def test_each_direction_has_its_scores(run):
    (validation,), final = run.validations, json.loads((run.path / "scores.json").read_text())["export"]
    assert validation["bleu"] == pytest.approx((validation["bleu/fr-en"] + validation["bleu/fr-de"]) / 2)
    scores = nmt_tf.score_files(model=run.path / "export", test=run.path.parent / "test.tsv")
    assert list(scores["directions"]) == ["fr-en", "fr-de"] and scores["chrf"] == pytest.approx(final["chrf"])
    assert min(own["chrf"] for own in scores["directions"].values()) > 25


def test_the_server_takes_the_language_from_the_request(run, model, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with nmt_tf.Server(run.path, port=0) as server:

        def ask(path, **fields):
            request = urllib.request.Request(
                server.url + path, json.dumps(fields).encode(), {"Content-Type": "application/json"}
            )
            with urllib.request.urlopen(request, timeout=60) as response:
                return json.load(response)

        german = model.into("de").translate(TEXTS)
        assert ask("/translate", q=TEXTS, source="fr", target="de")["translatedText"] == german
        assert [row["text"] for row in ask("/v2/translate", text=TEXTS, target_lang="DE")["translations"]] == german
        assert {"code": "fr", "name": "French", "targets": ["de", "en"]} in ask("/languages")
        assert nmt_tf.connect(f"{server.url}/v1/models/nmt", target_lang="de").translate(TEXTS) == german


def test_stock_tf_serving_could_run_it(run):
    assert_servable(run.path / "export" / "1")
