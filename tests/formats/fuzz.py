"""Give each reader damaged files, and report anything but a UserError.

python -m tests.formats.fuzz --seconds=600
"""

import argparse
import contextlib
import gzip
import io
import itertools
import logging
import random
import sys
import tempfile
import time
import traceback
import zipfile
from pathlib import Path

from lxml import etree

from nmt_tf.corpus.reading import Reading
from nmt_tf.errors import UserError
from nmt_tf.formats import FORMATS, format_of, has_structure, open_for_translating, read_entries, write_pairs
from nmt_tf.formats.catalogues import open_catalogue
from nmt_tf.formats.dialects.picking import Picker
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.formats.gettext.po import read_catalog
from nmt_tf.formats.glossary import read_glossary
from nmt_tf.formats.markup import parse
from nmt_tf.translation.translator import Translator
from tests.formats.dialects.samples import PLURAL_FILES, SIGNS, STRINGS, XCSTRINGS, syntax_of
from tests.formats.documents import fuzzing
from tests.formats.generated import po_file, xliff_file
from tests.formats.sample_files import CATALOGUES
from tests.formats.scripted import Scripted, loud
from tests.formats.test_reading import PAIRS, SAVED_AS

CATALOGUE_READERS = [name.removeprefix("a.") for name in CATALOGUES]
READERS = [*(format.endings[0][1:] for format in FORMATS), "tsv.gz", *CATALOGUE_READERS, *STRINGS, *fuzzing.SAMPLES]
PIECES = [
    *(bytes([byte]) for byte in b"\0\x1e\r\n\t\"'\\#,;<>&[]{}/=%90\xff\xc3"),
    *(b"&#x1E;", b"&a;", b"\xef\xbb\xbf", b"\xff\xff\xff\x7f", b"\\ud800", b"\\377", b"#~ ", b"charset=", b"9" * 30),
    *(b"msgstr[2]", b'msgid ""', b"utf-16", b"<sub>a</sub>", b'<mrk mtype="seg">a</mrk>', b"<target/>", b"<![CDATA["),
    *(b"// a\n", b"/* , */"),
]
FLAGS = ("python", "python-brace", "java", "java-printf", "qt", "lisp", "sh", "boost", "ruby")  # of a PO entry
TARGETS = ("fr", "ja", "ru", "ar")
ATTRIBUTES = [("translate", "no"), ("translate", "yes"), ("mtype", "seg"), ("mtype", "protected"), ("id", "c1")]


def samples(reader, folder):
    if reader in fuzzing.SAMPLES:
        return fuzzing.SAMPLES[reader]
    if reader in STRINGS:
        return [text.encode() for text in STRINGS[reader]]
    if reader in CATALOGUE_READERS:
        return [CATALOGUES[f"a.{reader}"][0], *(own.encode() for name, own in PLURAL_FILES.items() if reader in name)]
    write_pairs(path := folder / f"sample.{reader.removesuffix('.gz')}", PAIRS, ("en", "fr"))
    found = [gzip.compress(path.read_bytes()) if reader.endswith(".gz") else path.read_bytes()]
    found += [
        each if isinstance(each, bytes) else each.encode()
        for name, each in SAVED_AS.items()
        if name.endswith(f".{reader}")
    ]
    found += [XCSTRINGS.encode()] if reader == "xcstrings" else []
    make = {"po": po_file, "xlf": xliff_file}.get(reader)
    return found + [make(random.Random(seed)) for seed in range(20) if make]


def damaged(rng, content):
    if content.startswith(b"PK") and rng.random() < 0.8:
        return with_damaged_member(rng, content)
    if b"</" in content and rng.random() < 0.5:
        with contextlib.suppress(etree.XMLSyntaxError):
            return with_damaged_tree(rng, etree.fromstring(content))
    for _ in range(rng.randint(1, 3)):
        start, other = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        piece = rng.choice([b"", rng.randbytes(1), rng.choice(PIECES), content[other : other + rng.randrange(60)]])
        content = content[:start] + piece + content[start + rng.choice([0, 0, 1, len(piece), 20, 10**6]) :]
    return content


def with_damaged_tree(rng, root):
    """Still well-formed, so that it gets past the parser."""
    elements = list(root.iter(etree.Element))
    for _ in range(rng.randint(1, 5)):
        one, other, kind = rng.choice(elements), rng.choice(elements), rng.randrange(5)
        if kind == 0 and one is not root:
            one.tag = other.tag
        elif kind == 1:
            one.set(*rng.choice(ATTRIBUTES))
        elif kind == 2 and one.attrib:
            del one.attrib[rng.choice(one.keys())]
        elif kind == 3:
            one.text = rng.choice([None, "a", "-1"])
        elif other is not one and other not in one.iterancestors():
            one.insert(rng.randint(0, len(one)), other)
    return etree.tostring(root)


def with_damaged_member(rng, content):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result := io.BytesIO(), "w") as new:
        chosen = rng.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, damaged(rng, old.read(name)) if name == chosen else old.read(name))
    return result.getvalue()


def use(path):
    """In every way that the commands do. A file that was filled must still be readable."""
    format, languages = format_of(path.name), ("", "") if path.suffix in (".po", ".xlf") else ("en", "fr")
    with contextlib.suppress(UserError):
        "".join(itertools.chain(*Reading.of(read_entries(path, ReadOptions(*languages))).pairs)).encode()
    with contextlib.suppress(UserError):
        read_glossary(path, *languages)
    if format.open_for_filling:
        try:
            file = format.open_for_filling(path, languages)
        except UserError:
            return
        (result := path.with_stem("filled")).write_bytes(filled(file, languages))
        if path.suffix == ".xlf":
            parse(result, "xliff")
        elif path.suffix == ".po":
            read_catalog(result, ReadOptions())
        else:
            format.open_for_filling(result, languages)


def filled(file, languages):
    syntaxes = [file.syntax(number) for number in range(len(file.texts))]
    for number, row in enumerate(Translator(Scripted(str, languages)).rows("", {"text": file.texts}, syntaxes)):
        if not row["error"]:
            file.fill(number, row["translation"], "a note")
    return file.to_bytes()


def use_catalogue(path, rng):
    languages = "en", rng.choice(TARGETS)
    try:
        if not has_structure(path):
            return
        file = open_for_translating(path, languages)
    except UserError:
        return
    (result := path.with_stem("filled")).write_bytes(filled(file, languages))
    open_catalogue(result, languages)


def use_string(dialect, text, rng):
    """The model's answers are damaged too."""
    for _ in range(rng.randrange(4)):
        place = rng.randrange(len(text) + 1)
        text = text[:place] + rng.choice(SIGNS) + text[place:]

    def translate(sentence):
        words = loud(sentence).split(" ")
        words.insert(rng.randrange(len(words) + 1), rng.choice(["", "", "l'", words[0], *SIGNS[:: rng.randint(1, 50)]]))
        return rng.choice([" ", ""]).join(rng.sample(words, len(words)) if rng.random() < 0.3 else words)

    memory = rng.choice([None, {text: translate(text)}])
    translator = Translator(Scripted(translate, ("en", rng.choice(TARGETS)), memory))
    flagged = Picker([text]).syntax_of(text, [f"{rng.choice(FLAGS)}-format"])
    translator.rows("", {"text": [text] * 3}, [syntax_of(dialect, text), flagged, None])


def escapes(reader, folder, seeds):
    """For each seed whose file let another exception escape: the seed, and the exception."""
    originals, path = samples(reader, folder), folder / f"damaged.{reader}"
    for seed in seeds:
        rng = random.Random(seed)
        path.write_bytes(damaged(rng, rng.choice(originals)))
        try:
            if reader in STRINGS:
                use_string(reader, path.read_text(errors="ignore"), rng)
            elif reader in CATALOGUE_READERS:
                use_catalogue(path, rng)
            elif reader in fuzzing.SAMPLES:
                fuzzing.use_document(path, rng)
            else:
                use(path)
        except Exception as error:
            yield seed, error


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="of processor time, for each reader")
    parser.add_argument("--readers", default=",".join(READERS))
    parser.add_argument("--first_seed", type=int, default=0)
    options, places = parser.parse_args(), set()
    logging.disable()
    for reader in options.readers.split(","):
        end, counter = time.process_time() + options.seconds, itertools.count(options.first_seed)
        seeds = itertools.takewhile(lambda _, end=end: time.process_time() < end, counter)
        with tempfile.TemporaryDirectory() as folder:
            for seed, error in escapes(reader, Path(folder), seeds):
                frame = traceback.extract_tb(error.__traceback__)[-1]
                if (place := f"{type(error).__name__} at {frame.filename}:{frame.lineno}") not in places:
                    places.add(place)
                    print(f"{reader}, seed {seed}: {place}: {str(error)[:200]}")
        print(f"{reader}: {next(counter) - options.first_seed - 1:,} files", flush=True)
    return 1 if places else 0


if __name__ == "__main__":
    sys.exit(main())
