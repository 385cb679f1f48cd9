"""The documents that `tests.formats.fuzz` damages, and how it uses them."""

import io
import re
import zipfile

from nmt_tf.errors import UserError
from nmt_tf.formats import open_for_translating
from tests.formats.documents.pages import PAGES, source
from tests.formats.sample_files import DOCUMENTS
from tests.formats.structures import LANGUAGES, MARKUP

SIGNS = [*"\n\t\"'\\#:|{}[]<>`*_^~=$%+-!@", "\n\n", "    ", "> ", "- ", ":::", "```", "{{<", "{%", "<sup>", "</sup>"]


def _with_fewer_styles(content):
    """python-docx's would take most of the time."""
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result := io.BytesIO(), "w") as new:
        for name in old.namelist():
            if re.search(r"rels$|document|header|/styles.xml", name):
                new.writestr(name, re.sub(rb"(?s)<w:latentStyles.*(?=</w:styles>)", b"", old.read(name)))
    return result.getvalue()


SAMPLES = {name.removeprefix("a."): [content] for name, (content, _) in DOCUMENTS.items()}
SAMPLES["docx"] = [_with_fewer_styles(SAMPLES["docx"][0])]
SAMPLES["html"].append(b"---\ntitle: A page\n---\n<p>H<sub>2</sub>O is wet<sup>1</sup> and <i>x</i><sup>2</sup>.")
for _name, _page in PAGES.items():
    SAMPLES.setdefault(_name.partition(".")[2], []).append(f"{source(_page)}\n## A heading\n".encode())


def use_document(path, rng):
    """The model's answers are damaged too. What is written must still be readable."""
    content = path.read_bytes()
    for _ in range(rng.randrange(6) if path.suffix != ".docx" else 0):
        place = rng.randrange(len(content) + 1)
        content = content[:place] + rng.choice(SIGNS).encode() + content[place:]
    path.write_bytes(content)
    try:
        file = open_for_translating(path, LANGUAGES)
    except UserError:
        return
    for number, text in enumerate(file.texts):
        pieces = re.split(f"({MARKUP}| )", text)
        pieces.insert(rng.randrange(len(pieces) + 1), rng.choice(["é", rng.choice(SIGNS)]))
        file.fill(number, "".join(rng.sample(pieces, len(pieces)) if rng.random() < 0.3 else pieces))
    (result := path.with_stem("filled")).write_bytes(file.to_bytes())
    open_for_translating(result, LANGUAGES)
