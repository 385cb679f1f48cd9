"""Finding the parts of a Word document, and its proofing language."""

import io
import re
import zipfile

import docx
import pytest

from nmt_tf.errors import UserError
from nmt_tf.formats import open_for_translating
from tests.formats.sample_files import DOCX_TEXTS, SAMPLES
from tests.formats.structures import LANGUAGES, shouted, translated

with zipfile.ZipFile(io.BytesIO(SAMPLES["a.docx"][0])) as _archive:
    FILES = {name: _archive.read(name) for name in _archive.namelist()}
MAIN = b"application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"


def packed(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, own in files.items():
            archive.writestr(name, own)
    return content.getvalue()


def test_the_body_is_the_part_that_the_archive_refers_to(saved):
    """As the Open XML SDK writes it, the body has the type of every .xml part, and no entry of its own."""
    files = {name.replace("document.xml", "Body.xml"): content for name, content in FILES.items()}
    files["_rels/.rels"] = files["_rels/.rels"].replace(b"word/document.xml", b"/word/Body.xml")
    types = re.sub(rb'<Override PartName="/word/document.xml"[^>]*>', b"", files["[Content_Types].xml"])
    files["[Content_Types].xml"] = types.replace(b'"application/xml"', b'"' + MAIN + b'"')
    path = saved("a.docx", packed(files))
    assert open_for_translating(path, LANGUAGES).texts == DOCX_TEXTS
    assert docx.Document(io.BytesIO(translated(path, shouted))).paragraphs[0].text == "THE SHOP"


def test_an_archive_whose_body_is_missing_is_refused_though_it_has_a_header(saved):
    files = {name: content for name, content in FILES.items() if name != "word/document.xml"}
    with pytest.raises(UserError, match="without a Word document"):
        open_for_translating(saved("a.docx", packed(files)), LANGUAGES)


@pytest.mark.parametrize(
    ("target", "attribute", "tag"),
    [("fr", "val", "fr-FR"), ("pt_PT", "val", "pt-PT"), ("zh-Hant", "eastAsia", "zh-TW"), ("he", "bidi", "he-IL")],
)
def test_the_proofing_language_becomes_the_targets(saved, target, attribute, tag):
    document = docx.Document(io.BytesIO(translated(saved("a.docx"), shouted, languages=("en", target))))
    assert document.styles.element.xpath(f"w:docDefaults//w:lang/@w:{attribute}") == [tag]
    assert set(document.element.xpath(f"//w:lang/@w:{attribute}")) <= {tag}


def test_without_styles_each_run_gets_the_language(saved):
    relations = re.sub(rb"<Relationship [^>]*/styles\"[^>]*>", b"", FILES["word/_rels/document.xml.rels"])
    path = saved("a.docx", packed(FILES | {"word/_rels/document.xml.rels": relations}))
    body = docx.Document(io.BytesIO(translated(path, shouted))).element
    assert body.xpath("//w:r/w:rPr/w:lang/@w:val") == ["fr-FR"] * len(body.xpath("//w:r"))
