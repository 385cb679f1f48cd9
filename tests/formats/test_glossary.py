import json

import pytest

from nmt_tf.errors import UserError
from nmt_tf.formats import FORMATS, write_pairs
from nmt_tf.formats.glossary import read_glossary, terms_of
from tests.formats.test_reading import tmx

TERMS = {"dog": "Hund", "big, red": 'groß "rot"', "iPad": ""}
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
        ("a.csv", 'Deutsch,Englisch\nHund,dog\n"groß ""rot""","big, red"\n,iPad\n'),
        ("a.csv", 'source;target\ndog;Hund\nbig, red;"groß ""rot"""\niPad;\n'),
        ("a.csv", 'Term,Translation,Notes\ndog,Hund,noun\n"big, red","groß ""rot""",\niPad,,keep\n'),
        ("a.tsv", "source\ttarget\n" + CLEAN.replace("Hund", "Hund\ta noun")),
    ],
    ids=range(13),
)
def test_a_glossary_as_people_save_it_gives_the_clean_files_terms(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert read_glossary(tmp_path / name, "en", "de") == TERMS


def test_the_columns_that_were_taken_are_told(tmp_path, caplog):
    (tmp_path / "a.tsv").write_text("Ziel\tQuelle\nHund\tdog\n")
    with caplog.at_level("INFO", "nmt_tf"):
        read_glossary(tmp_path / "a.tsv", "en", "de")
    assert "1 'Ziel' is the source and 2 'Quelle' the target, as no header says otherwise" in caplog.text


@pytest.mark.parametrize("row", ["source code\ttarget code", "English\tEnglisch", "-a\t-b", "AI\tKI", "5 km\t5\xa0km"])
def test_a_first_term_is_not_taken_for_a_header(row, tmp_path):
    (tmp_path / "a.tsv").write_bytes(row.encode())
    assert read_glossary(tmp_path / "a.tsv") == dict([row.split("\t")])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.tsv", "a\tb\ndog,Hund", "line 2: one column; put a tab"),
        ("a.csv", "Hello, world,Hallo Welt", "add a header"),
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
        ("a.csv", "Deutsch,Englisch\nHund,dog", "line 1: the header names Deutsch, Englisch"),
        ("a.tbx", "<tbx><conceptEntry><langSec xml:lang='en'/></conceptEntry></tbx>", "languages are not known"),
    ],
    ids=range(14),
)
def test_what_could_be_misread_is_refused(name, text, cause, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    with pytest.raises(UserError, match=cause):
        read_glossary(tmp_path / name)


def test_every_corpus_format_is_a_glossary_and_so_is_a_folder_or_a_list_of_them(tmp_path):
    terms = {f"dog{format.endings[0]}": f"Hund {number}" for number, format in enumerate(FORMATS)}
    for number, (source, target) in enumerate(terms.items()):
        write_pairs(tmp_path / f"{number}{source}", [(source, target)], ("en", "de"))
    for names in (tmp_path, f"{tmp_path}/*", ",".join(map(str, tmp_path.iterdir()))):
        assert terms_of(names, ("en", "de")) == terms


def test_a_term_may_begin_with_a_quotation_as_a_sentence_may(tmp_path):
    (tmp_path / "a.tsv").write_text('"Save" button\tSchaltfläche "Speichern"', encoding="utf-8")
    assert read_glossary(tmp_path / "a.tsv") == {'"Save" button': 'Schaltfläche "Speichern"'}


def test_a_unit_without_the_target_language_is_no_term_to_keep(tmp_path):
    (tmp_path / "a.tmx").write_text(tmx([{"en": "cat", "fr": "chat"}, {"de": "Maus"}, {"en": "dog", "de": "Hund"}]))
    assert read_glossary(tmp_path / "a.tmx", "en", "de") == {"dog": "Hund"}


CONCEPTS = [
    {"de-DE": {"Köter": "deprecated", "Wauwau": "admitted", "Hund": "preferred"}, "en": {"dog": "", "hound": ""}},
    {"en": {"cat": ""}, "fr": {"chat": ""}},
    {"en": {"mouse": ""}, "de-DE": {"Mus": "superseded"}},
]
NOTE = '<termNote type="administrativeStatus">{}Term-admn-sts</termNote>'


@pytest.mark.parametrize(
    ("root", "concept", "language", "term"),
    [
        ("martif", "termEntry", "langSet", f"<tig><term>{{}}</term>{NOTE}</tig>"),
        ("martif", "termEntry", "langSet", f"<ntig><termGrp><term>{{}}</term>{NOTE}</termGrp></ntig>"),
        ("tbx", "conceptEntry", "langSec", f"<termSec><term>{{}}</term>{NOTE}</termSec>"),
        ("TBX", "termEntry", "langSet", "<tig><term>{}</term><termStatus>{}</termStatus></tig>"),
    ],
    ids=range(4),
)
def test_a_termbase_gives_each_source_term_the_preferred_target(tmp_path, root, concept, language, term):
    def variant(code, terms):
        return f'<{language} xml:lang="{code}">{"".join(term.format(*each) for each in terms.items())}</{language}>'

    body = "".join(f"<{concept}>{''.join(variant(*item) for item in each.items())}</{concept}>" for each in CONCEPTS)
    content = f'<{root} xmlns="urn:iso:std:iso:30042:ed-2"><text><body>{body}</body></text></{root}>'
    (tmp_path / "a.tbx").write_text(content, encoding="utf-8")
    assert read_glossary(tmp_path / "a.tbx", "en", "de") == {"dog": "Hund", "hound": "Hund"}
