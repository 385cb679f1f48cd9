"""--memory for a model whose graph cannot take it, and the contexts of a memory that is built in."""

import polib
import pytest

import nmt_tf
from nmt_tf.corpus.memory import load_memory, read_memory, save_memory
from nmt_tf.formats.entries import ReadOptions, memory_context
from nmt_tf.translation.hints import Hint
from tests.translation.echo_model import echo_export

CATALOGUE = r"""
msgid ""
msgstr "Language: fr\nContent-Type: text/plain; charset=UTF-8\nPlural-Forms: nplurals=2; plural=(n > 1);\n"

msgctxt "door"
msgid "Close"
msgstr "Fermer"

msgctxt "distance"
msgid "Close"
msgstr "Proche"

msgid "%d fish"
msgid_plural "%d fish"
msgstr[0] "%d poisson"
msgstr[1] "%d poissons"

msgctxt "menu"
msgid "Save"
msgstr "Sauver"
"""
WANTED = {
    ("Close", "door", None): "Fermer",
    ("Close", "distance", None): "Proche",
    ("%d fish", None, 0): "%d poisson",
    ("%d fish", None, 1): "%d poissons",
    ("Save", "toolbar", None): "Sauver",
}


def saved(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return str(path)


@pytest.mark.parametrize("ending", [".po", ".mo"])
@pytest.mark.parametrize("is_built_in", [True, False])
def test_a_catalogues_contexts_reach_the_translation(ending, is_built_in, tmp_path, monkeypatch):
    file = saved(tmp_path / "fr.po", CATALOGUE)
    if ending == ".mo":
        polib.pofile(file).save_as_mofile(file := str(tmp_path / "fr.mo"))
    save_memory(read_memory([file], ReadOptions("en", "fr")), tmp_path / "stored.json")
    export, _ = echo_export(tmp_path, monkeypatch, load_memory(tmp_path / "stored.json") if is_built_in else None)
    translator = nmt_tf.Translator(model=export, **{} if is_built_in else {"memory": file})
    hints = [Hint(memory_context(*key[1:])) for key in WANTED]
    rows = translator.rows("", {"text": [key[0] for key in WANTED]}, hints=hints)
    assert [(row["translation"], row["match"]) for row in rows] == [(target, 1) for target in WANTED.values()]
    assert translator.results(["Close"])[0].match < 1


def test_it_outranks_an_exports_own_and_is_scored(tmp_path, monkeypatch):
    own = read_memory([saved(tmp_path / "fr.po", CATALOGUE)], ReadOptions("en", "fr"))
    export, _ = echo_export(tmp_path, monkeypatch, own)
    memory = saved(tmp_path / "new.tsv", "Save\tEnregistrer le tout ici\n")
    assert nmt_tf.Translator(model=export, memory=memory).translate(["Save"]) == ["Enregistrer le tout ici"]
    monkeypatch.setattr("nmt_tf.translation.evaluation.baselines", lambda *_: {})  # which would trace a graph
    assert nmt_tf.score_files(model=export, test=memory, memory=memory)["chrf"] == 100
    assert nmt_tf.score_files(model=export, test=memory)["chrf"] < 50
    with pytest.raises(nmt_tf.UserError, match="cannot remove"):
        nmt_tf.Translator(model=export, memory=[])


def test_each_language_of_a_multilingual_model_gets_its_own_memory(tmp_path, monkeypatch):
    export, _ = echo_export(tmp_path / "export", monkeypatch, target_lang="fr,de,es")
    saved(tmp_path / "locale" / "fr.po", CATALOGUE)
    saved(tmp_path / "locale" / "de.po", 'msgid "Save"\nmsgstr "Speichern"\n')
    translator = nmt_tf.Translator(model=export, memory=tmp_path / "locale")
    assert [translator.into(code).translate(["Save"])[0] for code in ("fr", "de", "es")] == [
        "Sauver",
        "Speichern",
        "SAVE",
    ]
    assert translator.translate([">>de<< Save", ">>fr<< Save"]) == ["Speichern", "Sauver"]


def test_a_file_that_names_no_language_is_only_for_the_chosen_one(tmp_path, monkeypatch):
    export, _ = echo_export(tmp_path / "export", monkeypatch, target_lang="fr,de")
    memory = saved(tmp_path / "pairs.tsv", "Save it\tSpeichern\n")
    with pytest.raises(nmt_tf.UserError, match="does not say which"):
        nmt_tf.Translator(model=export, memory=memory)
    translator = nmt_tf.Translator(model=export, memory=memory, target_lang="de")
    assert translator.translate(["Save it", ">>fr<< Save it"]) == ["Speichern", "SAVE IT"]


def test_each_language_gets_its_own_terms(tmp_path, monkeypatch):
    export, _ = echo_export(tmp_path / "export", monkeypatch, target_lang="fr,de")
    glossary = saved(tmp_path / "terms.tsv", "en\tfr\tde\nfile\tfichier\tDatei\n")
    translator = nmt_tf.Translator(model=export, glossary=glossary)
    sent = [translator.into(code).prepare("", {"text": ["A file"]}).columns["glossary"] for code in ("fr", "de")]
    assert sent == [["file\tfichier"], ["file\tDatei"]]
