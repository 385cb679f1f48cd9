"""Updating translations from one release to the next, with a fake model that writes capitals.

    python -m tests.translation.releases OLD_PAGES NEW_PAGES OLD_PO NEW_TEMPLATE

The pages are two folders of Markdown, and OLD_PO is a French catalogue. cmark-gfm and gettext read the results back.
The fake model is charged 30 ms for each string, which is added to the CPU time and not waited for.
"""

import gettext
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nmt_tf.config.translating import FileOptions
from nmt_tf.formats.documents import open_document
from nmt_tf.translation.locales import translate_all
from nmt_tf.translation.translator import Translator
from tests.formats.scripted import Scripted, loud
from tests.formats.structures import read

SECONDS_A_STRING = 0.03
_SHOUTED = re.compile(r"(?m)^[A-Z]{2,} [A-Z]{2,} ")


def update(source: Path, target: Path) -> float:
    model, start = Scripted(loud), time.process_time()
    report = translate_all(lambda language: Translator(model), FileOptions(str(source), str(target)))
    own = time.process_time() - start
    print(f"  {dict(report.counts)}; {len(model.asked):,} strings for the model, and {own:.1f} s of CPU")
    return own + SECONDS_A_STRING * len(model.asked)


def contents(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def correct(folder: Path) -> list[str]:
    """Puts a mark into every fifth paragraph, as a reviewer's correction."""
    marks, rng = list[str](), random.Random(0)

    def marked(found: re.Match[str]) -> str:
        if rng.random() > 0.2:
            return found[0]
        marks.append(f"corrigé{len(marks)}x")
        return f"{found[0]}{marks[-1]} "

    for page in sorted(folder.rglob("*.md")):
        page.write_text(_SHOUTED.sub(marked, page.read_text()))
    return marks


def pages(old: Path, new: Path, work: Path) -> None:
    source, target, fresh = shutil.copytree(old, work / "en"), work / "fr", work / "fresh"
    print("Pages: the old release, the new one after corrections, the same again, and the new one afresh.")
    update(source, target)
    marks = correct(target)
    shutil.rmtree(source)
    shutil.copytree(new, source)
    update(source, target)
    first = contents(target)
    update(source, target)
    whole = update(source, fresh)
    in_pages, in_records = (
        b"".join(own for name, own in first.items() if name.suffix == end) for end in (".md", ".nmt_tf")
    )
    kept = [mark for mark in marks if mark.encode() in in_pages]
    lost = [mark for mark in marks if mark not in kept and mark.encode() not in in_records]
    print(f"  Of {len(marks)} corrections, {len(kept)} are in the pages, and {len(lost)} are lost.")
    print(f"  The second run changed {'no' if contents(target) == first else 'some'} bytes.")
    names = [page.relative_to(source) for page in source.rglob("*.md")]
    without_marks = {name: re.sub(r"corrigé\d+x ".encode(), b"", first[name]) for name in names}
    unlike = [
        str(name)
        for name in names
        if read(name.name, without_marks[name]) != read(name.name, (fresh / name).read_bytes())
    ]
    print(
        f"  cmark-gfm reads {len(names) - len(unlike)} of {len(names)} pages as the fresh ones, but for those. {unlike}"
    )
    print("A change in 1% of the texts.")
    change_one_in_100(source)
    part = update(source, fresh)
    print(f"  {part:.1f} s against {whole:.1f} s: {part / whole:.1%}")


def change_one_in_100(folder: Path) -> None:
    rng = random.Random(0)
    texts = [(page, text) for page in sorted(folder.rglob("*.md")) for text in open_document(page, ("en", "fr")).texts]
    plain = [(page, text) for page, text in texts if len(text) > 30 and f"\n{text}" in page.read_text()]
    for page, text in rng.sample(plain, len(texts) // 100):
        page.write_text(page.read_text().replace(f"\n{text}", f"\nNow {text}", 1))


def compiled(path: Path) -> dict[object, str]:
    subprocess.run(["msgfmt", "--check-format", "-o", path.with_suffix(".mo"), path], check=True)
    with path.with_suffix(".mo").open("rb") as stream:
        return vars(gettext.GNUTranslations(stream))["_catalog"]


def catalogue(old: Path, template: Path, work: Path) -> None:
    print("A catalogue: the new template, and the same again.")
    target, reference = Path(shutil.copy(old, work / "fr.po")), work / "reference.po"
    update(source := Path(shutil.copy(template, work / "new.pot")), target)
    first = target.read_bytes()
    update(source, target)
    subprocess.run(["msgmerge", "--quiet", "-o", reference, old, template], check=True)
    ours, theirs = ({key: own for key, own in compiled(path).items() if key} for path in (target, reference))
    print(f"  {len(ours):,} translations compile, {'as' if ours == theirs else 'UNLIKE'} after msgmerge.")
    print(f"  The second run changed {'no' if target.read_bytes() == first else 'some'} bytes.")
    subprocess.run(["msgcmp", "--use-fuzzy", target, template], check=True)


def main(old_pages: Path, new_pages: Path, old_po: Path, template: Path) -> None:
    with tempfile.TemporaryDirectory() as work:
        pages(old_pages, new_pages, Path(work))
        catalogue(old_po, template, Path(work))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
