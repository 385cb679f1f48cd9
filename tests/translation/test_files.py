"""Which files are translated, and into which form of a language."""

import pytest

from nmt_tf.config.translating import FileOptions
from nmt_tf.errors import UserError
from nmt_tf.formats import read_entries
from nmt_tf.formats.catalogues import source_catalogue
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.formats.languages import matching
from nmt_tf.translation.folders import translate_folder
from nmt_tf.translation.translator import Translator
from tests.formats.scripted import Scripted, translate_saved
from tests.formats.test_reading import xliff_1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.py", "pass\n"),
        ("a.notes", "---\nauthor: Ann\n---\nHello.\n"),
        ("a.notes", "Type this.\n\n```\nls\n```\n"),
        ("a.pl", "#!/usr/bin/perl\n"),
        ("a.cs", "using System;\nclass A\n{\n  int b = 1;\n}\n"),
        ("a.conf", "[main]\nname = Shop\n"),
        ("a.ui", '<?xml version="1.0"?><ui/>'),
    ],
)
def test_code_and_markup_of_an_unknown_ending_are_refused(tmp_path, name, content):
    with pytest.raises(UserError, match="holds code or markup"):
        translate_saved(tmp_path, name, content)
    assert translate_saved(tmp_path, "a.txt", content)[1].texts


def test_a_corpus_is_not_taken_for_code(tmp_path):
    lines = "import the file.\n<b>Open</b> it\nSet a = 1 (or more);\nclass of ships\nOne: two\n"
    assert translate_saved(tmp_path, "test.cs", lines)[1].texts == 5


def test_a_programs_settings_in_a_folder_are_copied(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("package.json", "tsconfig.base.json", "texts.json"):
        (tmp_path / "in" / name).write_text('{"name": "shop"}')
    translate_folder(Translator(Scripted()), FileOptions(str(tmp_path / "in"), str(tmp_path / "out")))
    assert [path.name for path in (tmp_path / "out").glob("[!.]*") if "SHOP" in path.read_text()] == ["texts.json"]
    assert len(list((tmp_path / "out").glob("[!.]*"))) == 3


NLLB = ["por_Latn", "zho_Hans", "zho_Hant", "heb_Hebr", "kor_Hang", "srp_Cyrl"]


@pytest.mark.parametrize(
    ("wanted", "offered", "expected"),
    [
        ("pt_BR", NLLB, ["por_Latn"]),
        ("zh_CN", NLLB, ["zho_Hans"]),
        ("zh", NLLB, ["zho_Hans"]),
        ("zh-HK", NLLB, ["zho_Hant"]),
        ("iw", NLLB, ["heb_Hebr"]),
        ("ko-KR", NLLB, ["kor_Hang"]),
        ("sr@latin", NLLB, []),
        ("zh-Hant", ["zh"], []),
        ("zh-Hant", ["zh", "zh_TW"], ["zh_TW"]),
        ("zh", ["zh_TW"], ["zh_TW"]),
        ("en", ["en-US", "en-GB"], ["en-US", "en-GB"]),
        ("en-GB", ["en-US"], []),
    ],
)
def test_codes_match_by_their_likely_script_and_their_region(wanted, offered, expected):
    assert matching(wanted, offered) == expected


@pytest.mark.parametrize(
    ("model", "output", "locale"),
    [
        ("pt", "app_pt_BR.arb", "pt_BR"),
        ("pt-BR", "app_pt.arb", "pt"),
        ("por_Latn", "new.arb", "pt"),
        ("en", "app_en_GB.arb", "en_GB"),
        ("fr", "app_fr_Copy.arb", "fr"),
        ("zho_Hans,zho_Hant", "app_zh_TW.arb", "zh_TW"),
    ],
)
def test_a_file_states_its_own_locale(tmp_path, model, output, locale):
    model = Scripted(str, ("en", model))
    result, _ = translate_saved(tmp_path, "app_en.arb", '{"@@locale": "en", "a": "b"}', model, output)
    assert f'"@@locale": "{locale}"' in result and model.asked in (["b"], [">>zho_Hant<< b"])


def test_a_model_does_not_write_its_script_into_the_file_of_another(tmp_path):
    model = Scripted(languages=("en", "zh"))
    with pytest.raises(UserError, match="into zh-Hant, and the model into zh"):
        translate_saved(tmp_path, "en.json", '{"a": "b"}', model, "zh-Hant.json")
    with pytest.raises(UserError, match="into zh_TW, and the model"):
        translate_saved(tmp_path, "a.po", 'msgid ""\nmsgstr "Language: zh_TW\\n"\n', model)
    with pytest.raises(UserError, match="must be one of the model's"):
        Translator(model, languages=("", "zh-Hant"))


@pytest.mark.parametrize(
    ("language", "source", "target"),
    [
        ("he", "values/strings.xml", "values-iw/strings.xml"),
        ("id", "values/strings.xml", "values-in/strings.xml"),
        ("sr-Latn", "values/strings.xml", "values-b+sr+Latn/strings.xml"),
        ("es", "en.json", "es-419.json"),
    ],
)
def test_a_catalogue_finds_its_source_however_its_path_spells_the_language(tmp_path, language, source, target):
    for path in (tmp_path / source, tmp_path / target):
        path.parent.mkdir(exist_ok=True)
        path.write_text("<resources/>" if path.suffix == ".xml" else "{}")
    assert source_catalogue(tmp_path / target, ("en", language)) == tmp_path / source


def test_a_target_that_is_too_wide_gives_way_to_an_alternative_or_gets_a_note(tmp_path):
    units = {'maxwidth="9" size-unit="char"': "Cut {n}", 'maxbytes="7"': "Edit", 'maxwidth="3" size-unit="em"': "Undo"}
    content = xliff_1("".join(f"<trans-unit {own}><source>{text}</source></trans-unit>" for own, text in units.items()))
    answers = {"Cut %(tag1)d": ["Découper %(tag1)d", "Ôter", "Ôter %(tag1)d"], "Edit": "Rédiger", "Undo": "Annuler"}
    result, _ = translate_saved(tmp_path, "a.xlf", content, Scripted(answers))
    assert ">Ôter {n}</target>" in result and "Annuler</target></trans-unit>" in result
    assert 'Rédiger</target><note from="nmt_tf">too long: 8 bytes, where 7 fit</note>' in result


def test_json_lines_may_differ_in_their_keys(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"en": "a", "de": "b"}\n{"fr": "d", "id": 1, "en": "c"}\n{"en": "e"}\n')
    entries = list(read_entries(path, ReadOptions("en", "fr")))
    assert len(entries) == 3 and [entry[:3] for entry in entries if entry.target] == [(2, "c", "d")]
    with pytest.raises(UserError, match="line 2"):
        list(read_entries(path, ReadOptions("en", "es")))
