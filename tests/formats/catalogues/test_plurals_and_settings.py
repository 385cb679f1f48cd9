"""What a translated catalogue holds besides its words: plural forms, settings and its language."""

import json
import random
import re
import time
from pathlib import Path

import javaproperties
import pytest
import ruamel.yaml
from babel import Locale
from lxml import etree

from nmt_tf.errors import UserError
from nmt_tf.formats import read_entries
from nmt_tf.formats.catalogues.properties import JavaCatalogue
from nmt_tf.formats.entries import ReadOptions, Reason
from tests.formats.dialects.samples import PLURAL_FILES, XCODE_STRINGS, XCSTRINGS, as_xcode_writes, unit
from tests.formats.scripted import Scripted, translate_saved


def _yaml(text):
    return ruamel.yaml.YAML(typ="safe", pure=True).load(text)


_FORMS = {
    "en.json": lambda text: {key[4:]: form for key, form in json.loads(text).items() if key.startswith("dog_")},
    "en.yml": lambda text: next(iter(_yaml(text).values()))["dog"],
    "strings.xml": lambda text: {item.get("quantity"): item.text for item in etree.fromstring(text).iter("item")},
}


@pytest.mark.parametrize("name", PLURAL_FILES)
@pytest.mark.parametrize("target", ["ja", "de", "fr", "cs", "ru", "ar"])
def test_a_plural_gets_the_forms_of_the_target_language(tmp_path, name, target):
    result, report = translate_saved(tmp_path, name, PLURAL_FILES[name], Scripted(languages=("en", target)))
    forms, rule = _FORMS[name](result), Locale(target).plural_form
    assert forms.keys() == {*rule.tags, "other"} and not report.refused
    one = {"ru": forms["other"][:-1], "ja": forms["other"]}.get(target, "ONE DOG")  # in Russian, it is for 21 too
    assert forms[rule(1)] == one and forms[rule(5)].endswith(" DOGS") and result.count("sex_") == (name == "en.json")


def test_new_forms_are_laid_out_as_their_neighbours_and_reported_at_their_source(tmp_path):
    source = "en:\r\n  dog:\r\n    zero: none\r\n    one: a dog # note\r\n    other: '%{count} dogs'\r\n"
    result, _ = translate_saved(tmp_path, "a.yml", source, Scripted(str))
    assert result == source.replace("en:", "fr:").replace("    other", "    many: '%{count} dogs'\r\n    other")
    _, report = translate_saved(tmp_path, "b.yml", source, Scripted(lambda text: "x", ("en", "pl")))
    assert [refusal.line for refusal in report.refused] == [5, 5, 5]


def test_ordinals_get_the_ordinal_forms(tmp_path):
    source = json.dumps({f"n_ordinal_{form}": "no. {{count}}" for form in ("one", "two", "few", "other")})
    assert list(json.loads(translate_saved(tmp_path, "a.json", source)[0])) == ["n_ordinal_one", "n_ordinal_other"]


@pytest.mark.parametrize(("target", "added"), [("fr", {}), ("pl", {"few": "DOGS", "many": "DOGS"})])
def test_a_persons_plural_gets_only_the_forms_that_everyday_counts_need(tmp_path, target, added):
    (tmp_path / "b.yml").write_text("dog:\n  one: un\n  other: des\n")
    source, model = "dog:\n  one: dog\n  other: dogs\n", Scripted(languages=("en", target))
    assert _yaml(translate_saved(tmp_path, "a.yml", source, model, "b.yml")[0]) == {
        "dog": {"one": "un", "other": "des"} | added
    }


def test_settings_keep_their_keywords_and_patterns(tmp_path):
    settings = {"date": {"order": ["year", "day"], "long": "D MMMM YYYY", "short": "%e %b"}, "round_mode": "half"}
    settings |= {"dir": "ltr", "save.mnemonic": "s"}
    words = {"order": "order", "units": ["day"], "shortcut": "shortcut"}
    result, _ = translate_saved(tmp_path, "a.yml", json.dumps(settings | words))
    assert _yaml(result) == settings | {"order": "ORDER", "units": ["DAY"], "shortcut": "SHORTCUT"}


@pytest.mark.parametrize(
    ("target", "expected"),
    [("fr", ["dim.", "mer.", "mars", "mai"]), ("sr-Latn", ["ned", "sre", "mart", "maj"])],
)
def test_listed_days_and_months_get_the_target_languages_own_names(tmp_path, target, expected):
    source = {"abbr_day_names": ["Sun", "Wed", "Never"], "monthNames": ["March", "May"], "stars": ["Sun"]}
    result, _ = translate_saved(tmp_path, "a.json", json.dumps(source), Scripted(languages=("en", target)))
    assert json.loads(result) == {
        "abbr_day_names": [*expected[:2], "NEVER"],
        "monthNames": expected[2:],
        "stars": ["SUN"],
    }


def test_comments_in_json_stay_through_an_update(tmp_path):
    first, last = '// {\n{\n  "a": "a // b", // "c": "d",\n  /* e, */ "f": "f"', "\n}"
    result, _ = translate_saved(tmp_path, "messages.json", first + last)
    expected = first.replace("a // b", "A // B").replace(': "f"', ': "F"')
    assert result == expected + last
    assert translate_saved(tmp_path, "messages.json", f'{first}, "g": "g"{last}')[0] == f'{expected}, "g": "G"{last}'
    for kept in ('"a": "a // b"', '"f": "f"'):
        translate_saved(tmp_path / kept[1], "messages.json", first + last)
        result, _ = translate_saved(tmp_path / kept[1], "messages.json", f"{{{kept}}}")
        assert json.loads(re.sub(r'(?m)^// .|// ".*|/\*.*\*/', "", result)).keys() == {kept[1]}


def test_a_new_android_file_holds_only_what_is_translated(tmp_path):
    kept = '\n  <!-- b -->\n  <string name="b">b</string>\n  <string-array name="c"><item>c</item></string-array>'
    others = '\n  <!-- a -->\n  <string name="a" translatable="false">a</string>\n  <color name="d">#fff</color>'
    source = f'<resources>{others}{kept}\n  <string name="e">@string/b</string>\n</resources>'
    assert translate_saved(tmp_path, "a.xml", source, Scripted(str))[0] == f"<resources>{kept}\n</resources>"
    assert translate_saved(tmp_path, "a.xml", source, Scripted(str), output="a.xml")[0] == source  # or they are lost


def test_properties_are_read_as_javaproperties_reads_them():
    rng, pieces = (
        random.Random(0),
        ["a", "b", " ", "=", ":", "#", "\\\\", "\\ ", "\\\n", "\\\r\n", "\n", "\r", "\\u00e9"],
    )
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=12))
        strings = JavaCatalogue(Path("a.properties"), text.encode(), ("en", "fr")).strings
        assert {string.key[0]: string.text for string in strings} == javaproperties.loads(text), text


def test_a_long_value_in_properties_takes_linear_time():
    began = time.process_time()
    (string,) = JavaCatalogue(Path("a.properties"), b"a=" + b"word \\\n  " * 100_000, ("en", "fr")).strings
    assert string.text == "word " * 100_000 and time.process_time() - began < 2  # hours, if it were quadratic


def test_a_string_catalogue_gets_what_it_lacks_as_xcode_would_write_it(tmp_path):
    model = Scripted(languages=("en", "pl"))
    result, report = translate_saved(tmp_path, "a.xcstrings", XCSTRINGS, model)
    expected = json.loads(json.dumps(XCODE_STRINGS))
    expected["Close %@"] = {"localizations": {"pl": unit("CLOSE %@", "needs_review")}}
    expected["Save"]["localizations"]["pl"] = unit("SAVE", "needs_review")
    forms = {form: unit("%arg DOG" + "S" * (form != "one"), "needs_review") for form in ("one", "few", "many", "other")}
    dogs = {"argNum": 1, "formatSpecifier": "lld", "variations": {"plural": forms}}
    expected["dogs"]["localizations"]["pl"] = unit("FED %#@dogs@", "needs_review") | {"substitutions": {"dogs": dogs}}
    assert result == as_xcode_writes(expected) and report.is_filled
    assert translate_saved(tmp_path, "b.xcstrings", result, model)[0] == result
    entries = read_entries(tmp_path / "b.xcstrings", ReadOptions("en", "pl"))
    assert [entry[1:3] for entry in entries if entry.reason == Reason.NONE] == [("Open", "Otwórz")]


def test_a_string_catalogue_that_xcode_did_not_write_is_refused_with_the_line(tmp_path):
    with pytest.raises(UserError, match="line 4: not a string as Xcode"):
        translate_saved(tmp_path, "a.xcstrings", as_xcode_writes({"a": {"localizations": {"en": {"stringUnit": 1}}}}))
