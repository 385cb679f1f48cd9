"""Updates, case by case: each format's own ways, the report, trees of languages, and the safety of files."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import threading
from pathlib import Path

import docx
import polib
import pytest

import nmt_tf
from nmt_tf.errors import UserError
from nmt_tf.formats.languages import split_prefix
from nmt_tf.formats.updating.base import Pair
from nmt_tf.translation.product_names import product_name
from nmt_tf.translation.translator import Translator
from tests.formats.sample_files import SAMPLES
from tests.formats.scripted import Scripted, loud, translate_saved
from tests.formats.structures import read
from tests.support import ROOT, call_command
from tests.translation.updated_files import PO_HEADER, WRITERS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Tests work in it. A --model such as "to/fr,de" is a scripted one for those languages."""
    monkeypatch.chdir(tmp_path)

    def model_of(given):
        return Scripted(lambda text: loud(split_prefix(text)[1]), ("en", Path(given["model"]).name))

    monkeypatch.setattr("nmt_tf.api.model_of", model_of)


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def text(name):
    return Path(name).read_text()


def edit(name, old, new):
    assert old in text(name)
    save(name, text(name).replace(old, new))


def update(source, output, model=None, **flags):
    translator = nmt_tf.Translator(model="fr")
    translator.model = model or translator.model
    return translator.translate_file(source, output, **flags)


def counts(report):
    return {name: count for name, count in report.counts.items() if count}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_left_alone_until_its_source_changes(name):
    save(name, SAMPLES[name][0])
    update(name, output := f"fr.{name}")
    first = Path(output).read_bytes()
    report = update(name, output)
    assert (report.texts, counts(report).keys(), Path(output).read_bytes()) == (0, {"kept"}, first)
    Path(f".{output}.nmt_tf").unlink()
    assert update(name, output, dry_run=True).pending
    report = update(name, output)
    assert (report.texts, Path(output).read_bytes()) == (0, first) and report.counts["flagged"] == report.counts["kept"]


def test_a_page_keeps_what_a_person_did_around_a_change():
    save("en.md", "1. Pay first.\n2. Then wait.\n\nSee [this](a) now.\n\n```\n# list them\nls\n```\n\nKept 30 days.\n")
    update("en.md", "fr.md")
    for old, new in {
        "PAY FIRST": "Payez\n   d'abord",
        "SEE": "Voir",
        "list them": "les lister",
        "KEPT": "Gardé",
    }.items():
        edit("fr.md", old, new)
    save("fr.md", "Traduit par Ann.\n\n" + text("fr.md"))
    save(
        "en.md",
        "1. Log in.\n2. Pay first.\n3. Then\n   wait.\n\n"
        "See [this](b) now.\n\n```\n# list them\nls -l\n```\n\nKept 7 days.\n",
    )
    report = update("en.md", "fr.md", model := Scripted())
    assert text("fr.md") == (
        "Traduit par Ann.\n\n1. LOG IN.\n2. Payez\n   d'abord.\n3. THEN WAIT.\n\nVoir [THIS](b) NOW.\n\n"
        "```\n# les lister\nls -l\n```\n\nKEPT 7 DAYS.\n"
    )
    assert model.asked == ["Log in.", "Kept 7 days."] and '"displaced": "Gardé 30 DAYS."' in text(".fr.md.nmt_tf")
    assert ("obsolete", 13, "Kept 30 days.", "Gardé 30 DAYS.") in [own[:4] for own in report.strings]


def test_a_correction_is_known_between_a_removed_block_and_a_note():
    save("en.md", "Open the small red window.\n\nClose the small red door for 30 days.\n")
    update("en.md", "fr.md")
    save("fr.md", "Fermez THE SMALL RED DOOR FOR 30 DAYS.\n\nUne note de la traductrice.\n")
    edit("en.md", "30", "7")
    update("en.md", "fr.md")
    assert "30" not in text("fr.md") and "Une note" in text("fr.md")


def test_a_page_without_a_record_keeps_its_text_and_gets_what_it_lacks():
    save("en.md", "# Setup\n\nRun `make` in the folder of the program.\n\n## Limits\n\nAt most 30 files.\n")
    save("fr.md", "# Installation\n\n## Limites\n\nAu plus 30 fichiers.\n")
    assert counts(update("en.md", "fr.md")) == {"kept": 3, "flagged": 3, "new": 1}
    assert (
        text("fr.md")
        == "# Installation\n\nRUN `make` IN THE FOLDER OF THE PROGRAM.\n\n## Limites\n\nAu plus 30 fichiers.\n"
    )
    edit("en.md", "30", "7")
    update("en.md", "fr.md")
    assert text("fr.md").endswith("AT MOST 7 FILES.\n") and "Au plus 30 fichiers." in text(".fr.md.nmt_tf")


def test_a_word_document_that_a_person_saved_is_kept_beside_its_update():
    save("en.docx", SAMPLES["a.docx"][0])
    update("en.docx", "fr.docx")
    for name, change in (
        ("fr.docx", lambda own: own.paragraphs[2].add_run(" Merci.")),
        ("en.docx", lambda own: own.add_paragraph("More.")),
    ):
        change(document := docx.Document(name))
        document.save(name)
    earlier = Path("fr.docx").read_bytes()
    assert update("en.docx", "fr.docx").texts == 1
    old, new = (read("a.docx", content).texts for content in (earlier, Path("fr.docx").read_bytes()))
    assert new == [*old, "MORE."] and [path.read_bytes() for path in Path().glob(".fr.*.docx")] == [earlier]


def test_only_peoples_current_translations_are_a_memory_and_a_changed_one_is_a_hint(monkeypatch):
    save("en.json", json.dumps({"a": "One", "b": "Two", "c": "Three", "d": "Four"}))
    save("fr.json", json.dumps({"a": "Sans preuve"}))
    update("en.json", "fr.json")
    edit("fr.json", '"TWO"', '"Deux"')
    edit("fr.json", '"THREE"', '"Trois"')
    save("en.json", json.dumps({"a": "One", "b": "Two", "c": "Three more", "d": "Four", "e": "Two", "f": "One"}))
    rows, seen = Translator.rows, []
    monkeypatch.setattr(Translator, "rows", lambda *given: (seen.extend(given[4]), rows(*given))[1])
    assert counts(update("en.json", "fr.json")) == {"kept": 3, "exact": 1, "new": 2, "flagged": 2, "obsolete": 1}
    assert list(json.loads(text("fr.json")).values()) == ["Sans preuve", "Deux", "THREE MORE", "FOUR", "Deux", "ONE"]
    assert [hint.old_pair for hint in seen] == [("Three", "Trois"), None, None]


@pytest.mark.parametrize("ending", ["md", "json"])
def test_a_refused_text_takes_the_place_of_a_stale_one_and_is_tried_again(ending):
    for sentence, translate in (("Old <b>one</b>", loud), ("New <b>one</b>", lambda text: "")):
        save(f"en.{ending}", WRITERS[ending]([(5, sentence)]))
        report = update(f"en.{ending}", f"fr.{ending}", Scripted(translate))
    assert len(report.refused) == 1 and "New <b>one" in text(f"fr.{ending}")
    assert update(f"en.{ending}", f"fr.{ending}").texts == 1 and "NEW <b>ONE" in text(f"fr.{ending}")


def release(ending, *sentences, **flags):
    save(f"en.{ending}", WRITERS[ending](list(zip((5, 10, 15, 25), sentences, strict=False))))
    return update(f"en.{ending}", f"fr.{ending}", **flags)


def flagged(report):
    return [(own.status, own.target) for own in report.strings if own.note]


KEPT, DELETED = "Backups are kept for 30 days.", "Backups are deleted after 7 days."


@pytest.mark.parametrize("ending", ["md", "json"])
class TestTextThatReturns:
    @pytest.mark.parametrize("overwrite", [False, True])
    def test_the_models_old_text_is_replaced_each_time(self, ending, overwrite):
        release(ending, KEPT)
        copy = text(f"fr.{ending}")
        release(ending, DELETED, overwrite=overwrite)
        right = text(f"fr.{ending}")
        for _ in range(2):
            save(f"fr.{ending}", copy)
            assert release(ending, DELETED, dry_run=True).pending
            assert release(ending, DELETED).texts == 1 and text(f"fr.{ending}") == right

    def test_a_persons_old_text_stays_flagged_if_it_is_put_back_twice(self, ending):
        release(ending, KEPT)
        edit(f"fr.{ending}", KEPT.upper(), old := "Gardées un mois.")
        copy = text(f"fr.{ending}")
        release(ending, DELETED)
        for status in ("obsolete", "kept"):
            save(f"fr.{ending}", copy)
            assert flagged(release(ending, DELETED)) == [(status, old)]
            assert (old in text(f"fr.{ending}")) == (status == "kept")

    @pytest.mark.parametrize(
        ("source", "written", "status"),
        [
            (DELETED, "BACKUPS ARE gardées FOR 30 DAYS.", "obsolete"),
            (DELETED, "Les copies restent 30 jours.", "kept"),
            (DELETED, "BACKUPS ARE KEPT FOR 7 DAYS.", "kept"),
            ("Backups are not kept for 30 days.", "BACKUPS ARE KEPT FOR 30 jours.", "kept"),
            (DELETED, "BACKUPS ARE effacées AFTER 7 DAYS.", None),
            (DELETED, "Les copies partent en une semaine.", None),
        ],
    )
    def test_an_edit_is_trusted_unless_it_is_more_like_the_old_text(self, ending, source, written, status):
        release(ending, KEPT)
        release(ending, source)
        edit(f"fr.{ending}", source.upper(), written)
        assert bool(release(ending, source, dry_run=True).pending) == bool(status)
        report = release(ending, source, source)
        assert flagged(report) == ([(status, written)] if status else [])
        assert report.counts["exact"] == (status is None), "only a trusted text is a memory"
        assert written in text(f".fr.{ending}.nmt_tf" if status == "obsolete" else f"fr.{ending}")

    def test_a_persons_text_may_return_with_its_source(self, ending):
        release(ending, KEPT)
        edit(f"fr.{ending}", KEPT.upper(), "Gardées un mois.")
        copy = text(f"fr.{ending}")
        release(ending, DELETED)
        release(ending, KEPT)
        save(f"fr.{ending}", copy)
        assert counts(release(ending, KEPT)) == {"kept": 1} and text(f"fr.{ending}") == copy

    def test_a_label_may_be_left_untranslated_but_a_sentence_is_flagged(self, ending):
        release(ending, *(sentences := ("Email", KEPT, "Open", "Close")))
        for sentence in sentences[:2]:
            edit(f"fr.{ending}", sentence.upper(), sentence)
        for _ in range(2):
            assert flagged(release(ending, *sentences)) == [("kept", KEPT)]

    def test_the_record_forgets_the_oldest_texts(self, ending, monkeypatch):
        monkeypatch.setattr("nmt_tf.formats.updating.record._SPARE_FORMER", 1)
        for days in range(10, 20):
            release(ending, f"Kept {days} days.")
        record = text(f".fr.{ending}.nmt_tf")
        assert "Kept 16 days" in record and "Kept 11 days" not in record


def test_an_older_copy_brings_no_old_command_or_address_back():
    save("en.md", "See [this](old).\n\n```\nrm old\n```\n")
    update("en.md", "fr.md")
    copy = text("fr.md")
    for old, new in (("rm old", "ls"), ("(old)", "(new)")):
        edit("en.md", old, new)
        update("en.md", "fr.md")
        right = text("fr.md")
        save("fr.md", copy)
        update("en.md", "fr.md")
        assert text("fr.md") == right


def test_a_catalogue_of_copied_sources_is_flagged():
    save("fr.po", PO_HEADER + '\nmsgid "Open"\nmsgstr "Open"\n\nmsgid "Close"\nmsgstr "Close"\n')
    assert flagged(update("fr.po", "fr.po")) == [("kept", "Open"), ("kept", "Close")]


@pytest.mark.parametrize("ending", sorted(WRITERS.keys() - {"docx", "txt"}))
def test_a_conflict_that_a_merge_left_stops_the_update(ending):
    release(ending, KEPT)
    save(name := f"fr.{ending}", conflict := f"\n<<<<<<< HEAD\n{text(name)}\n=======\nAutre\n>>>>>>> theirs\n")
    with pytest.raises(UserError, match=f"{name}, line 2: a merge left a conflict"):
        release(ending, DELETED)
    assert text(name) == conflict


def test_a_page_may_show_conflict_markers_as_its_source_does_or_did():
    example = "\n```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> theirs\n```\n"
    for page in (f"One\n{example}", f"Two\n{example}", "Three\n"):
        save("en.md", page)
        assert update("en.md", "fr.md").texts == 1


def test_each_form_of_a_replaced_guess_is_reported():
    save("fr.po", PO_HEADER + '\n#, fuzzy\n#| msgid "Cat"\nmsgid "Dog"\nmsgid_plural "Dogs"\n'
         'msgstr[0] "Chat"\nmsgstr[1] "Chats"\n')  # fmt: skip
    assert counts(update("fr.po", "fr.po", Scripted(lambda text: "%s"))) == {"refused": 2}
    assert flagged(update("fr.po", "fr.po")) == [("obsolete", "Chat"), ("obsolete", "Chats")]


def test_a_guess_of_msgmerge_is_replaced_and_a_draft_is_not():
    save("fr.po", PO_HEADER + '\n# nmt_tf: check: old\n# Mine\nmsgid "Close"\nmsgstr ""\n'
         '\n#, fuzzy\nmsgid "Draft"\nmsgstr "Brouillon"\n'
         '\n#, fuzzy\n#| msgid ""\n#| "Save it"\nmsgid "No state"\nmsgstr "Enregistrer"\n')  # fmt: skip
    assert counts(update("fr.po", "fr.po")) == {"new": 2, "kept": 1, "flagged": 2, "obsolete": 1}
    assert [(own.msgstr, own.tcomment, own.previous_msgid) for own in polib.pofile("fr.po")] == [
        ("CLOSE", "Mine", None),
        ("Brouillon", "", None),
        ("NO STATE", 'nmt_tf replaced "Enregistrer", for "Save it"', None),
    ]
    assert update("fr.po", "fr.po").texts == 0


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
def test_an_entry_returns_with_its_translation_and_a_new_plural_keeps_the_old_text():
    entries = {name: f'\nmsgctxt "{name}"\nmsgid "Open"\nmsgstr ""\n' for name in "ab"}
    save("fr.po", PO_HEADER + entries["a"].replace('""', '"Ouvrir"') + entries["b"].replace('""', '"Ouvert"'))
    plural = entries["b"].replace('msgstr ""', 'msgid_plural "Opens"\nmsgstr[0] ""\nmsgstr[1] ""')
    for template in (plural, entries["a"] + plural):
        save("a.pot", PO_HEADER + template)
        update("a.pot", "fr.po")
        subprocess.run(["msgfmt", "fr.po"], check=True)
    one, other = polib.pofile("fr.po")
    assert (one.msgstr, one.obsolete, one.fuzzy) == ("Ouvrir", False, False) and "Ouvert" in other.tcomment


def test_the_source_languages_empty_catalogue_is_a_template_and_is_never_filled():
    save("en.po", WRITERS["po"]([(1, "Open")]).replace(b'msgstr "C', b'msgstr "Language: en\\nC'))
    assert [update("en.po", "fr.po").texts for _ in range(2)] == [1, 0] and "Language: fr" in text("fr.po")
    with pytest.raises(UserError, match="into en"):
        update("en.po", "en.po")


def test_a_template_is_not_updated_from_its_translation():
    save("app.pot", template := PO_HEADER + '\nmsgid "Open"\nmsgstr ""\n\nmsgid "Close"\nmsgstr ""\n')
    save("fr.po", PO_HEADER + '\nmsgid "Open"\nmsgstr "Ouvrir"\n')
    with pytest.raises(UserError, match="swap --input and --output"):
        update("fr.po", "app.pot")
    assert text("app.pot") == template


def test_an_empty_template_does_not_make_every_entry_obsolete():
    save("app.pot", "")
    save("fr.po", catalogue := PO_HEADER + '\nmsgid "Open"\nmsgstr "Ouvrir"\n')
    with pytest.raises(UserError, match="has no entries"):
        update("app.pot", "fr.po")
    assert text("fr.po") == catalogue


def test_the_command_counts_reports_and_checks(capsys, monkeypatch):
    row = Scripted._row
    monkeypatch.setattr(Scripted, "_row", lambda *given: row(*given) | {"warnings": "odd" * ("Two" in given[2])})
    for name in ("a.md", "a.txt"):
        save(name, "One\n\nTwo\n")
        flags = "translate", "--model=fr", f"--input={name}", f"--output=fr.{name}"
        assert call_command(*flags, "--dry_run") == 1 and not list(Path().glob(f"*fr.{name}*"))
        assert "not up to date" in capsys.readouterr().err
        assert call_command(*flags, "--report=report.json") == 0
        assert f"{name}, line 3: odd\n0 kept, 0 exact, 0 near, " in capsys.readouterr().err
        flagged = [own for own in json.loads(text("report.json"))["strings"] if own["flagged"]]
        assert [(own["line"], own["source"], own["target"], own["note"]) for own in flagged] == [
            (3, "Two", "TWO", "odd")
        ]
    assert call_command("translate", "--model=fr", "--input=a.md", "--output=fr.a.md", "--dry_run") == 0
    assert call_command(*flags, "--report=a.md") == 1 and text("a.md") == "One\n\nTwo\n"


def test_the_summary_quotes_a_text_that_has_no_line_and_names_a_plural_once(capsys):
    plural = '\nmsgid "Dog"\nmsgid_plural "Dogs"\nmsgstr[0] "{}"\nmsgstr[1] "{}"\n'
    gone = '\nmsgid "Feed the cat\\nbefore you leave for the weekend"\nmsgstr "Nourrir le chat"\n'
    save("app.pot", PO_HEADER + plural.format("", ""))
    save("fr.po", PO_HEADER + "\n#, fuzzy" + plural.format("Chien", "Chiens") + gone)
    assert call_command("translate", "--model=fr", "--input=app.pot", "--output=fr.po") == 0
    summary = capsys.readouterr().err
    assert "fr.po, 'Feed the cat before you leave for the we...': its source changed or went" in summary
    assert summary.count("a draft that awaits review") == 1


def test_a_stored_record_is_read_and_nothing_to_do_needs_no_tensorflow():
    for name in ("records_1", "format_3"):
        with tarfile.open(ROOT / "tests" / "stored" / f"{name}.tar.xz") as archive:
            archive.extractall(name, filter="data")
    run = next(Path("format_3").rglob("config.json")).parent
    call = "nmt_tf.translate_files(model=sys.argv[1], input='a', output='b')"
    program = f"import nmt_tf, sys; print({call}.counts['kept'], 'tensorflow' in sys.modules)"
    shutil.copytree("records_1/source", "a")
    shutil.copytree("records_1/target", "b")
    result = subprocess.run(
        [sys.executable, "-c", program, run], capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
    assert result.stdout == "4 False\n", result.stderr
    edit("a/a.md", "second", "third")
    assert [own.target for own in update("a", "b").strings if own.status == "obsolete"] == ["Un second texte."]
    assert "Un texte perdu." in text("b/.a.md.nmt_tf")


@pytest.mark.parametrize(
    ("line", "said"), [("<<<<<<< HEAD", "line 3: not a line"), ('{"format_version": 2}', "upgrade")]
)
def test_a_record_that_cannot_be_read_stops_the_update(tmp_path, line, said):
    translate_saved(tmp_path, "a.json", '{"a": "b"}')
    save("out/.a.json.nmt_tf", text("out/.a.json.nmt_tf") + line)
    with pytest.raises(UserError, match=said):
        translate_saved(tmp_path, "a.json", '{"a": "c"}')


@pytest.mark.parametrize("model", ["to/fr,de", "to/{lang}"])
def test_one_command_updates_every_language_of_a_tree(model):
    save("locale/app.pot", WRITERS["po"]([(1, "Open")]))
    for language in ("fr", "de", "templates"):
        Path("locale", language).mkdir()
    report = nmt_tf.translate_files(model=model, input="locale/app.pot", output="locale/{lang}/LC_MESSAGES/app.po")
    found = {path.parts[1]: polib.pofile(str(path)) for path in Path().rglob("*.po")}
    assert {name: own.metadata["Language"] for name, own in found.items()} == {"fr": "fr", "de": "de"}
    assert report.texts == 2 and all(own[0].msgstr.endswith("OPEN") for own in found.values())


def test_a_language_that_the_model_lacks_is_reported_and_the_source_is_left_alone():
    for language in ("en", "fr", "it"):
        save(f"{language}.json", '{"a": "b"}' if language == "en" else "{}")
    report = nmt_tf.translate_files(model="fr,de", input="en.json", output="{lang}.json")
    assert [own.error[:7] for own in report.refused] == ["it.json"]
    assert (text("en.json"), text("it.json"), report.texts) == ('{"a": "b"}', "{}", 1)


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.json"])
class TestSafety:
    @pytest.fixture(autouse=True)
    def source(self, folder, name):
        save(f"en/{name}", '{"a": "b"}')

    def test_a_link_to_the_source_is_refused(self, name):
        Path(name).symlink_to(f"en/{name}")
        Path("fr").symlink_to("en")
        for output in (name, f"fr/{name}"):
            with pytest.raises(UserError, match="by a link"):
                update(f"en/{name}", output)
        assert text(f"en/{name}") == '{"a": "b"}'

    def test_a_link_in_a_folder_is_not_followed(self, name):
        save(f"en/sub/{name}", '{"a": "b"}')
        save("en/sub/picture.png", "")
        save("outside/own", "{}")
        Path("fr").mkdir()
        Path("fr/sub").symlink_to("../outside")
        Path(f"fr/{name}").symlink_to("../outside/own")
        assert len(update("en", "fr").refused) == 3
        assert [(path.name, path.read_text()) for path in Path("outside").iterdir()] == [("own", "{}")]

    def test_a_read_only_target_stays(self, name):
        save(name, "")
        Path(name).chmod(0o444)
        with pytest.raises(UserError, match="read-only"):
            update(f"en/{name}", name, model := Scripted(), overwrite=True)
        assert (text(name), model.asked) == ("", [])

    def test_what_cannot_be_read_is_reported_and_the_rest_is_done(self, name, monkeypatch):
        """The superuser may read anything, so the system's refusals are made up."""

        def refusing(function):
            def call(path, *others, **named):
                if "/en/" in str(path) and Path(path).stem == "closed":
                    raise PermissionError(13, "Permission denied", str(path))
                return function(path, *others, **named)

            return call

        for path in ("closed/a.md", "closed.md", "closed.xml", "closed.png", "z.md"):
            save(f"en/{path}", "b")
        for module, function in ((os, "scandir"), (io, "open"), (shutil, "copyfile")):
            monkeypatch.setattr(module, function, refusing(getattr(module, function)))
        assert ["Permission denied" in own.error for own in update("en", "fr").refused] == [True] * 4
        assert sorted(path.name for path in Path("fr").glob("[!.]*")) == [name, "z.md"]


def test_plain_lines_do_not_replace_a_file_that_was_saved_meanwhile():
    save("in", "a\n")
    with pytest.raises(UserError, match="was saved during"):
        update("in", "out", Scripted(lambda line: save("out", "mine") or line))
    assert text("out") == "mine"


def test_two_runs_at_once_both_count():
    save("a.xcstrings", WRITERS["xcstrings"]([(1, "Open")]))
    both_have_read = threading.Barrier(2, timeout=20)

    def run(language):
        translator = nmt_tf.Translator(model=language)
        translator.model.translate = lambda text: (both_have_read.wait(), language)[1]
        translator.translate_file("a.xcstrings", "a.xcstrings")

    other = threading.Thread(target=run, args=["de"])
    other.start()
    run("fr")
    other.join()
    assert json.loads(text("a.xcstrings"))["strings"]["k1"]["localizations"].keys() == {"en", "de", "fr"}


USES = ["Quit Beacon", "Check for updates whenever Beacon is started"]


@pytest.mark.parametrize(
    ("stated", "sources", "confirmed", "name"),
    [
        ("beacon 2.1", [*USES, "Run `beacon` or open beacon.conf"], [], "Beacon"),
        ("PACKAGE VERSION", ["Remove the Package from there", "A package"], [], ""),
        ("Beacon", [*USES, "Light a beacon"], [], ""),
        ("Beacon", ["Beacon", "Show Beacon Settings", "Beacon is started"], [], ""),
        ("Beacon", USES, [Pair("About Beacon", "À propos de Balise")], ""),
    ],
)
def test_a_product_name_is_one_that_the_strings_use_as_a_name(stated, sources, confirmed, name):
    assert product_name(stated, sources, confirmed) == name


@pytest.mark.parametrize(
    ("glossary", "is_greedy", "sent"),
    [
        ({"updates": "a"}, False, ["updates\ta", "updates\ta\nBeacon\t"]),
        ({"Beacon": "b"}, False, ["Beacon\tb"]),
        ({}, True, [""]),
    ],
)
def test_a_lost_product_name_is_sent_as_a_term_beside_the_users(glossary, is_greedy, sent):
    class Keeping(Scripted):
        is_made_greedy = is_greedy

        def call(self, signature, columns):
            terms.append(columns.get("glossary", [""])[0])
            self.translate = str if terms[-1].endswith("Beacon\t") else loud
            return super().call(signature, columns)

    terms = []
    save("a.po", WRITERS["po"](enumerate(USES)).replace(b'msgstr "C', b'msgstr "Project-Id-Version: Beacon 2\\nC'))
    report = update("a.po", "a.po", Keeping(), glossary=glossary)
    assert terms == sent and not report.refused and report.counts["flagged"] == 2 * is_greedy
    assert ("Beacon" in polib.pofile("a.po")[0].msgstr) == (len(sent) == 2)
