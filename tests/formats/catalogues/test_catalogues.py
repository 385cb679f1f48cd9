"""Filling a catalogue that exists, and training on a catalogue and its translation."""

import json
import random

import pytest
import ruamel.yaml

import nmt_tf
from nmt_tf.errors import UserError
from nmt_tf.formats import open_for_translating
from nmt_tf.formats.folders import files_in
from tests.formats.sample_files import CATALOGUES
from tests.formats.structures import LANGUAGES, read, shouted, translated


@pytest.fixture
def filled(tmp_path):
    def fill(ending, source, target):
        paths = tmp_path / f"en{ending}", tmp_path / f"fr{ending}"
        for path, text in zip(paths, (source, target), strict=True):
            path.write_bytes(text.encode())
        return translated(paths[0], shouted, paths[1]).decode()

    return fill


@pytest.mark.parametrize(
    ("ending", "source", "target", "expected"),
    [
        (
            ".json",
            '{\n  "a": "one",\n  "b": {\n    "c": "two",\n    "d": "three"\n  },\n  "e": {\n    "f": "four"\n  }\n}',
            '{\n\t"b": {\n\t\t"x": "à moi",\n\t\t"c": ""\n\t},\n\t"a": "un"\n}\n',
            '{\n\t"b": {\n\t\t"x": "à moi",\n\t\t"c": "TWO",\n\t\t"d": "THREE"\n\t},\n\t"a": "un",\n'
            '\t"e": {\n\t  "f": "FOUR"\n\t}\n}\n',
        ),
        (".json", '{"a": "one"}', "{}", '{\n  "a": "ONE"\n}'),
        (".json", '{"n_other": "b", "l": ["c", "d"]}', *['{"n_other": "x", "l": ["y"]}'] * 2),
        (
            ".yml",
            "en:\n  a: one\n  b:\n    c: two\n    d: |\n      three\n  e: four\n",
            "# note\r\nfr:\r\n    b:\r\n        c: deux  # kept\r\n    a:\r\n",
            "# note\r\nfr:\r\n    b:\r\n        c: deux  # kept\r\n        d: |\r\n"
            "          THREE\r\n    a: ONE\r\n    e: FOUR\r\n",
        ),
        (".yml", "en:\n  a: one\n", "fr: {}\n", "fr:\n  a: ONE\n"),
        (
            ".xml",
            '<resources>\n  <string name="n" translatable="false">N</string>\n'
            '  <string name="a">one</string>\n  <string name="b">two</string>\n</resources>',
            '<resources>\n\t<string name="b">deux</string> <!-- kept -->\n</resources>\n',
            '<resources>\n\t<string name="b">deux</string> <!-- kept -->\n'
            '\t<string name="a">ONE</string>\n</resources>\n',
        ),
        (
            ".xml",
            '<resources><string name="a">one</string></resources>',
            "<resources/>",
            '<resources>\n    <string name="a">ONE</string>\n</resources>',
        ),
        (
            ".strings",
            '"a" = "one";\n"b" = "two";\n"c";',
            '/* kept */\n"b" = "deux";',
            '/* kept */\n"b" = "deux";\n"a" = "ONE";\n"c" = "C";\n',
        ),
        (
            ".properties",
            "a=café\nb=two\nc=three\n",
            "# kept\nc=\nb = deux\n",
            "# kept\nc=THREE\nb = deux\na=CAF\\u00e9\n",
        ),
    ],
    ids=range(9),
)
def test_only_the_missing_strings_are_added(filled, ending, source, target, expected):
    assert filled(ending, source, target) == expected


@pytest.mark.parametrize("name", CATALOGUES)
def test_a_whole_translation_lacks_nothing(tmp_path, name):
    (source := tmp_path / name).write_bytes(CATALOGUES[name][0])
    (target := tmp_path / f"fr-{name}").write_bytes(content := translated(source, shouted))
    file = open_for_translating(source, LANGUAGES, target)
    assert (file.texts, file.to_bytes()) == ([], content)


def _tree(rng, depth=0):
    if depth == 3 or (depth and rng.random() < 0.5):
        return rng.choice(["one", "it's: two", "a\nb\n", "- three"])
    return {f"k{number}": _tree(rng, depth + 1) for number in range(rng.randint(1, 3))}


def _part(rng, tree):
    if isinstance(tree, str):
        return rng.choice(["humain", "", None])
    return {key: _part(rng, own) for key, own in reversed(tree.items()) if rng.random() < 0.7}


def _merged(source, target):
    if isinstance(source, str):
        return target or shouted(source)
    return {key: _merged(own, (target or {}).get(key)) for key, own in source.items()}


@pytest.mark.parametrize("ending", [".json", ".yml"])
def test_filling_any_tree_equals_merging_its_values(filled, tmp_path, ending):
    rng, yaml = random.Random(0), ruamel.yaml.YAML(typ="safe", pure=True)

    def written(tree):
        if ending == ".json":
            return json.dumps(tree, indent=rng.choice([None, 2, 4]))
        writer = ruamel.yaml.YAML()
        writer.indent(mapping=rng.choice([2, 4]))
        writer.dump(tree, tmp_path / "tree")
        return (tmp_path / "tree").read_text()

    for _ in range(100):
        source = _tree(rng)
        target = _part(rng, source)
        result = filled(ending, written(source), written(target))
        assert (json.loads if ending == ".json" else yaml.load)(result) == _merged(source, target)


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ("a: one\nb:\n  c: |\n    two\n", "{a: un}", "not YAML"),
        ("a: &x one\nb:\n  c: *x\n  d: two\n", "a: un\n", "x has no anchor"),
    ],
)
def test_yaml_that_cannot_take_the_strings_is_refused(filled, source, target, cause):
    with pytest.raises(UserError, match=f"do not fit its layout .*{cause}"):
        filled(".yml", source, target)


def test_a_translation_that_yaml_merges_in_is_not_overridden(filled):
    target = "base: &b\n  x: Garder\nform:\n  <<: *b\n"
    assert filled(".yml", "form:\n  x: Save\n  y: New\n", target) == f"{target}  y: NEW\n"


def test_android_gets_the_namespace_that_an_added_string_needs(filled):
    string = '<string name="a">A <x:g>%s</x:g></string>'
    result = filled(".xml", f'<resources xmlns:x="urn:x">{string}</resources>', "<resources>\n</resources>")
    assert result == f'<resources xmlns:x="urn:x">\n    {string}\n</resources>'


def test_androids_entity_for_a_sign_is_text_and_one_for_a_name_is_kept(tmp_path):
    declared = '<!DOCTYPE resources [<!ENTITY nbsp "&#160;"><!ENTITY app "Acme">]>'
    (path := tmp_path / "a.xml").write_text(
        f'{declared}<resources><string name="a">Open&nbsp;&app;</string></resources>'
    )
    assert open_for_translating(path, LANGUAGES).texts == ["Open\xa0&app;"]


def test_a_key_that_names_the_language_changes(tmp_path):
    (rails := tmp_path / "en.yml").write_text("en:\n  a: b\n")
    (flutter := tmp_path / "en.arb").write_text('{"@@locale": "en", "a": "b", "@a": {"description": "c"}}')
    assert translated(rails, shouted, languages=("en", "no")) == b'"no":\n  a: B\n'
    assert translated(flutter, shouted) == b'{"@@locale": "fr", "a": "B", "@a": {"description": "c"}}'


def test_notes_beside_messages_are_not_translated(tmp_path):
    (path := tmp_path / "messages.json").write_text('{"a": {"message": "b", "description": "c", "title": "d"}}')
    assert read(path.name, translated(path, shouted)).texts == ["B", "c", "D"]


PAIRS = [(f"The dog number {n} runs.", f"Le chien numéro {n} court.") for n in range(30)]


def _catalogue(path, side, numbers=range(30)):
    texts = {f"k{number}": PAIRS[number][side] for number in numbers}
    entry = {
        ".yml": "{}: {}\n",
        ".strings": '"{}" = "{}";\n',
        ".properties": "{}={}\n",
        ".xml": '<string name="{}">{}</string>',
    }
    body = (
        json.dumps(texts)
        if path.suffix == ".json"
        else "".join(entry[path.suffix].format(*own) for own in texts.items())
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<resources>{body}</resources>" if path.suffix == ".xml" else body, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("source", "target", "other"),
    [
        ("en.json", "fr.json", "fr-CA.json"),
        ("en-US/app.json", "fr/app.json", "de/app.json"),
        ("devise.en.yml", "devise.fr.yml", "devise.de.yml"),
        ("values/strings.xml", "values-fr-rFR/strings.xml", "values-de/strings.xml"),
        ("Base.lproj/Main.strings", "fr.lproj/Main.strings", "de.lproj/Main.strings"),
        ("app.properties", "app_fr.properties", "app_fr_CA.properties"),
    ],
)
def test_two_catalogues_train_as_pairs_joined_by_key(tmp_path, source, target, other):
    source, target = _catalogue(tmp_path / source, 0), _catalogue(tmp_path / target, 1, range(29, 4, -1))
    _catalogue(tmp_path / other, 0)
    assert files_in(str(tmp_path), LANGUAGES) == [target]
    for flags in ({"train_source": source, "train_target": target}, {"train": tmp_path}, {"train": target}):
        report = nmt_tf.audit(source_lang="en", target_lang="fr", **flags)
        assert sorted([*report.data["train"], *report.data["valid"]]) == sorted(PAIRS[5:])
        assert "5 dropped: untranslated" in str(report)


def test_catalogues_that_do_not_belong_together_are_refused(tmp_path):
    source, target = _catalogue(tmp_path / "a.yml", 0, [1]), _catalogue(tmp_path / "b.yml", 1, [2])
    with pytest.raises(UserError, match="no key in common"):
        nmt_tf.audit(train_source=source, train_target=target)
    with pytest.raises(UserError, match="--train_target"):
        nmt_tf.audit(train=target)
