"""Documents and catalogues, against readers that others wrote."""

import io
import random
import re
import zipfile

import docx
import pytest

from nmt_tf.errors import UserError
from nmt_tf.formats import open_for_translating
from tests.formats import sample_files
from tests.formats.sample_files import CATALOGUES, DOCUMENTS, SAMPLES
from tests.formats.structures import LANGUAGES, MARKUP, read, shouted, translated

SYNTAX = [
    *"*_`[]<>&\\\"'#|~:=!@?-+{}$%",
    "**",
    "1.",
    "<u>",
    "&amp;",
    "]]>",
    "[a](b)",
    "- ",
    "é",
    "漢",
    "🙂",
    "no",
    "\\n",
]


@pytest.mark.parametrize("name", SAMPLES)
def test_the_model_gets_whole_sentences_and_nothing_that_must_stay(saved, name):
    assert open_for_translating(saved(name), LANGUAGES).texts == SAMPLES[name][1]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_translator_that_changes_nothing_gives_the_same_bytes(saved, name):
    assert translated(saved(name), str, languages=("en", "en")) == SAMPLES[name][0]


@pytest.mark.parametrize("name", SAMPLES)
def test_only_the_text_changes(saved, name):
    before, after = read(name, SAMPLES[name][0]), read(name, translated(saved(name), shouted))
    assert after.structure == before.structure and after.texts != before.texts
    assert " ".join(after.texts).lower().split() == " ".join(before.texts).lower().split()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_translation_stays_text_whatever_signs_it_has(saved, name):
    path, rng = saved(name), random.Random(0)
    structure = read(name, SAMPLES[name][0]).structure
    for _ in range(8 if name == "a.docx" else 40):
        signs = "".join(rng.choices(SYNTAX, k=rng.randint(1, 3))).strip()
        if name in ("a.srt", "a.vtt") and re.search(r"[<>{\\&]", signs):  # pysubs2 takes these for markup of its own
            continue
        form = rng.choice(["{signs} {text}", "{text} {signs}", "{signs}{text}{signs}"])
        content = translated(path, lambda text, form=form, signs=signs: form.format(text=text, signs=signs))
        found = read(name, content)
        assert found.structure == structure, (form, signs)
        if name not in ("a.xml", "a.properties", "a.strings"):  # translate-toolkit gives these half unescaped
            assert signs in " ".join(found.texts), (form, signs)
        if name in CATALOGUES:
            texts = open_for_translating(saved(f"new{path.suffix}", content), LANGUAGES).texts
            assert texts == [form.format(text=text, signs=signs) for text in SAMPLES[name][1]] or "'" in signs


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {"a.docx"}))
@pytest.mark.parametrize(("codec", "line_end"), [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_keeps_its_encoding_and_line_ends(saved, name, codec, line_end):
    def resaved(content):
        text = content.decode().replace("\n", line_end)
        return text.replace('"utf-8"', '"utf-16"').encode(codec) if codec == "utf-16" else text.encode(codec)

    def plain(text):
        return shouted(text).replace("é", "e")

    expected = resaved(translated(saved(name), plain))
    assert translated(saved(name, resaved(SAMPLES[name][0])), plain) == expected


@pytest.mark.parametrize("name", [*DOCUMENTS, "a.xml"])
def test_a_translation_that_loses_or_crosses_its_markup_is_refused(saved, name):
    content = sample_files.VTT.replace("pepper", "<i>pepper</i>").encode() if name == "a.vtt" else SAMPLES[name][0]
    file = open_for_translating(saved(name, content), ("en", "en"), is_in_place=True)
    number, text = next((number, text) for number, text in enumerate(file.texts) if "</" in text)
    swapped = re.sub(r"<(\w+)>(.*?)</\1>", r"</\1>\2<\1>", text)
    assert all("markup" in file.fill(number, wrong) for wrong in (re.sub(r"</\w+>", "", text), swapped, text + text))
    assert file.to_bytes() == content


def test_html_gets_its_language_direction_and_attributes(saved):
    page = translated(saved("a.html"), shouted, languages=("en", "ar")).decode()
    assert '<html dir="rtl" lang="ar">' in page and "<q lang=de>guten Tag</q>" in page
    assert """<a href='/a?x=1&amp;y=2' title='ABOUT US'>ABOUT</a>""" in page and 'alt="DOG"' in page


def test_html_keeps_a_declared_charset_and_a_templates_syntax(saved):
    source = b"<meta charset=iso-8859-1><p>{% if a > b %}Caf\xe9 of {{ name|e }}{% endif %}"
    result = translated(saved("a.html", source), lambda text: f"{text} \u6f22")
    assert result == source.replace(b"}}", b"}} &#28450;")


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("a.html", "<p>{% if a %}Hi{% else %}Bye{% endif %} you", "<p>{% if a %}HI{% else %}BYE{% endif %} YOU"),
        ("a.html", "<p>Name<input>Age<input>end", "<p>NAME<input>AGE<input>END"),
        (
            "a.html",
            "<p>Hi <?php echo $a->b; ?> <% if x % 2 %>{{ f({a: 1}) }}",
            "<p>HI <?php echo $a->b; ?> <% if x % 2 %>{{ f({a: 1}) }}",
        ),
        ("a.html", '<a title="{% trans "x" %}">Go</a>', '<a title="{% trans "x" %}">GO</a>'),
        (
            "a.html",
            "---\ntitle: My home\nid: My id\n---\nHi <i class=material-icons>home</i>",
            "---\ntitle: MY HOME\nid: My id\n---\nHI <i class=material-icons>home</i>",
        ),
        ("a.html", "<meta charset=latin1><p>écrit", "<meta charset=latin1><p>éCRIT"),
        ("a.md", "Name | Use\n--|--\nSave | Click Save\n", "NAME | USE\n--|--\nSAVE | CLICK SAVE\n"),
        ("a.md", "---\n\ntitle: a\n---\nHi\n\n$$\na\n\nb\n$$\n", "---\n\ntitle: a\n---\nHI\n\n$$\na\n\nb\n$$\n"),
        (
            "a.md",
            "Hi\n{% highlight c %}\nint a;\n{% endhighlight %}\n",
            "HI\n{% highlight c %}\nint a;\n{% endhighlight %}\n",
        ),
        ("a.md", '<div translate="no">\n\nAcme\n\n</div>\n\nHi\n', '<div translate="no">\n\nAcme\n\n</div>\n\nHI\n'),
        ("a.md", "!!! note\n\n    Do it\n    now.\n\nHi\n", "!!! note\n\n    DO IT NOW.\n\nHI\n"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nANN: Yes.\n", "1\n00:00:01,000 --> 00:00:02,000\nANN: YES.\n"),
    ],
    ids=range(12),
)
def test_code_stays_where_it_is_among_the_words(saved, name, source, expected):
    assert translated(saved(name, source), shouted).decode() == expected


def test_a_translation_that_swaps_a_templates_statements_is_refused(saved):
    file = open_for_translating(saved("a.md", "A {% if a %}red{% endif %} bag\n"), LANGUAGES)
    assert file.texts == ["A <br tag1/>red<br tag2/> bag"] and file.fill(0, "A <br tag2/>red<br tag1/> bag")


def test_many_elements_without_end_tags_are_not_deep(saved):
    page = "<table>" + "<tr><td><p>A<ul><li><a name=x>B<li>C</ul><td>D" * 200
    assert open_for_translating(saved("a.html", page), LANGUAGES).texts == list("ABCD") * 200


@pytest.mark.parametrize(
    ("translation", "written"),
    [
        ("Un <tag2>lien</tag2> <tag1> gras </tag1>ici", "Un [lien][link] _gras_ ici"),
        ("Un<tag1>gras</tag1> <tag2>lien</tag2>", "Un*gras* [lien][link]"),
        ("Un<tag1>«gras»</tag1>ici <tag2>lien</tag2>", "Un<em>«gras»</em>ici [lien][link]"),
        ("Un <tag1>gras</tag1> <tag2></tag2>lien", "Un _gras_ [lien][link]"),
        ("Vu !<tag2>lien</tag2> <tag1>a_b</tag1>", "Vu \\![lien][link] _a_b_"),
    ],
)
def test_markdown_is_written_so_that_it_means_the_same(saved, translation, written):
    path = saved("a.md", "A _bold_ [link]\n\n[link]: /x\n")
    assert translated(path, lambda _: translation).decode() == f"{written}\n\n[link]: /x\n"


def test_words_formatting_and_links_follow_the_translations_order(saved):
    translations = {
        sample_files.DOCX_TEXTS[1]: "<tag2>Très fort</tag2>, pressez<!--tag1-->.",
        sample_files.DOCX_TEXTS[2]: "<tag3>Le site</tag3>, page {tag2}, ou <tag1>la liste</tag1>.",
    }
    content = translated(saved("a.docx"), lambda text: translations.get(text, text))
    _, first, second, _ = docx.Document(io.BytesIO(content)).paragraphs
    assert [(run.text, run.bold) for run in first.runs] == [("Très fort", True), (", pressez", None), (".", None)]
    assert second.text == "Le site, page 3, ou la liste."
    assert [(run.text, run.italic) for run in second.hyperlinks[0].runs] == [("la liste", True)]
    assert second._p.xpath(".//w:instrText/text()") == ['HYPERLINK "http://a.org"', "PAGEREF b"]


@pytest.mark.parametrize(
    ("translation", "first", "second"),
    [
        (
            "Quand nous étions jeunes, nous allions souvent au <tag1>vieux port</tag1> la nuit.",
            "{\\an8}<i>Quand nous étions jeunes,\nnous allions...</i>",
            "...souvent au <b>vieux port</b> la nuit.",
        ),
        ("<tag1>Un deux</tag1>", "{\\an8}<i><b>Un</b>...</i>", "...<b>deux</b>"),
        ("<tag1>Oui</tag1>", "{\\an8}<i><b>Oui</b>...</i>", "...<b>Oui</b>"),
        ("小时候，我们常常去<tag1>旧港</tag1>。", "{\\an8}<i>小时\n候，...</i>", "...我们常常去<b>旧港</b>。"),
    ],
)
def test_a_sentence_is_shared_among_its_cues(saved, translation, first, second):
    cues = translated(saved("a.srt"), lambda text: translation if "young" in text else text).decode().split("\n\n")
    assert [cue.split("\n", 2)[2] for cue in cues[:2]] == [first, second]
    assert cues[2:] == sample_files.SRT.split("\n\n")[2:]


@pytest.mark.parametrize("name", ["a.srt", "a.vtt"])
def test_a_translation_cannot_start_a_cue(saved, name):
    content = translated(saved(name), lambda text: f"{text}\n\n9\n00:00:09.000 --> 00:00:10.000\n<")
    assert [content.count(mark) for mark in (b"-->", b"\n\n")] == [
        SAMPLES[name][0].count(mark) for mark in (b"-->", b"\n\n")
    ]


def _archive(name, content):
    with zipfile.ZipFile(io.BytesIO(SAMPLES["a.docx"][0])) as old:
        files = {own: old.read(own) for own in old.namelist()} | {name: content}
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for own, bytes_ in files.items():
            new.writestr(own, bytes_)
    return packed.getvalue()


DEEP = "nested over 100 deep"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        *(
            (name, opening * count, DEEP)
            for name, opening in (("a.html", "<div>"), ("a.md", ">"), ("a.yml", "["))
            for count in (101, 10**5)
        ),
        *(("a.json", "[" * count + "]" * count, DEEP) for count in (101, 10**5)),
        *(("a.xml", f"<resources>{'<b>' * count}{'</b>' * count}</resources>", DEEP) for count in (100, 10**5)),
        ("a.docx", lambda: _archive("word/document.xml", "<a>" * 101 + "</a>" * 101), DEEP),
        ("a.docx", lambda: _archive("word/media/a.png", bytes(30_000_000)), "unpacks to over 200 times"),
        ("a.docx", SAMPLES["a.docx"][0][:-30], "not a whole Word document"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "with a password"),
        ("a.html", lambda: "a" * 20_000_001, "over 20 MB"),
        ("a.html", "<p>One\n<!-- two three", "line 2: a tag or comment is never closed"),
        ("a.md", b"a\ncaf\xe9", "line 2: not UTF-8"),
        ("a.srt", "Hello\n", "line 1: not a cue"),
        ("a.vtt", "00:01.000 --> 00:02.000\nA\n", "not WebVTT"),
        ("a.vtt", "WEBVTT\n\n00:01,000 --> 00:02,000\nA\n", "a cue is malformed"),
        ("a.json", '{"a": "b",\n}', "line 2: not JSON"),
        ("a.json", '{"a": "\\ud800"}', "half of a surrogate pair"),
        ("a.yml", "a: b\n c: d\n", "line 2: not YAML"),
        ("a.yml", "a: b\n---\na: c\n", "line 2: a second document"),
        ("a.strings", '"a" = "b";\n"c" = "d"\n', "line 2: not an entry"),
        ("a.properties", "a=b\nc=\\u12\n", "line 2: "),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(saved, name, content, message):
    with pytest.raises(UserError, match=message):
        open_for_translating(saved(name, content() if callable(content) else content), LANGUAGES)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_translated_or_refused(saved, name):
    rng, whole = random.Random(1), SAMPLES[name][0]
    with zipfile.ZipFile(io.BytesIO(SAMPLES["a.docx"][0])) as archive:
        whole = archive.read("word/document.xml") if name == "a.docx" else whole
    accepted = 0
    for _ in range(15 if name == "a.docx" else 150):
        start, other = rng.randrange(len(whole)), rng.randrange(len(whole))
        content = whole[:start] + whole[other : other + rng.randrange(20)] + whole[start + rng.randrange(20) :]
        path = saved(name, _archive("word/document.xml", content) if name == "a.docx" else content)
        try:
            file = open_for_translating(path, LANGUAGES)
        except UserError:
            continue
        for number, text in enumerate(file.texts):
            file.fill(number, re.sub(rf"({MARKUP})|e", lambda found: found[1] or "é", text))
        accepted += bool(open_for_translating(saved(f"new{path.suffix}", file.to_bytes()), LANGUAGES))
    assert accepted
