"""Translated pages and DOCX files as a corpus and as a memory."""

import os
import subprocess
import sys

import docx
import pytest

import nmt_tf
from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.aligning.blocks import align_blocks
from nmt_tf.corpus.aligning.tags import with_shared_tags
from nmt_tf.corpus.documents import paired_names, partners
from nmt_tf.corpus.loading import load_corpus
from nmt_tf.corpus.memory import read_memory
from nmt_tf.corpus.store import Store
from nmt_tf.formats.entries import ReadOptions, Reason
from tests.support import ROOT

EN_FR = ReadOptions("en", "fr")
LANGUAGES = {"source_lang": "en", "target_lang": "fr"}
GUIDE = [  # blocks of sentence pairs
    [("Installing the printer", "Installation de l'imprimante")],
    [
        ("Unpack the 3 boxes.", "Déballez les 3 cartons."),
        (
            "Put the printer on a stable table, away from windows and radiators.",
            "Posez l'imprimante sur une table stable, loin des fenêtres et des radiateurs.",
        ),
    ],
    [("Connect the cable. Wait 20 seconds.", "Branchez le câble et attendez 20 secondes.")],
    [("Is the light green?", "Le voyant est-il vert ?"), ("Then print a page.", "Imprimez alors une page.")],
    [
        (
            "The cartridge contains enough ink for about 1500 pages of normal text.",
            "La cartouche contient assez d'encre pour environ 1500 pages de texte normal.",
        )
    ],
]
PAIRS = [pair for block in GUIDE for pair in block]
ENGLISH, FRENCH = ([" ".join(pair[side] for pair in block) for block in GUIDE] for side in (0, 1))
RECIPE = [
    "Une tarte aux pommes comme en faisait ma grand-mère",
    "Il faut 6 pommes, du beurre et de la farine.",
    "Étalez la pâte dans un moule, piquez-la, puis disposez les fruits en rosace en partant du bord.",
    "Faites cuire 45 minutes.",
    "Servez tiède avec de la crème.",
]


def saved(path, blocks):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".docx":
        document = docx.Document()
        for block in blocks:
            document.add_paragraph(block)
        document.save(path)
    else:
        form = "<p>{}</p>\r\n" if path.suffix == ".html" else "{}\r\n\r\n"
        path.write_text("".join(map(form.format, blocks)), encoding="utf-8-sig")
    return str(path)


def all_pairs(**flags):
    data = nmt_tf.audit(**flags).data
    return sorted(data["train"] + data["valid"])


@pytest.mark.parametrize("ending", [".html", ".md", ".docx"])
def test_two_files_give_their_sentence_pairs_without_what_the_translator_added(ending, tmp_path):
    note = "Note du traducteur : ce modèle n'est plus vendu en Belgique depuis 2019, ni en Suisse, ni au Canada."
    files = [saved(tmp_path / f"a{ending}", ENGLISH), saved(tmp_path / f"b{ending}", [*FRENCH[:2], note, *FRENCH[2:]])]
    assert list(read_memory(files, EN_FR)) == PAIRS


def test_every_way_to_name_them_gives_the_same_corpus(tmp_path):
    files = saved(tmp_path / "en" / "a.html", ENGLISH), saved(tmp_path / "fr" / "a.html", FRENCH)
    folders = tmp_path / "en", tmp_path / "fr"
    assert all_pairs(train=files) == sorted(PAIRS)
    for flags in (
        {"train": folders[::-1]},
        {"train": tmp_path},
        {"train_source": folders[0], "train_target": folders[1]},
    ):
        assert all_pairs(**flags, **LANGUAGES) == sorted(PAIRS)
    with pytest.raises(nmt_tf.UserError, match="a document has one language"):
        nmt_tf.audit(train=files[0])


def test_a_multilingual_run_takes_each_language_of_a_site(tmp_path):
    for name, blocks in {"a.md": ENGLISH, "a.fr.md": FRENCH, "a.de.md": [f"Ja, {text}" for text in FRENCH]}.items():
        saved(tmp_path / name, blocks)
    corpus = load_corpus(DataConfig(train=str(tmp_path), source_lang="en", target_lang="fr,de"))
    assert {part.direction[1]: part.findings.files[0][-7:] for part in corpus.parts} == {
        "fr": "a.fr.md",
        "de": "a.de.md",
    }


def test_unrelated_untranslated_and_lone_pages_give_no_pairs_and_are_named(tmp_path, caplog):
    older = [text.replace("printer", "device") for text in ENGLISH]
    for name, blocks in {"good": FRENCH, "unrelated": RECIPE, "copied": older}.items():
        saved(tmp_path / "en" / f"{name}.html", ENGLISH)
        saved(tmp_path / "fr" / f"{name}.html", blocks)
    saved(tmp_path / "en" / "new.html", ENGLISH)
    saved(tmp_path / "fr" / "how-to.html", FRENCH)
    corpus = load_corpus(DataConfig(train=(tmp_path / "en", tmp_path / "fr"), clean=False))
    assert sorted([*corpus.train, *corpus.valid]) == sorted(PAIRS)
    assert corpus.findings[0].counts[Reason.UNTRANSLATED] >= len(PAIRS)
    for told in ("new.html has no partner", "how-to.html has no", "unrelated.html does not", "copied.html is an untr"):
        assert told in caplog.text
    assert "good.html" not in caplog.text


def test_blocks_are_linked_by_their_numbers():
    links = align_blocks(ENGLISH, FRENCH[:1] + FRENCH[2:])
    assert {(link.sources[0], link.targets[0]) for link in links} >= {(2, 1), (3, 2), (4, 3)}
    assert align_blocks(ENGLISH, RECIPE) == align_blocks(ENGLISH, []) == align_blocks([], []) == []


def test_a_shared_menu_and_pattern_of_headings_do_not_make_a_translation():
    ours = ["Home", "Table of contents", "1.1. Is Acme free?", "1.2. Where can I download Acme for Linux?"]
    theirs = ["Accueil", "Table des matières", "4.1. Qui écrit Acme ?", "4.2. Acme marche-t-il sous Linux ou BSD ?"]
    assert align_blocks(ours + ENGLISH, theirs + RECIPE) == []


def test_files_are_partners_whatever_language_their_paths_name(tmp_path, caplog):
    names = ["a.en.html", "fr/a.fr.html", "sub/b.md", "fr/sub/b_fr-CA.md", "fr/sub/b_fr.md", "de/a.de.html", "~$c.docx"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a.html").symlink_to("a.en.html")
    found = partners(tmp_path, tmp_path / "fr", ("en", "fr"), warns=True)
    assert [str(file.relative_to(tmp_path)) for pair in found for file in pair] == [*names[:3], names[4]]
    assert len(caplog.messages) == 1 and "b_fr-CA.md" in caplog.text


def test_readmes_do_not_turn_folders_of_pairs_into_documents(tmp_path):
    folders = [tmp_path / "one", tmp_path / "two"]
    for folder in folders:
        saved(folder / "README.md", ENGLISH), saved(folder / "NEWS.md", ENGLISH), (folder / "fr.po").touch()
    assert paired_names(folders, [("en", "fr")]) == folders


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (("<tag3>a</tag3> {tag4}", "{tag1} <tag2>b</tag2>"), ("<tag1>a</tag1> {tag2}", "{tag2} <tag1>b</tag1>")),
        (("a</tag1> <tag2>b</tag2> {tag3}", "c {tag1} <tag2>d"), ("a b {tag1}", "c {tag1} d")),
        (("run {tag1}", "lancez ls"), None),
    ],
)
def test_a_pairs_tags_have_the_same_numbers_on_both_sides(pair, expected):
    assert with_shared_tags(*pair) == expected


def test_a_memory_leaves_out_a_pair_whose_codes_may_have_changed_places(tmp_path):
    pair = "Replace `old` with `new` everywhere.", "Mettez partout `new` à la place de `old`."
    files = saved(tmp_path / "en.md", [*ENGLISH, pair[0]]), saved(tmp_path / "fr.md", [*FRENCH, pair[1]])
    assert list(read_memory(files, EN_FR)) == PAIRS and len(all_pairs(train=files)) == len(PAIRS) + 1


def test_a_resumed_run_gets_the_same_pairs_and_notices_an_edited_page(tmp_path):
    saved(tmp_path / "en" / "a.html", ENGLISH), saved(tmp_path / "fr" / "a.html", FRENCH)
    flags, store = {"train_source": f"{tmp_path}/en", "train_target": f"{tmp_path}/fr"}, Store(tmp_path / "s", True)
    first = load_corpus(DataConfig(**flags), store=store)
    script = f"from nmt_tf.corpus.loading import *; print(load_corpus(DataConfig(**{flags})).fingerprint)"
    other = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert other.decode().strip() == first.fingerprint
    saved(tmp_path / "fr" / "a.html", [text.replace("vert", "bleu") for text in FRENCH])
    edited = load_corpus(DataConfig(**flags), store=store)
    assert first.fingerprint != edited.fingerprint and "" != first.files_checksum != edited.files_checksum


@pytest.mark.slow
def test_an_encoder_of_another_kind_is_refused_in_one_line(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "t5"}')
    files = saved(tmp_path / "en.md", ENGLISH), saved(tmp_path / "fr.md", FRENCH)
    with pytest.raises(nmt_tf.UserError, match="is no BERT or XLM-R"):
        nmt_tf.audit(train=files, encoder=tmp_path)
