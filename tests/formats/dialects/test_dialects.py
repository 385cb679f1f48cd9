"""Taking a string apart into sentences, and checking what their translations make."""

import collections
import json
import random
import re
import shutil
import subprocess
import time

import cmarkgfm
import docutils.core
import docutils.nodes
import polib
import pytest

from nmt_tf.formats.dialects.grammar import Reader
from nmt_tf.formats.dialects.no_prose import is_prose
from nmt_tf.translation.translator import Translator
from tests.formats.dialects.samples import STRINGS, syntax_of
from tests.formats.documents import pages
from tests.formats.scripted import Scripted, loud, translate_saved

CASES = [(dialect, text) for dialect, texts in STRINGS.items() for text in texts]


def row_of(dialect, text, model):
    return Translator(model).rows("", {"text": [text]}, [dialect and syntax_of(dialect, text)])[0]


def translated(dialect, text, translate=str, target="de", memory=None):
    row = row_of(dialect, text, Scripted(translate, ("en", target), memory))
    return None if row["error"] else row["translation"]


@pytest.mark.parametrize(("dialect", "text"), CASES)
def test_the_model_gets_whole_sentences_without_their_syntax(dialect, text):
    model = Scripted(languages=("en", "de"))
    assert not row_of(dialect, text, model)["error"]
    assert model.asked == STRINGS[dialect][text]


@pytest.mark.parametrize(("dialect", "text"), CASES)
def test_a_translation_that_loses_or_doubles_a_code_is_refused(dialect, text):
    code = re.compile(r"</?(?:tag\d|b)>|\{\w+\}|%\(tag\d\)d|%[sd]")
    if any(map(code.search, STRINGS[dialect][text])):
        assert translated(dialect, text, lambda sentence: code.sub("", sentence, 1)) is None
        assert translated(dialect, text, lambda sentence: code.sub(r"\g<0> \g<0>", sentence, 1)) is None


@pytest.mark.parametrize(
    ("dialect", "text", "translation"),
    [
        ("printf", "%s has %d", "%d hat %s"),
        ("printf", "Half of %s", "50 % von %s"),
        ("printf", 'See <a href="%s">this</a> of %d', 'Von %d <a href="%s">dies</a>'),
        ("placeholders", "Hello", "Hallo {name}"),
        ("pipes", "Yes or no", "Ja | nein"),
        ("markdown", "Use <b>this <i>one</i></b>", "Nimm <b>das <i>hier</b></i>"),
        ("rst", "A star", "Ein *Stern"),
        ("mediawiki", "{{PLURAL:$1|A page|Pages}}", "Seite|n"),
        ("java", "{0,choice,1#a file|1<files}", "Datei #"),
    ],
)
def test_a_translation_that_adds_or_reorders_syntax_is_refused(dialect, text, translation):
    assert translated(dialect, text, lambda sentence: translation) is None


@pytest.mark.parametrize(
    ("dialect", "text", "expected"),
    [
        ("icu", "Fed {n, plural, one {# dog} other {# dogs}}.", "{n, plural, one {FED # DOG.} other {FED # DOGS.}}"),
        ("java", "Fed {0,choice,1#a dog|1<{0} dogs}.", "{0,choice,1#FED A DOG.|1<FED {0} DOGS.}"),
        ("java", "#1: {0,choice,1#a dog|1<dogs} ran", "#1: {0,choice,1#A DOG|1<DOGS} RAN"),
        ("pipes", "now|soon |  in {n} days", "NOW|SOON |  IN {n} DAYS"),
        ("pipes", "[0,1] a dog|[2,*] :count dogs", "[0,1] A DOG|[2,*] :count DOGS"),
        ("mediawiki", "{{PLURAL:$1|0=No page|Page|$1 pages}}", "{{PLURAL:$1|0=NO PAGE|PAGE|$1 PAGES}}"),
        (
            "mediawiki",
            "{{GENDER:$2|{{PLURAL:$1|Move it|Move them}}}} now",
            "{{GENDER:$2|MOVE {{PLURAL:$1|IT|THEM}}}} NOW",
        ),
        (
            "mediawiki",
            "[[A|We]] fed {{PLURAL:$1|a dog|$1 dogs}} at [[B]].",
            "[[A|WE]] FED {{PLURAL:$1|A DOG|$1 DOGS}} AT [[B]].",
        ),
        ("placeholders", "Ask %{link_start}us%{link_end}, %user%", "ASK %{link_start}US%{link_end}, %user%"),
        ("placeholders", "%A, %B %-d at %l:%M %p", "%A, %B %-d AT %l:%M %p"),
        ("rst", "See :ref:`the notes <my-notes>`, then run::", "SEE :ref:`THE NOTES <my-notes>`, THEN RUN::"),
        (None, "Well done :clap: with `make all`", "WELL DONE :clap: WITH `make all`"),
        (None, "{n, plural, other {# dogs}} ran", "{n, plural, one {# DOGS RAN} other {# DOGS RAN}}"),
    ],
)
def test_the_words_change_and_the_syntax_stays(dialect, text, expected):
    assert translated(dialect, text, loud) == expected


@pytest.mark.parametrize(
    ("dialect", "target", "text", "expected"),
    [
        ("icu", "ja", "one {a dog} other {# dogs}", "other {# dogs}"),
        ("icu", "pl", "one {a dog} other {# dogs}", "one {a dog} few {# dogs} many {# dogs} other {# dogs}"),
        # Russian's "one" also serves 21.
        (
            "icu",
            "ru",
            "one {a dog} other {# dogs}",
            "=1 {a dog} one {# dogs} few {# dogs} many {# dogs} other {# dogs}",
        ),
        ("icu", "ru", "one {1 dog} other {# dogs}", "one {# dog} few {# dogs} many {# dogs} other {# dogs}"),
        # Flutter would show a "one" in place of =1.
        (None, "fr", "=1 {a dog} other {# dogs}", "=1 {a dog} many {# dogs} other {# dogs}"),
        ("flutter", "fr", "=1 {a dog} other {dogs}", "=1 {a dog} many {dogs} other {dogs}"),
        ("flutter", "hr", "=0 {no} =1 {1 dog} other {{n} x}", "=0 {no} =1 {{n} dog} few {{n} x} other {{n} x}"),
        ("flutter", "ja", "=1 {a dog} other {dogs}", "=1 {a dog} other {dogs}"),
    ],
)
def test_the_branches_are_the_target_languages_plural_categories(dialect, target, text, expected):
    assert translated(dialect, f"{{n, plural, {text}}}", target=target) == f"{{n, plural, {expected}}}"


def test_forms_that_go_by_their_order_get_the_target_languages_order():
    assert translated("mediawiki", "{{PLURAL:$1|a|$1 b}}", target="ar") == "{{PLURAL:$1|$1 b|a|$1 b}}"
    assert translated("pipes", "a|%count% b", target="pl") == "a|%count% b|%count% b"
    assert translated("pipes", "a|%count% b", target="ja") == "%count% b|%count% b"
    assert translated("pipes", "a | {n} b", target="pl") == "a | {n} b"  # vue-i18n's rule is the same for all


@pytest.mark.parametrize(
    ("dialect", "text", "translation", "expected"),
    [
        ("icu", "Of {name}", "D'{name}", "D’{name}"),
        ("icu", "The <b>{a}</b>", "L'<b>{a}</b>", "L’<b>{a}</b>"),
        ("icu", 'In "{a}"', "Dans '{a}'", "Dans ‘{a}’"),
        ("icu", "The tool {a}", "L'outil {a}", "L'outil {a}"),
        ("icu", "{a, select, other {Dogs}}", "Dogs'", "{a, select, other {Dogs’}}"),
        ("flutter", "The tool", "L'outil", "L’outil"),
        ("java", "The {0}", "L'{0}", "L''{0}"),
        ("java", "The end", "L'issue", "L'issue"),
        ("java", "Can't open {0}", "L'ouvrir {0}", "L’ouvrir {0}"),
        ("rst", "Of ``'a'``", "D'{tag1}", "D'\\ ``'a'``"),
        ("mediawiki", "The ''tool''", "L'<tag1>outil</tag1>", "L’''outil''"),
    ],
)
def test_an_apostrophe_starts_no_quotation(dialect, text, translation, expected):
    assert translated(dialect, text, lambda sentence: translation) == expected


@pytest.mark.parametrize(
    ("text", "translation", "expected"),
    [
        ("y<sup>n</sup>", "not asked", "y<sup>n</sup>"),
        ("Up to 2<sup>8</sup> keys", "{tag1} clés au plus", "2<sup>8</sup> clés au plus"),
        ("Try Acme<sup>®</sup> now", "Essayez <!--tag1--> Acme ici", "Essayez Acme<sup>®</sup> ici"),
        ("A <i>big n</i><sup>2</sup>", "Un <tag1>grand n</tag1> ici", "Un <i>grand n</i><sup>2</sup> ici"),
        ("Open <no file>", "Ouvrir <tag1> l'été vide </tag1>.", "Ouvrir <l'été vide> ."),
        ("<strong>", "not asked", "<strong>"),
        ("<none>", "<tag1>néant</tag1>", "<néant>"),
        ("**Note**: this", "<tag1>Avis\xa0</tag1>: ceci", "**Avis**\xa0: ceci"),
    ],
)
def test_marks_and_brackets_stay_with_their_words(text, translation, expected):
    assert translated("markdown", text, lambda sentence: translation) == expected


@pytest.mark.parametrize("text", ["{n, plural, one {a dog}", "{n, plural, other {" * 20 + "a" + "}}" * 20])
def test_a_malformed_choice_is_refused_in_a_file_and_left_to_the_model_elsewhere(text):
    assert "malformed" in row_of("icu", text, Scripted())["error"]
    assert translated(None, text, str.upper) == text.upper()


@pytest.mark.parametrize("branches", ["plural, one {a dog} other {# dogs}", "select, other {dogs}"])
def test_too_many_choices_are_translated_where_they_stand(branches):
    text = " and ".join([f"{{n, {branches}}}"] * 400)
    assert translated("icu", text, loud) == re.sub(" and |a dog|dogs", lambda words: words[0].upper(), text)


@pytest.mark.parametrize(
    ("dialect", "text", "human", "expected"),
    [
        ("printf", "%s has %d", "%2$d hat %1$s", "%2$d hat %1$s"),
        ("placeholders", "%b %d", "%d. %B", "%d. %B"),
        ("java", "Open {0} now", "L'ouvrir {0}", "L''ouvrir {0}"),
        ("pipes", "a dog | {n} dogs", "Hund | {m} Hunde", "A DOG | {n} DOGS"),
    ],
)
def test_the_memorys_translation_is_taken_if_it_has_the_same_arguments(dialect, text, human, expected):
    assert translated(dialect, text, loud, memory={text: human}) == expected


def _shuffling(rng):
    """Moves words and codes about, and may glue them together. A pair opens before it closes."""

    def translate(sentence):
        words = re.findall(r"</?tag\d+>|\{tag\d+\}|\w+", sentence)
        places = [place for place, word in enumerate(words) if word[0] != "<"]
        for place, word in zip(places, rng.sample([words[own] for own in places], len(places)), strict=True):
            words[place] = word
        return "".join(word + rng.choice([" ", " ", "", ", "]) for word in words)

    return translate


def test_docutils_finds_the_same_markup_wherever_the_model_puts_it():
    def markup(text):
        tree = docutils.core.publish_doctree(text, settings_overrides={"report_level": 5})
        return collections.Counter(
            (node.tagname, node.get("refuri"), node.astext() if node.tagname in ("literal", "subscript") else "")
            for node in tree.findall(docutils.nodes.Element)
        )

    text, rng = "Use **the new way** with ``a b`` and :sub:`x` on `our own page <http://a.org>`_ now", random.Random(0)
    results = list(filter(None, (translated("rst", text, _shuffling(rng)) for _ in range(20))))
    assert len(results) >= 18 and list(map(markup, results)) == [markup(text)] * len(results)


def test_cmark_finds_the_same_markup_wherever_the_model_puts_it():
    def markup(text):
        return sorted(re.findall(r"<code>.*?</code>|<[^<>]+>", cmarkgfm.markdown_to_html(text)))

    text, rng = "Use **the new way** with `a b` on [our own page](/a_b) now", random.Random(0)
    results = list(filter(None, (translated("markdown", text, _shuffling(rng)) for _ in range(100))))
    assert len(results) >= 70 and list(map(markup, results)) == [markup(text)] * len(results)


def test_values_that_are_no_prose_are_told_from_those_that_are():
    values = ["YYYY-MM-DD", "Do MMMM", "h:mm a", "EEE d 'at' HH:mm", "d/m/Y", "rtl", "my_key_name", "org.acme.Main"]
    values += ["https://a.org/b", "help@a.org", "/usr/share", "darkMode", "#ff0000", "pt-BR"]
    words = [
        "Yes",
        "my day",
        "Add",
        "odd",
        "the MM field",
        "_Open",
        "Re_name",
        "e.g.",
        "and/or",
        "Loading...",
        "a",
        "Do",
    ]
    assert [text for text in values + words if is_prose(text)] == words


@pytest.mark.parametrize("dialect", ["printf", "java", "pipes", "mediawiki", "rst"])
def test_no_string_takes_quadratic_time(dialect):
    unclosed = ["[[a|", "<a ", "<code>", ":a", "$t(", "%a.", "[a](", "a_", " ", "a.", "0", "1"]
    for text in (f"a %{piece * (12_000 // len(piece))}" for piece in unclosed):
        began = time.process_time()
        Reader(syntax_of(dialect, text), text).parts()
        assert time.process_time() - began < 0.5, text[:20]


def _po(*entries):
    return "".join(f'{comment}\nmsgid {json.dumps(text)}\nmsgstr ""\n\n' for comment, text in entries)


def test_a_po_entry_is_read_by_its_flag_and_by_its_file(tmp_path):
    entries = ("#, lisp-format", "Open ~a"), ("#, java-format", "The '{' in {0}"), ("#, sh-format", "In $dir")
    model = Scripted(lambda text: loud(text).replace("THE ", "L'air "))
    result, _ = translate_saved(tmp_path, "a.po", _po(*entries), model)
    assert [entry.msgstr for entry in polib.pofile(result)] == ["OPEN ~a", "L''air '{' IN {0}", "IN $dir"]
    if shutil.which("msgfmt"):
        subprocess.run(["msgfmt", "--check-format", "-fo-", tmp_path / "out/a.po"], capture_output=True, check=True)
    for reference, expected in (("a.rst:3", "SEE |name|"), ("a.c:3", "SEE |NAME|")):
        result, _ = translate_saved(tmp_path / reference[:3], "b.po", _po((f"#: {reference}", "See |name|")))
        assert polib.pofile(result)[0].msgstr == expected


@pytest.mark.parametrize(
    "marked",
    [
        ["⟦never⟧|⟦once⟧|{n} ⟦times⟧", "⟦no pear⟧|⟦a pear⟧|{n} ⟦pears⟧"],
        ["⟦Bye⟧ %guest%", "⟦Bye⟧ %<guest>s", "⟦Read⟧ $FAQ_START$⟦our answers⟧$FAQ_END$"],
        ["{{PLURAL:$1|⟦A vote⟧|$1 ⟦votes⟧}}", "$1 {{GENDER:$1|⟦thanked⟧}} ⟦you⟧"],
        ["⟦Pay⟧ **⟦now⟧**", "⟦See⟧ [⟦the prices⟧](/shop/prices) ⟦or⟧ [⟦ask⟧]({{link}})"],
    ],
    ids=["pipes", "placeholders", "mediawiki", "markdown"],
)
def test_a_json_files_dialect_is_known_from_its_strings(tmp_path, marked):
    """The model never sees the syntax, so it cannot lose it."""
    content = json.dumps(dict(zip("abc", marked, strict=False)), ensure_ascii=False)
    model = Scripted()
    result, _ = translate_saved(tmp_path, "en.json", pages.source(content), model)
    assert result == pages.in_capitals(content)
    assert not any(sign in text for text in model.asked for sign in ("|", "$", "guest", "**", "]("))


def test_plain_lines_keep_the_codes_of_emoji(tmp_path):
    result, _ = translate_saved(tmp_path, "a.txt", "Well done :clap:\nLunch :pizza: is here.\n")
    assert result == "WELL DONE :clap:\nLUNCH :pizza: IS HERE.\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"a": "Yes",\n"b": "Open %1"}'),
        ("a.properties", "a=Yes\nb=Open {0}"),
        ("a.po", 'msgid "Yes" msgstr ""\nmsgid "Open %1" msgstr ""'),
        (
            "a.xlf",
            '<xliff version="1.2"><file><body><trans-unit><source>Yes</source></trans-unit>\n'
            "<trans-unit><source>Open {{ a }}</source></trans-unit></body></file></xliff>",
        ),
    ],
)
def test_a_broken_translation_is_reported_and_not_written(tmp_path, name, content):
    result, report = translate_saved(
        tmp_path, name, content, Scripted(lambda text: "Oui" if text == "Yes" else "Ouvrir")
    )
    assert "Oui" in result and "Ouvrir" not in result
    assert [(each.line, "placeholders" in each.error) for each in report.refused] == [(2, True)]
