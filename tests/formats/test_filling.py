import re
import shutil
import subprocess

import polib
import pytest
from lxml import etree

from nmt_tf.errors import UserError
from nmt_tf.formats import format_of
from tests.formats.test_reading import entries, xliff_1, xliff_2
from tests.support import SHARED, call_command

PO = """# A comment that is long enough for any library that writes PO files anew to want to wrap it at some column.
msgid ""
msgstr ""
"Content-Type: text/plain; charset=CHARSET\\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"

#: a.c:1
#, c-format
msgid "Delete {count} files from <b>%s</b>?"
msgstr ""

msgid "Done \\x41"
msgstr  "Fini"

#| msgid "old"
msgctxt "menu"
msgid "one \\"file\\"\\n"
msgid_plural "%d files\\nin all\\n"
msgstr[0] ""
msgstr[1] ""

#~ msgid "gone"
#~ msgstr ""
"""


def open_form(path, languages):
    return format_of(path.name).open_for_filling(path, languages)


def filled(path, content, languages=("en", "fr")):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    form = open_form(path, languages)
    for number, text in enumerate(form.texts):
        translation = re.sub(r"(?<![^>])[^<]+", lambda words: words[0].upper(), text).replace("%S", "%s")
        assert form.fill(number, translation) == ""
    return form.to_bytes()


def test_a_po_file_changes_only_where_it_is_filled(tmp_path):
    result = filled(tmp_path / "a.pot", PO.replace("\n", "\r\n"), languages=("en", "pl")).decode()
    kept = [line for line in PO.splitlines() if not line.startswith(("msgstr ", "msgstr[", '"', "#,", "#|"))]
    assert [line for line in result.split("\r\n")[:-1] if line in kept] == kept and 'msgstr  "Fini"' in result
    catalog = polib.pofile(result)
    assert [entry.flags for entry in catalog] == [["fuzzy", "c-format"], [], ["fuzzy"], []]
    assert catalog[2].msgstr_plural == {0: 'ONE "FILE"\n', 1: "%D FILES\nIN ALL\n", 2: "%D FILES\nIN ALL\n"}
    assert (catalog.metadata["Language"], catalog.metadata["Plural-Forms"][:10]) == ("pl", "nplurals=3")
    assert filled(tmp_path / "again.po", result, languages=("en", "pl")).decode() == result


def test_a_template_is_fitted_to_a_language_with_one_form(tmp_path):
    result = filled(
        tmp_path / "a.pot", PO.replace("c-format", "c-format\n#, no-wrap"), languages=("en", "jpn")
    ).decode()
    assert "msgstr[1]" not in result and "#, fuzzy, no-wrap" in result and "Language: ja\\n" in result


def test_the_translators_credits_are_left_to_them(tmp_path):
    (path := tmp_path / "a.po").write_text('msgid "translator-credits"\nmsgstr ""\n\nmsgid "Credits"\nmsgstr ""\n')
    assert open_form(path, ("en", "fr")).texts == ["Credits"]


def test_a_po_file_without_a_header_gets_one(tmp_path):
    catalog = polib.pofile(filled(tmp_path / "a.po", '\ufeff# note\nmsgid "é"\nmsgstr ""').decode())
    assert (catalog.metadata["Language"], catalog[0].tcomment, catalog[0].msgstr) == ("fr", "note", "É")


def test_a_note_for_the_reviewer_goes_where_each_format_keeps_notes(tmp_path):
    def with_note(name, content):
        (path := tmp_path / name).write_text(content)
        file = open_form(path, ("en", "fr"))
        assert file.fill(0, "b", "memory match 80%") == ""
        return file.to_bytes()

    assert polib.pofile(with_note("a.po", 'msgid "a"\nmsgstr ""').decode())[0].tcomment == "nmt_tf: memory match 80%"
    assert b'</target><note from="nmt_tf">memory match 80%</note>' in with_note(
        "a.xlf", xliff_1("<trans-unit><source>a</source></trans-unit>")
    )
    assert b'<unit><notes><note category="nmt_tf">memory match 80%</note></notes><segment' in with_note(
        "b.xlf", xliff_2("<unit><segment><source>a</source></segment></unit>")
    )


def test_translate_fills_a_po_file_in_place_with_its_placeholders(export, tmp_path):
    (path := tmp_path / "a.po").write_text(PO.replace("one ", "Où est le sac ? "), encoding="utf-8")
    assert call_command("translate", f"--model={export}", f"--input={path}", f"--output={path}") == 0
    first, _, plural, _ = polib.pofile(str(path))
    assert first.msgstr.count("{count}") == 1 and re.findall(r"</?b>|%s", first.msgstr) == ["<b>", "%s", "</b>"]
    assert first.fuzzy
    assert first.msgstr != first.msgid and plural.msgstr_plural[0].endswith("\n")
    if shutil.which("msgfmt"):
        subprocess.run(["msgfmt", "--check", "--use-fuzzy", "--output-file=-", path], capture_output=True, check=True)


def children(content, name):
    text = (
        etree.tostring(element, with_tail=False).decode() for element in etree.fromstring(content).iter(f"{{*}}{name}")
    )
    return [re.sub(r' xmlns(:\w+)?="[^"]*"', "", element) for element in text]


REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'


def test_xliff_1_keeps_inline_codes_and_finished_targets(tmp_path):
    units = (
        '<trans-unit><source>a <g id="1">b\n  <x id="2"/></g> <ph id="3">&lt;br&gt;</ph>c</source>'
        "<note>n</note></trans-unit>"
        "<trans-unit><source>d</source><target>kept</target></trans-unit>"
        '<trans-unit translate="no"><source>e</source></trans-unit>'
        '<trans-unit><source>f</source><target state="new">f</target></trans-unit>'
        '<trans-unit><source>g h</source><seg-source><mrk mtype="seg" mid="1">g</mrk> <mrk mtype="seg" mid="2">h</mrk>'
        '</seg-source><target><mrk mtype="seg" mid="1">kept</mrk> <mrk mtype="seg" mid="2"/></target></trans-unit>'
    )
    result = filled(tmp_path / "a.xlf", xliff_1(units))
    assert children(result, "target") == [
        f'<target {REVIEW}>A <g id="1">B <x id="2"/></g> <ph id="3">&lt;br&gt;</ph>C</target>',
        "<target>kept</target>",
        f"<target {REVIEW}>F</target>",
        f'<target {REVIEW}><mrk mtype="seg" mid="1">kept</mrk> <mrk mtype="seg" mid="2">H</mrk></target>',
    ]
    assert b"</target><note>" in result


def test_what_was_filled_into_xliff_2_is_not_trained_on(tmp_path):
    unit = '<unit><segment><source><pc id="1">a</pc> &lt;tag1/&gt; b</source></segment></unit>'
    result = filled(tmp_path / "a.xlf", xliff_2(unit))
    assert children(result, "target") == ['<target><pc id="1">A</pc> &lt;tag1/&gt; B</target>']
    assert entries(tmp_path, "b.xlf", result)[0][2].text == "fuzzy"


def test_inline_codes_may_change_their_order_but_not_cross(tmp_path):
    (path := tmp_path / "a.xlf").write_text(
        xliff_1('<trans-unit><source><g id="1">a</g><g id="2">b</g></source></trans-unit>')
    )
    file = open_form(path, ("en", "fr"))
    assert "inline codes" in file.fill(0, "<tag1>A<tag2></tag1>B</tag2>") and not file.fill(
        0, "<tag2>B</tag2><tag1>A</tag1>"
    )
    assert children(file.to_bytes(), "target") == [f'<target {REVIEW}><g id="2">B</g><g id="1">A</g></target>']


def test_a_file_for_another_language_is_refused(tmp_path):
    with pytest.raises(UserError, match="from en into fr, and the model from fr into en"):
        filled(tmp_path / "a.xlf", xliff_2("<unit/>"), languages=("fr", "en"))


@pytest.mark.skipif(not (SHARED / "formats").is_dir(), reason="needs the sample files in ../shared/formats")
@pytest.mark.parametrize(
    ("name", "count"), [("RB-12-Test02.xlf", 2), ("test01.xlf", 3), ("test.txt_en-US_fr-FR.sdlxliff", 0)]
)
def test_real_files_are_the_same_but_for_their_new_targets(tmp_path, name, count):
    content = (SHARED / "formats" / name).read_bytes()
    before, after = etree.fromstring(content), etree.fromstring(filled(tmp_path / name, content))
    assert len(after.findall(".//{*}target")) - len(before.findall(".//{*}target")) == count
    for root in (before, after):
        etree.strip_elements(root, "{*}target")
        etree.strip_attributes(root, "state", "subState")
    assert etree.tostring(before).split() == etree.tostring(after).split()
