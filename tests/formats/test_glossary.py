import json

import pytest

from nmt_tf.errors import UserError
from nmt_tf.formats.glossary import read_glossary

TERMS = {"dog": "Hund", "big, red": 'groß "rot"', "iPad": "iPad"}
CLEAN = 'dog\tHund\nbig, red\tgroß "rot"\niPad\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", CLEAN),
        ("a.txt", "\ufeff" + CLEAN.replace("\n", "\t\r\n\t\r\n")),
        ("a.tsv", "Our terms\n\nSource term\tTARGET\n" + CLEAN + " dog \tHund\n"),
        ("a.tsv", 'de-DE\ten\nHund\tdog\n"groß ""rot"""\tbig, red\n\tiPad\n'),
        ("a.CSV", 'en,de\ndog,Hund\n"big, red","groß ""rot"""\niPad,\n'),
        ("a.tsv", 'Glossary: ours\nDeutsch\tEnglish\nHund\tdog\ngroß "rot"\tbig, red\niPad\n'),
        ("a.csv", 'German;Notes;English\nHund;noun;dog\n"groß ""rot""";;big, red\n;a name;iPad\n'),
        ("a.txt", 'dog\tHund\ta noun\nbig, red\tgroß "rot"\niPad\t\tkeep\n'),
        ("a.jsonl", "".join(json.dumps({"de": target, "en": source}) + "\n" for source, target in TERMS.items())),
    ],
    ids=range(9),
)
def test_a_glossary_as_people_save_it_gives_the_clean_files_terms(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert read_glossary(tmp_path / name, "en", "de") == TERMS


@pytest.mark.parametrize("row", ["source code\ttarget code", "English\tEnglisch", "-a\t-b", "AI\tKI", "5 km\t5\xa0km"])
def test_a_first_term_is_not_taken_for_a_header(row, tmp_path):
    (tmp_path / "a.tsv").write_bytes(row.encode())
    assert read_glossary(tmp_path / "a.tsv") == dict([row.split("\t")])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.tsv", "a\tb\ndog,Hund", "line 2: one column; put a tab"),
        ("a.csv", "dog -> Hund", "line 1: one column; put a comma"),
        ("a.tsv", "1\tdog\tHund", "add a header"),
        ("a.tsv", "dog\tHund\ndog\tKöter", "line 2: 'dog' is already"),
        ("a.tsv", "\tHund", "blank"),
        ("a.tsv", '"dog\tHund', "quote a whole cell"),
        ("a.tsv", "a\t" + "é" * 101, "200 bytes"),
        ("a.tsv", "source\ttarget\n", "empty"),
        ("a.tsv", "a\tb\ncat: Katze", "line 2: one column"),
        ("a.tsv", "bird - Vogel", "line 1: one column"),
        ("a.tsv", "German\tEnglish\nHund\tdog", "line 1: .* the model may not have"),
    ],
    ids=range(11),
)
def test_what_could_be_misread_is_refused(name, text, cause, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    with pytest.raises(UserError, match=cause):
        read_glossary(tmp_path / name)
