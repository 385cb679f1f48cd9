"""What in an XLIFF file is translated, trained on, or left alone."""

import os
import random
import re
from pathlib import Path

import pytest
from lxml import etree

from nmt_tf.formats.entries import Reason
from tests.formats.generated import xliff_file
from tests.formats.test_filling import REVIEW, children, filled, open_form
from tests.formats.test_reading import entries, read, tmx, xliff_1, xliff_2
from tests.support import SHARED

# OASIS's schemas, as Debian's php-symfony-translation installs them.
SCHEMAS = Path(os.environ.get("XLIFF_SCHEMAS", "/usr/share/php/Symfony/Component/Translation/Resources/schemas"))
# Their order of elements, for where they are not installed.
ORDER = {
    "trans-unit": "source (seg-source )?(target )?(note )*",
    "unit": "(notes )?(segment )+",
    "segment": "source (target )?",
    "notes": "(note )+",
}
TOOLS = {
    "sdl": "http://sdl.com/FileTypes/SdlXliff/1.0",
    "mq": "MQXliff",
    "iws": "http://www.idiominc.com/ws/asset",
    "m": "http://www.memsource.com/mxlf/2.0",
}
SEEDS = range(40)


def unit(content, attributes=""):
    namespaces = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in TOOLS.items())
    return xliff_1(f"<trans-unit {attributes}>{content}</trans-unit>").replace("<xliff", f"<xliff {namespaces}")


def sentence(content, number=1):
    return f'<mrk mtype="seg" mid="{number}">{content}</mrk>'


def targets(tmp_path, content):
    return [target.replace(f" {REVIEW}", "") for target in children(filled(tmp_path / "a.xlf", content), "target")]


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ('<x id="1"/>a', '<x id="1"/>' + sentence(""), '<x id="1"/>' + sentence("A")),
        ('<g id="1">a</g>', f'<g id="1">{sentence("")}</g>', f'<g id="1">{sentence("A")}</g>'),
        ('<x id="1"/>a', sentence('<x id="1"/><!--c-->'), sentence('<!--c--><x id="1"/>A')),
    ],
)
def test_a_code_that_the_target_already_has_is_written_once(tmp_path, source, target, expected):
    content = unit(f"<source>{source}</source><seg-source>{sentence(source)}</seg-source><target>{target}</target>")
    assert targets(tmp_path, content) == [f"<target>{expected}</target>"]


@pytest.mark.parametrize(
    "content",
    [
        unit('<source>a</source><target><mrk mtype="protected">B</mrk></target>'),
        unit('<source>a</source><target><ph id="1">{brand}</ph></target>'),
        unit('<source>a</source><target><mrk mtype="x-sdl-deleted">b</mrk></target>'),
        unit('<source>a</source><target state="signed-off"/>'),
        unit('<source>a</source><target state="new">a</target>', 'approved="yes"'),
        xliff_2('<unit><segment state="reviewed"><source>a</source><target/></segment></unit>'),
    ],
    ids=range(6),
)
def test_a_target_that_a_person_wrote_or_approved_is_left_alone(tmp_path, content):
    assert filled(tmp_path / "a.xlf", content) == content.encode()


def trados(attributes):
    return "", f'<sdl:seg-defs><sdl:seg id="7" locked="true"/><sdl:seg id="1" {attributes}/></sdl:seg-defs>'


def worldserver(attributes):
    return "", f"<iws:segment-metadata><iws:status {attributes}/></iws:segment-metadata>"


@pytest.mark.parametrize(
    ("status", "reason", "is_filled"),
    [
        (trados(""), Reason.NONE, True),
        (trados('conf="Draft" origin="mt"'), Reason.FUZZY, True),
        (trados('conf="RejectedTranslation"'), Reason.FUZZY, True),
        (trados('conf="Translated" origin="mt"'), Reason.NONE, False),
        (trados('locked="true"'), Reason.NOT_FOR_TRANSLATION, False),
        (trados('locked="true" conf="ApprovedSignOff"'), Reason.NONE, False),
        (('mq:status="PreTranslated"', ""), Reason.FUZZY, True),
        (('mq:status="ManuallyConfirmed"', ""), Reason.NONE, False),
        (('mq:status="NotStarted" mq:locked="locked"', ""), Reason.NOT_FOR_TRANSLATION, False),
        (worldserver('translation_status="pending"'), Reason.FUZZY, True),
        (worldserver('translation_type="machine_translation"'), Reason.FUZZY, True),
        (worldserver('translation_status="finished"'), Reason.NONE, False),
        (worldserver('lock_status="locked"'), Reason.NOT_FOR_TRANSLATION, False),
        (('m:confirmed="0" m:locked="false"', ""), Reason.FUZZY, True),
        (('m:confirmed="2"', ""), Reason.NONE, False),
        (('m:confirmed="0" m:locked="true"', ""), Reason.NOT_FOR_TRANSLATION, False),
    ],
    ids=range(16),
)
def test_a_tools_own_status_decides_on_training_and_filling(tmp_path, status, reason, is_filled):
    def content(target):
        sides = f"<source>a</source><seg-source>{sentence('a')}</seg-source><target>{sentence(target)}</target>"
        return unit(sides + status[1], status[0])

    assert entries(tmp_path, "a.xlf", content("b")) == [("a", "b", reason)]
    assert (filled(tmp_path / "a.xlf", content("")) != content("").encode()) == is_filled


def test_what_was_filled_is_trained_on_once_it_is_confirmed_in_the_tool(tmp_path):
    result = filled(tmp_path / "a.xlf", unit("<source>a</source>", 'mq:status="NotStarted"'))
    assert entries(tmp_path, "a.xlf", result)[0][2] == Reason.FUZZY
    assert read(tmp_path, "a.xlf", result.replace(b"NotStarted", b"ManuallyConfirmed")) == [("a", "A")]


@pytest.mark.parametrize(
    ("attributes", "sides", "asked"),
    [
        ("", ['{a} <sm id="m" translate="no"/>x <ph id="1"/>y<em startRef="m"/> {b}'], ["a <tag1/> b"]),
        ("", ['{a} <sm id="m" translate="no"/>x', 'y<em startRef="m"/> {b}'], ["a <tag1/>", "<tag1/> b"]),
        ('translate="no"', ['x <mrk id="m" translate="yes">{a}</mrk>'], ["<tag1/> <tag2>a</tag2>"]),
        ('translate="no"', ['<sm id="m" translate="yes"/>{a}<em startRef="m"/> x'], ["<tag1>a</tag1> <tag2/>"]),
        (
            "",
            ['<pc id="1">{a} <sm id="m" translate="no"/>x</pc>y<em startRef="m"/>'],
            ["<tag1>a <tag2/></tag1><tag3/>"],
        ),
    ],
    ids=range(5),
)
def test_translate_attributes_hold_down_to_the_word(tmp_path, attributes, sides, asked):
    sources, expected = ([side.format(a=a, b=b) for side in sides] for a, b in ("ab", "AB"))
    segments = "".join(f"<segment><source>{source}</source></segment>" for source in sources)
    result = filled(tmp_path / "a.xlf", xliff_2(f"<unit {attributes}>{segments}</unit>"))
    assert open_form(tmp_path / "a.xlf", ("en", "fr")).texts == asked
    assert children(result, "target") == [f"<target>{target}</target>" for target in expected]
    pairs = read(tmp_path, "a.xlf", result.replace(b"nmt:needs-review", b"a:b"))
    assert len(pairs) == len(sides) and not re.search("[xy]", str(pairs))


PICTURE = '<ph id="1">&lt;img alt="<sub>{}</sub>"&gt;</ph>'


def test_a_sub_flow_is_translated_and_trained_on_by_itself(tmp_path):
    source, target = f"see {PICTURE.format('a dog')}", f"SEE {PICTURE.format('A DOG')}"
    assert targets(tmp_path, unit(f"<source>{source}</source>")) == [f"<target>{target}</target>"]
    files = {
        "a.xlf": unit(f"<source>{source}</source><target>{target}</target>"),
        "a.tmx": tmx([{"en": source, "fr": target}]),
    }
    assert [read(tmp_path, *file) for file in files.items()] == [
        [("see <tag1/>", "SEE <tag1/>"), ("a dog", "A DOG")]
    ] * 2


def test_a_target_stays_empty_if_its_sub_flow_is_not_translated(tmp_path):
    (path := tmp_path / "a.xlf").write_text(unit(f"<source>see {PICTURE.format('a dog')}</source>"))
    file = open_form(path, ("en", "fr"))
    assert file.fill(0, "vois <tag1/>") == "" and file.to_bytes() == path.read_bytes()


def test_the_codes_that_phrase_writes_as_text_are_kept_as_codes(tmp_path):
    (path := tmp_path / "a.mxliff").write_text(unit("<source>{1}a {b&gt;c&lt;b}</source><target/>"))
    file = open_form(path, ("en", "fr"))
    assert file.texts == ["<tag1/>a <tag2>c</tag2>"] and "inline codes" in file.fill(0, "<tag1/></tag2>C<tag2>")
    assert file.fill(0, "<tag2>C</tag2> A<tag1/>") == "" and b">{b&gt;C&lt;b} A{1}</target>" in file.to_bytes()


def test_a_large_embedded_document_is_passed_over(tmp_path):
    header = f'<header><skl><internal-file form="base64">{"QUJD" * 2_800_000}</internal-file></skl></header><body>'
    content = unit("<source>a</source>").replace("<body>", header)
    result = filled(tmp_path / "a.xlf", content)
    assert header.encode() in result and entries(tmp_path, "a.xlf", result) == [("a", "A", Reason.FUZZY)]


def test_a_control_character_costs_only_its_target_and_stays_in_the_file(tmp_path):
    units = "<trans-unit><source>a&#x1E;</source></trans-unit><trans-unit><source>b</source>{}</trans-unit>"
    (path := tmp_path / "a.xlf").write_text(xliff_1(units.format("")))
    file = open_form(path, ("en", "fr"))
    assert "control character" in file.fill(0, "A") and file.fill(1, "B") == ""
    assert file.to_bytes().decode() == xliff_1(units.format(f"<target {REVIEW}>B</target>"))


def with_notes(path, content):
    path.write_bytes(content)
    file = open_form(path, ("", ""))
    for number, text in enumerate(file.texts):
        assert file.fill(number, text.replace("OPEN", "北 &"), "a <note>") == ""
    return file.to_bytes()


def without_targets(content):
    """The file's text, but for the targets that were or could be filled, and the marks and notes that go with them."""
    text = content.decode("utf-16" if content.startswith(b"\xff\xfe") else "latin-1")
    ours = r'<(x:)?note \w+="nmt_tf">[^<]*</(x:)?note>| state="translated" subState="nmt:needs-review"'
    text = re.sub(r"\s*<(x:)?notes></(x:)?notes>", "", re.sub(rf"\s*(?:{ours})", "", text))
    targets = r"\s*<(?:x:)?target(?:[^>]*/>|[ >].*?</(?:x:)?target>)"
    return re.sub(targets, lambda found: found[0] * bool(re.search("done|final", found[0])), text, flags=re.DOTALL)


@pytest.mark.parametrize("seed", SEEDS)
def test_filling_a_generated_file_changes_only_its_open_targets(tmp_path, seed):
    result = with_notes(tmp_path / "a.xlf", content := xliff_file(random.Random(seed)))
    assert without_targets(result) == without_targets(content)
    root = etree.fromstring(result, etree.XMLParser(remove_comments=True))
    for parent in root.iter("{*}trans-unit", "{*}segment"):
        source, target = list(parent.iterchildren("{*}source", "{*}seg-source"))[-1], parent.find("{*}target")
        text = "".join(source.itertext())
        if "OPEN" in text:
            assert "".join(target.itertext()).split() == text.replace("OPEN", "北 &").split()
            codes = [[(code.tag, code.items()) for code in side.iterdescendants()] for side in (source, target)]
            assert codes[0] == codes[1]
        else:
            assert "北" not in "".join(parent.itertext())
    for name, order in ORDER.items():
        for parent in root.iter(f"{{*}}{name}"):
            assert re.fullmatch(order, "".join(f"{etree.QName(child).localname} " for child in parent))


@pytest.mark.skipif(not SCHEMAS.is_dir(), reason="needs the XLIFF schemas in the folder that XLIFF_SCHEMAS names")
def test_valid_xliff_stays_valid(tmp_path):
    def schema(name):
        text = (SCHEMAS / f"xliff-core-{name}.xsd").read_text(encoding="utf-8")
        local = re.sub(r'schemaLocation="[^"]*xml\.xsd"', f'schemaLocation="{(SCHEMAS / "xml.xsd").as_uri()}"', text)
        return etree.XMLSchema(etree.fromstring(local.encode()))

    schemas = {"1.2": schema("1.2-strict"), "2.0": schema("2.0")}
    for seed in SEEDS:
        content = xliff_file(random.Random(seed))
        for root in map(etree.fromstring, (content, with_notes(tmp_path / "a.xlf", content))):
            schemas[root.get("version")].assertValid(root)


@pytest.mark.skipif(not (SHARED / "formats").is_dir(), reason="needs the sample files in ../shared/formats")
@pytest.mark.parametrize(
    "name", ["RB-12-Test02.xlf", "SF-12-Test02.xlf", "test01.xlf", "test.txt_en-US_fr-FR.sdlxliff"]
)
def test_a_real_file_keeps_every_byte_outside_the_targets(tmp_path, name):
    emptied = re.sub(rb"(?s)<target.*?</target>", b"", (SHARED / "formats" / name).read_bytes())
    content = re.sub(rb' (approved|conf|state|subState)="[^"]*"', b"", emptied)
    result = with_notes(tmp_path / name, content)
    assert b"</target>" in result and without_targets(result) == without_targets(content)
