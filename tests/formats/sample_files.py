"""A small document or catalogue of each format, with the things that must not change."""

import io

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

HTML = """<!DOCTYPE html>
<html lang=en><head><meta charset="utf-8"><title>The shop</title>
<meta name="description" content="A small shop"><style>p > a { content: "keep me" }</style></head>
<body><nav><a href="/">Home</a> | <a href='/a?x=1&amp;y=2' title='About us'>About</a></nav>
<p class=x>Press the <b>red
  button</b> or type <code>go &lt;now&gt;</code>.<a id="end"></a>
<p>A dog<br>runs here.<br>Salt &amp; pepper. <img src=a.png alt=Dog>
<p translate=no>Acme rocket<p>Hello <span class="notranslate">Big Co</span>, <q lang=de>guten Tag</q>!
<ul><li>One<li>Two <!-- a note --> items</ul><pre>keep  this</pre>
<input type=submit value="Send it" placeholder="Your name"><script>if (a<b) go("now")</script></body></html>
"""
HTML_TEXTS = [
    *("The shop", "A small shop", "Home", "About", "About us", "Press the <tag1>red button</tag1> or type {tag2}."),
    *("A dog<!--tag1--> runs here.<br tag2/>Salt & pepper.", "Dog", "Hello {tag1}, {tag2}!", "One"),
    *("Two <!--tag1--> items", "Send it", "Your name"),
]

MARKDOWN = """---
slug: keep me
---
# The *big* shop #

A sentence that runs
across [two lines](http://a.org/b_c "tip") with `some code` and ![a dog](d.png).

> [!NOTE]
> Quoted **text
> goes** on.\\
> Second line.

1. See [docs] and <http://a.org>.[^1]
   - [ ] An open task

| Name | Use |
|---|---|
| a | a \\| b or `c\\|d` |

```sh
keep this
```

<p align="center">
  <img src="a.png" alt="A logo"> Some <b>HTML</b>
</p>

Setext <kbd>Ctrl</kbd> title
---

[docs]: http://a.org/docs
[^1]: A note here.
[^2]: Another note.
"""
MARKDOWN_TEXTS = [
    *("The <tag1>big</tag1> shop", "a dog"),
    "A sentence that runs across <tag1>two lines</tag1> with {tag2} and <!--tag3-->.",
    *("Quoted <tag1>text goes</tag1> on.<br tag2/>Second line.", "See <tag1>docs</tag1> and {tag2}.", "An open task"),
    *("Name", "Use", "a", "a | b or {tag1}", "Some <tag1>HTML</tag1>", "A logo", "Setext {tag1} title"),
    *("A note here.", "Another note."),
]

SRT = """1
00:00:01,000 --> 00:00:02,000
{\\an8}<i>When we were young,</i>
<i>we often went...</i>

2
00:00:02,100 --> 00:00:04,000 X1:1 X2:2 Y1:3 Y2:4
...to the <b>old harbour</b> at night.

3
00:00:05,000 --> 00:00:06,000
- Who is there
- ANN: Only me.

4
00:00:07,000 --> 00:00:08,000
42
"""
SRT_TEXTS = [
    "When we were young, we often went to the <tag1>old harbour</tag1> at night.",
    "Who is there",
    "ANN: Only me.",
]

VTT = """WEBVTT - A film

STYLE
::cue { color: red }

NOTE Salt

intro
00:01.000 --> 00:02.000 align:start line:0
<v Ann>Salt &amp; pepper are

00:02.000 --> 00:03.000
<c.loud>on the table.</c>

00:20.000 --> 00:21.000
Salt
"""
VTT_TEXTS = ["Salt & pepper are on the table.", "Salt"]

JSON = """{
\t"title" : "The \\"big\\" shop", "count": 3, "on": true,
\t"menu": {"open": "Open {{name}}", "items": ["One", "Two"], "none": null},
\t"empty": ""
}
"""
JSON_TEXTS = ['The "big" shop', "Open {{name}}", "One", "Two"]

YAML = """# A comment
en:
  title: The shop  # stays
  quoted: 'It''s here'
  shared: &shared "Good\\tday"
  again: *shared
  order:
  - :day
  flags: {first: One, count: 3, open: true}
  days:
  - Monday
  help: |
    First line.
    Second line.
  folded: >-
    A sentence that
    runs on.
"""
YAML_TEXTS = [
    "The shop",
    "It's here",
    "Good\tday",
    "One",
    "Monday",
    "First line.\nSecond line.\n",
    "A sentence that runs on.",
]

ANDROID = """<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <!-- A comment -->
    <string name="app" translatable="false">Acme</string>
    <string name="title">It\\'s the
        shop &amp; more</string>
    <string name="link">@string/title</string>
    <string name="hello">Hello <b>dear</b> <xliff:g id="who">%1$s</xliff:g></string>
    <string name="page"><![CDATA[Press <i>here</i>]]></string>
    <string-array name="days"><item>"Monday  morning"</item></string-array>
    <color name="red">#f00</color>
</resources>
"""
ANDROID_TEXTS = [
    *("It's the shop & more", 'Hello <b>dear</b> <xliff:g translate="no" id="who">%1$s</xliff:g>', "Press <i>here</i>"),
    "Monday  morning",
]

APPLE = """/* A comment, with "a" = "b"; in it */
"title" = "The \\"big\\" shop";
// Another
greeting="Hello %@\\nCaf\\U00e9";
"""
APPLE_TEXTS = ['The "big" shop', "Hello %@\nCafé"]

JAVA = """# A comment
title = The shop: open
long\\ key:A sentence that \\
    runs on
count=It''s {0} in the caf\\u00e9
empty=
"""
JAVA_TEXTS = ["The shop: open", "A sentence that runs on", "It''s {0} in the café"]


def _field(instruction, shown):
    marks = (f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end"))
    return f"{next(marks)}<w:r><w:instrText>{instruction}</w:instrText></w:r>{next(marks)}{_run(shown)}{next(marks)}"


def _run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def _docx():
    document = docx.Document()
    document.add_heading("The shop")
    paragraphs = [
        _run("Press the bu")
        + '<w:proofErr w:type="spellStart"/><w:bookmarkStart w:id="1" w:name="b"/><w:bookmarkEnd w:id="1"/>'
        + _run("tton ", '<w:lang w:val="en-GB"/>')
        + _run("ve", "<w:b/>")
        + _run("ry hard", "<w:b/>")
        + _run("."),
        _run("See ") + f'<w:hyperlink w:anchor="b">{_run("the list", "<w:i/>")}</w:hyperlink>' + _run(" on page ")
        + _field("PAGEREF b", "3") + _run(" or ") + _field('HYPERLINK "http://a.org"', "our site") + _run("."),
        _run("Name") + "<w:r><w:tab/></w:r>" + _run("Type ") + _run("ls -l", '<w:rStyle w:val="HTMLCode"/>'),
    ]  # fmt: skip
    for content in paragraphs:
        document.element.body[-1].addprevious(parse_xml(f"<w:p {nsdecls('w')}>{content}</w:p>"))
    document.add_table(1, 1).cell(0, 0).text = "A cell"
    document.sections[0].header.paragraphs[0].text = "A header"
    document.save(content := io.BytesIO())
    return content.getvalue()


DOCX_TEXTS = [
    *("The shop", "Press the button<!--tag1--> <tag2>very hard</tag2>."),
    *(
        "See <tag1>the list</tag1> on page {tag2} or <tag3>our site</tag3>.",
        "Name<br tag1/>Type {tag2}",
        "A cell",
        "A header",
    ),
]

DOCUMENTS = {
    "a.html": (HTML.encode(), HTML_TEXTS),
    "a.md": (MARKDOWN.encode(), MARKDOWN_TEXTS),
    "a.docx": (_docx(), DOCX_TEXTS),
    "a.srt": (SRT.encode(), SRT_TEXTS),
    "a.vtt": (VTT.encode(), VTT_TEXTS),
}
CATALOGUES = {
    "a.json": (JSON.encode(), JSON_TEXTS),
    "a.yml": (YAML.encode(), YAML_TEXTS),
    "a.xml": (ANDROID.encode(), ANDROID_TEXTS),
    "a.strings": (APPLE.encode(), APPLE_TEXTS),
    "a.properties": (JAVA.encode(), JAVA_TEXTS),
}
SAMPLES = DOCUMENTS | CATALOGUES
