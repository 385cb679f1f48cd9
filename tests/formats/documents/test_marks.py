"""Superscripts and subscripts stay on their base, in every format that has them."""

import io
import re

import docx
import pytest

from nmt_tf.formats import open_for_translating
from tests.formats.structures import LANGUAGES

CASES = [  # the source, what the model reads, what it writes, and the result
    (
        "It holds 2<sup>32</sup> keys.",
        "It holds {tag1} keys.",
        "{tag1} clés y tiennent.",
        "2<sup>32</sup> clés y tiennent.",
    ),
    (
        "Add H<sub>2</sub>SO<sub>4</sub> now.",
        "Add {tag1} now.",
        "Ajoutez {tag1}.",
        "Ajoutez H<sub>2</sub>SO<sub>4</sub>.",
    ),
    ("A 5 km<sup>2</sup> lake.", "A 5 {tag1} lake.", "Un lac de 5 {tag1}.", "Un lac de 5 km<sup>2</sup>."),
    ("Find V<sub>max</sub> here.", "Find {tag1} here.", "Trouvez ici {tag1}.", "Trouvez ici V<sub>max</sub>."),
    (
        "As shown<sup>7</sup> above.",
        "As shown<!--tag1--> above.",
        "Comme vu <!--tag1-->avant.",
        "Comme vu<sup>7</sup> avant.",
    ),
    ("Old men<sup>7</sup> nap.", "Old men<!--tag1--> nap.", "<!--tag1--> Papy dort.", "Papy<sup>7</sup> dort."),
    (
        "Per mol<sup>-1</sup> only.",
        "Per mol<!--tag1--> only.",
        "Par <!--tag1--> mol seul.",
        "Par mol<sup>-1</sup> seul.",
    ),
    (
        "Yes <sub>in small print</sub>",
        "Yes <tag1>in small print</tag1>",
        "Oui <tag1>en bas</tag1>",
        "Oui <sub>en bas</sub>",
    ),
]


def as_docx(markup):
    document = docx.Document()
    paragraph = document.add_paragraph()
    for name, text in re.findall(r"(?:<(su.)>)?([^<]+)(?:</su.>)?", markup):
        if name:
            setattr(paragraph.add_run(text).font, {"sup": "superscript", "sub": "subscript"}[name], True)
        else:
            paragraph.add_run(text)
    document.save(content := io.BytesIO())
    return content.getvalue()


def from_docx(content):
    runs = docx.Document(io.BytesIO(content)).paragraphs[0].runs
    forms = (
        "<sup>{}</sup>" if run.font.superscript else "<sub>{}</sub>" if run.font.subscript else "{}" for run in runs
    )
    return "".join(form.format(run.text) for form, run in zip(forms, runs, strict=True))


@pytest.mark.parametrize(("source", "text", "translation", "expected"), CASES, ids=range(len(CASES)))
@pytest.mark.parametrize("name", ["a.html", "a.md", "a.docx"])
def test_a_mark_stays_on_its_base(saved, name, source, text, translation, expected):
    write, read = (as_docx, from_docx) if name == "a.docx" else (str, bytes.decode)
    file = open_for_translating(saved(name, write(source)), LANGUAGES)
    assert file.texts == [text] and not file.fill(0, translation)
    assert read(file.to_bytes()) == expected


def test_a_mark_moves_with_the_code_that_it_follows(saved):
    file = open_for_translating(saved("a.md", "Take *big n*<sup>2</sup> or `k`^3^ steps[^a] now."), LANGUAGES)
    assert not file.fill(0, "Faites {tag2} ou <tag1>grand n</tag1> pas <!--tag3--> ici.")
    assert file.to_bytes() == b"Faites `k`^3^ ou *grand n*<sup>2</sup> pas[^a] ici."
