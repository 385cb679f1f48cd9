"""PO files, against GNU gettext."""

import difflib
import gettext
import random
import re
import shutil
import subprocess

import polib
import pytest

from nmt_tf.errors import UserError
from nmt_tf.formats import read_entries
from nmt_tf.formats.entries import ReadOptions, Reason
from nmt_tf.formats.gettext.plurals import plural_forms
from tests.formats.generated import po_file
from tests.formats.test_filling import filled, open_form
from tests.formats.test_reading import read

needs_gettext = pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs GNU gettext")
HEADER = 'msgid ""\nmsgstr ""\n"Language: fr\\n"\n"Content-Type: text/plain; charset={}\\n"\n\n'
SEEDS = range(25)


def compiled(path, *flags):
    """The pairs that msgfmt finds; None if it refuses the file."""
    result = subprocess.run(["msgfmt", *flags, "-o", path.with_suffix(".mo"), path], capture_output=True)
    if result.returncode:
        return None
    messages = polib.mofile(str(path.with_suffix(".mo")))
    forms = (zip((m.msgid, m.msgid_plural), m.msgstr_plural.values() or [m.msgstr], strict=False) for m in messages)
    return sorted(pair for pairs in forms for pair in pairs)


def finished(path):
    return sorted(entry[1:3] for entry in read_entries(path, ReadOptions()) if entry.reason == Reason.NONE)


@needs_gettext
@pytest.mark.parametrize("seed", SEEDS)
def test_a_generated_file_reads_as_msgfmt_reads_it(tmp_path, seed):
    (path := tmp_path / "a.po").write_bytes(po_file(random.Random(seed)))
    assert finished(path) == compiled(path)


@needs_gettext
@pytest.mark.parametrize("seed", SEEDS)
def test_filling_a_generated_file_only_adds_to_it(tmp_path, seed):
    (path := tmp_path / "a.po").write_bytes(content := po_file(random.Random(seed)).replace(b"#|", b"# "))  # no guesses
    before, with_fuzzy, file = compiled(path), compiled(path, "--use-fuzzy"), open_form(path, ("en", "de"))
    assert [file.fill(number, f"new {text}", "a note") for number, text in enumerate(file.texts)] == [""] * len(
        file.texts
    )
    path.write_bytes(result := file.to_bytes())
    assert compiled(path) == before
    assert compiled(path, "--use-fuzzy") == sorted(with_fuzzy + [(text, f"new {text}") for text in file.texts])
    old, new = content.splitlines(keepends=True), result.splitlines(keepends=True)
    for kind, start, end, _, _ in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        assert kind == "equal" or all(re.search(rb'^#,|""\s*$|msgstr[^"]*""', line) for line in old[start:end])


ODD_BUT_VALID = {
    '#checked twice\nmsgid "a"\nmsgstr "b"': "b",
    'msgid"a"msgstr"b" "c" # d': "bc",
    'msgid "a"\nmsgstr "\\303" "\\251\\x21 \\033[0m\\a"': "é! \x1b[0m\a",
}
BROKEN = {
    'msgid "a"\nmsgstr "bc\n': "line 7: a string lacks its closing quote",
    'msgid "a"\nmsgstr "b"c"': "line 7: 'c\"' is not PO",
    'msgid "a"\nmsgstr "C:\\docs"': r"line 7: \\d is not an escape",
    'msgid "a"\nmsgid "b"\nmsgstr "c"': "line 6: the entry lacks its msgstr",
    'msgid "a"\nmsgstr': "line 7: msgstr has no string",
    'msgid "a"\nmsgstr "b"\nmsgstr "c"': "line 8: msgstr is out of place",
    'msgid "a"\nmsgid_plural "b"\nmsgstr[1] "c"': r"line 6: the entry lacks its msgstr\[0\]",
    '#~ msgid "a"\nmsgstr "b"': "line 7: only part of the entry",
    '<<<<<<< HEAD\nmsgid "a"\nmsgstr "b"': "line 6: '<<<<<<< HEAD' is not PO",
}


@pytest.mark.parametrize(("text", "target"), ODD_BUT_VALID.items(), ids=range(len(ODD_BUT_VALID)))
def test_odd_but_valid_syntax_is_read(tmp_path, text, target):
    assert read(tmp_path, "a.po", HEADER.format("UTF-8") + text) == [("a", target)]


@pytest.mark.parametrize(("text", "cause"), BROKEN.items(), ids=range(len(BROKEN)))
def test_what_msgfmt_refuses_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, "a.po", HEADER.format("UTF-8") + text)
    assert not shutil.which("msgfmt") or compiled(tmp_path / "a.po") is None


def test_escapes_come_back_as_escapes(tmp_path):
    result = filled(tmp_path / "a.po", HEADER.format("UTF-8") + 'msgid "\\033[1mx\\a\\\\"\nmsgstr ""')
    assert result.endswith(b'msgstr "\\033[1MX\\a\\\\"')


@pytest.mark.parametrize(("saved_as", "then_stated"), [("utf-8", "UTF-8"), ("latin-1", "ISO-8859-1")])
def test_a_persons_translation_keeps_its_bytes_whatever_the_header_says(tmp_path, saved_as, then_stated, caplog):
    text = 'msgid "summer"\nmsgstr "été"\n\n{}msgid "café"\nmsgstr "{}"\n'
    content = (HEADER.format("ISO-8859-1") + text.format("", "")).encode(saved_as)
    assert read(tmp_path, "a.po", content) == [("summer", "été")]
    assert ("its header says ISO-8859-1" in caplog.text) == (saved_as == "utf-8")
    expected = HEADER.format(then_stated) + text.format("#, fuzzy\n", "CAFÉ")
    assert filled(tmp_path / "a.po", content) == expected.encode(saved_as)


def test_a_header_is_not_edited_if_that_would_lose_its_charset(tmp_path):
    content = 'msgid ""\nmsgstr "Plural-Forms: charset=SHIFT_JIS\\n"\n\nmsgid "a"\nmsgstr "表"\nmsgid "b"\nmsgstr ""'
    (path := tmp_path / "a.po").write_bytes(content.encode("shift_jis"))
    with pytest.raises(UserError, match="charset outside Content-Type"):
        open_form(path, ("en", "ja"))


def test_a_translation_that_the_files_charset_cannot_hold_is_refused(tmp_path):
    content = (HEADER.format("ISO-8859-1") + '# é\nmsgid "egg"\nmsgstr ""').encode("latin-1")
    (path := tmp_path / "a.po").write_bytes(content)
    file = open_form(path, ("en", "fr"))
    assert "has no 'œ'; convert it" in file.fill(0, "œuf") and file.to_bytes() == content


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_line_ends_and_a_byte_order_mark_are_kept(tmp_path, end):
    text = "\ufeff" + HEADER.format("UTF-8") + '# note\n{}msgid "a"\nmsgstr "{}"\n'
    result = filled(tmp_path / "a.po", text.format("", "").replace("\n", end))
    assert result.decode() == text.format("#, fuzzy\n", "A").replace("\n", end)


@needs_gettext
@pytest.mark.parametrize("language", "fr fr_CA pt pt_PT pt_BR es it he ga lv lt ro sl pl cs ru tr ja".split())  # noqa: SIM905
def test_plural_forms_agree_with_msginit(tmp_path, language):
    def forms(header):
        size, rule = re.search(r"nplurals=(\d); plural=([^;]+);", header).groups()
        return size, list(map(gettext.c2py(rule), [*range(300), 10**6]))

    template = 'msgid ""\nmsgstr "Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"\n'
    template += 'msgid "a"\nmsgid_plural "b"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    ours = filled(tmp_path / "a.pot", template, ("en", language.replace("_", "-"))).decode()
    command = ["msginit", "--no-translator", "--no-wrap", "-l", language, "-i", tmp_path / "a.pot", "-o", "-"]
    assert forms(ours) == forms(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def test_a_language_that_msginit_lacks_still_gets_its_forms():
    assert [plural_forms(code)[:10] for code in ("ar", "zh_CN", "xx")] == ["nplurals=6", "nplurals=1", "nplurals=2"]
