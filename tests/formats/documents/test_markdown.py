"""The dialects of Markdown, the ids of headings, and translations that would change a page's syntax."""

import gc
import json
import re
import tomllib
import tracemalloc
from pathlib import Path

import html5lib
import markdown
import pytest
import yaml

from nmt_tf.formats import open_for_translating
from tests.formats.documents.pages import PAGES, in_capitals, source
from tests.formats.structures import LANGUAGES, MARKUP, shouted, translated


def backwards(text):
    return re.sub(rf"({MARKUP})|[A-Za-z]+", lambda found: found[1] or found[0][::-1], text)


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", " \r\n")])
def test_all_that_a_reader_sees_is_translated_and_nothing_else(saved, name, start, line_end):
    page = start + PAGES[name].replace("\n", line_end)
    expected = in_capitals(page).replace("'PLANTING BEANS'", '"PLANTING BEANS"')
    result = translated(saved(name, source(page)), shouted).decode()
    assert result.replace(" \r", "\r") == expected.replace(" \r", "\r")


def test_a_page_with_imports_is_mdx_whatever_its_ending_but_not_for_an_example(saved):
    body = "<div>\n\n    Indented words\n\n</div>\n"
    assert open_for_translating(saved("a.md", f"import A from './a';\n\n{body}"), LANGUAGES).texts == ["Indented words"]
    assert open_for_translating(saved("a.md", f"```js\nimport A from './a';\n```\n{body}"), LANGUAGES).texts == []


@pytest.mark.parametrize("title", ["Oui", "no", "Note : l'été # 1", '"Un" [mot]', "12", "- a", "a\x7fb"])
@pytest.mark.parametrize(
    ("matter", "load"),
    [
        ("---\ntitle: A title # why\nid: x\n---\n", lambda text: yaml.safe_load(text[4:-4])),
        ("---\ntitle: &a >-\n  A\n  title\n\nid: x\n---\n", lambda text: yaml.safe_load(text[4:-4])),
        ("---\n# a comment\n{title: 'A title', id: x}\n---\n", lambda text: yaml.safe_load(text[4:-4])),
        ("+++\ntitle = '''A title'''\nid = 'x'\n+++\n", lambda text: tomllib.loads(text[4:-4])),
        ('{\n  "title": "A title",\n  "id": "x"\n}\n', json.loads),
    ],
    ids=range(5),
)
def test_front_matter_holds_any_title(saved, matter, load, title):
    assert load(translated(saved("a.md", matter), lambda _: title).decode()) == {"title": title, "id": "x"}


def ids_and_links(page):
    root = html5lib.parse(markdown.markdown(page, extensions=["toc", "attr_list"]), namespaceHTMLElements=False)
    return {each.get("id") for each in root.iter()} - {None}, {each.get("href") for each in root.iter("a")} - {None}


def test_a_translated_heading_keeps_the_id_that_any_page_may_link_to(saved):
    page = "# The guide\n\n[Go](#use-it) [up](#the-guide)\n\n## Use it\n\n## Use it\n\n"
    page += "Tea - or `café`?\n---\n\n## Mine {#own}\n\n## 42\n"
    result = translated(saved("a.md", page), backwards).decode()
    (ids, links), (new_ids, new_links) = ids_and_links(page), ids_and_links(result)
    assert ids == {"the-guide", "use-it", "use-it_1", "tea-or-cafe", "own", "42"} and links == new_links
    assert ids | {"use-it-1", "tea---or-café"} < new_ids  # the two are GitHub's
    assert result.endswith("\n## eniM {#own}\n\n## 42\n")


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("content/a.md", {"hugo.toml": "baseURL = '/'"}, "# poT\n\n## esU ti {#use-it}\n"),
        ("a.md", {"hugo.toml": "baseURL = '/'"}, '# poT\n\n## <a id="use-it"></a>esU ti\n'),
        ("a.md", {"b.md": "[x](a.md#top)"}, '# <a id="top"></a>poT\n\n## <a id="use-it"></a>esU ti\n'),
        ("docs/a.md", {"docusaurus.config.ts": ""}, "# poT\n\n## esU ti \\{#use-it}\n"),
        ("a.qmd", {}, "# poT\n\n## esU ti {#use-it}\n"),
        ("a.md", {"conf.py": "myst_parser", "in/b.md": "[x](../a.md#use-it)"}, "# poT\n\n(use-it)=\n## esU ti\n"),
    ],
)
def test_an_id_is_written_as_the_sites_generator_reads_it(saved, name, settings, expected):
    for own, content in settings.items():
        saved(own, content)
    assert translated(saved(name, "# Top\n\n## Use it\n"), backwards).decode() == expected


@pytest.mark.parametrize(
    ("page", "translation", "expected"),
    [
        ("Word", "{% a %} {{b}} {c} <5", "&#123;% a %} &#123;\\{b}} \\{c} &lt;5"),
        ("Word", ":::note", "&#58;::note"),
        ("Word", "!!! note", "\\!!! note"),
        ("Word", "#un", "\\#un"),
        ("Word", "un :mot: à $5$", "un &#58;mot: à &#36;5&#36;"),
        ("A \\| b for \\$1", "c | $2 et $3", "c \\| &#36;2 et &#36;3"),
        ("Big $x$ word :tada: here", "Un{tag1}mot<!--tag2-->ici", "Un $x$ mot :tada: ici"),
        ('!!! note "Word"', 'Le "mot"', '!!! note "Le “mot”"'),
        (":::tip[Word]", "a] b", ":::tip[a\\] b]"),
        ("{{< x title='Word' >}}", "l'eau", "{{< x title='l’eau' >}}"),
        ("```{figure} a\n:alt: Word\n```", "Vu : un #2", "```{figure} a\n:alt: Vu :\u00a0un\u00a0#2\n```"),
        ("[A link](a){.b} stays", "Il reste <tag1>un lien</tag1> ici", "Il reste [un lien](a){.b} ici"),
        ("See [a b][^1] now\n\n[a b]: /", "Voir <tag1>c</tag1> ici", "Voir [c][a b][^1] ici\n\n[a b]: /"),
        ("\u00a0\nWord", "Mot", "\u00a0 Mot"),
        ("<img src=a>\nWord", "Mot", "<img src=a>\nMot"),
    ],
)
def test_a_translation_stays_text_in_every_dialect(saved, page, translation, expected):
    assert translated(saved("a.md", page), lambda _: translation).decode() == expected


@pytest.mark.parametrize(
    ("name", "page", "translation"),
    [
        ("a.md", "[One](a) and [two](b).", "<tag1>Un <tag2>deux</tag2></tag1>."),
        ("a.html", "<p><a href=a>One</a> and <a href=b>two</a>.", "<tag1>Un <tag2>deux</tag2></tag1>."),
        ("a.html", "<p>A {% for x in y %}b {{x}}{% endfor %} c", "A {tag2}<br tag1/>b<br tag3/> c"),
        ("a.md", "See {ref}`this <a>` or `b`.", "Voir <tag1>ceci {tag2}</tag1>."),
        ("a.md", "Some <!-- a --> words", "<!--tag1--> des mots"),
        ("a.md", '{{< x title="Word" >}}', "a >}} b"),
        ("a.md", '{{< x title="Word" >}}', "a\\"),
        ("a.md", "---\ntitle: Word\n---\n", "{{ mot }}"),
        ("a.mdx", "Word", "export des mots"),
        ("a.md", "+------+\n| Word |\n+------+", "Parole"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nWord\n", "{\\an8}Un <i>mot"),
    ],
)
def test_a_translation_whose_syntax_would_differ_is_refused(saved, name, page, translation):
    file = open_for_translating(saved(name, page), ("en", "en"))
    assert re.search("syntax|width", file.fill(0, translation)) and file.to_bytes() == page.encode()


def test_passages_may_be_filled_in_any_order(saved):
    file = open_for_translating(saved("a.md", "---\ntitle: One\n---\n![Two](a) three\n\nFour\n"), LANGUAGES)
    assert (file.texts, file.lines) == (["One", "Two", "three", "Four"], [2, 4, 4, 6])
    assert not any(file.fill(number, file.texts[number].upper()) for number in (2, 3, 0, 1))
    assert file.to_bytes() == b"---\ntitle: ONE\n---\n![TWO](a) THREE\n\nFOUR\n"


def test_a_table_takes_little_memory_for_its_size(saved, monkeypatch):
    monkeypatch.setattr("nmt_tf.formats.documents.markdown.read_whole", Path.read_bytes)  # without its large buffer
    rows = "".join(f"| Item {number} | Some words | in **bold** |\n" for number in range(150))
    path = saved("a.md", f"| A | B | C |\n|-|-|-|\n{rows}")
    translated(saved("b.md", "| A |\n|-|\n| in **bold** |"), shouted)  # which fills the caches of the process
    thresholds = gc.get_threshold()
    gc.set_threshold(700)  # or garbage would outweigh so small a table
    tracemalloc.start()
    try:
        translated(path, shouted)
        assert tracemalloc.get_traced_memory()[1] < 70 * len(rows)
    finally:
        tracemalloc.stop()
        gc.set_threshold(*thresholds)


@pytest.mark.parametrize(("escapes", "sign"), [(r"\ud83d\ude00", "😀"), (r"\ud800", "\ufffd")])
def test_a_title_may_have_escaped_halves_of_a_character(saved, escapes, sign):
    page = translated(saved("a.md", f'---\ntitle: "Good news {escapes}"\n---\n'), str.upper)
    assert f"GOOD NEWS {sign}" in page.decode()
