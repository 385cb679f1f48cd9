import codecs
import csv
import gzip
import io
import json
import zipfile
from xml.sax.saxutils import escape

import openpyxl
import polib
import pytest

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus.loading import load_corpus, read_split, with_languages
from nmt_tf.corpus.reading import Reading
from nmt_tf.corpus.report import report
from nmt_tf.errors import UserError
from nmt_tf.formats import FORMATS, read_entries, write_pairs
from nmt_tf.formats.entries import ReadOptions, Reason
from nmt_tf.text.policy import STRIP_SPANS
from tests.support import SHARED

PAIRS = [('Say "where", then go.', "Dites « où », puis partez."), ("a < b & c; d", "a < b & c ; d"), ("007", "1,50")]


def tmx(units, head=""):
    """Each unit has the content of a <seg> by language."""
    variants = ("".join(f'<tuv xml:lang="{code}"><seg>{seg}</seg></tuv>' for code, seg in u.items()) for u in units)
    return (
        f'{head}<tmx version="1.4"><header/><body>\n' + "".join(f"<tu>{v}</tu>\n" for v in variants) + "</body></tmx>"
    )


def xliff_1(units, languages='source-language="en-US" target-language="fr"'):
    namespace = "urn:oasis:names:tc:xliff:document:1.2"
    return f'<xliff xmlns="{namespace}" version="1.2"><file {languages}><body>{units}</body></file></xliff>'


def xliff_2(units):
    namespace = "urn:oasis:names:tc:xliff:document:2.0"
    return f'<xliff xmlns="{namespace}" version="2.0" srcLang="en" trgLang="fr"><file id="f">{units}</file></xliff>'


def table(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def po(pairs, header="Language: fr\\n"):
    return f'msgid ""\nmsgstr "{header}"\n\n' + "\n".join(str(polib.POEntry(msgid=a, msgstr=b)) for a, b in pairs)


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


XML = [(escape(source), escape(target)) for source, target in PAIRS]
SIDES = [f"<source>{source}</source><target>{target}</target>" for source, target in XML]
TMX = tmx({"DE": "nein", "fr-FR": target, "EN-us": source} for source, target in XML)
REVERSED = [pair[::-1] for pair in PAIRS]
SAVED_AS = {
    "a.tmx": TMX,
    "utf16.TMX": ('<?xml version="1.0" encoding="UTF-16"?>\r\n' + TMX.replace("\n", "\r\n")).encode("utf-16"),
    "with_dtd.tmx.gz": gzip.compress(codecs.BOM_UTF8 + f'<!DOCTYPE tmx SYSTEM "tmx14.dtd">{TMX}'.encode()),
    "version_1_1.tmx": TMX.replace("xml:lang", "lang"),
    "three_letters.tmx": tmx({"eng": source, "fra": target} for source, target in XML),
    "wrapped.tmx": TMX.replace(", then", ",\n    then"),
    "1.xlf": xliff_1(
        "".join(f"<group><trans-unit>{s}<alt-trans>{SIDES[0]}</alt-trans></trans-unit></group>" for s in SIDES)
    ),
    "reversed.xlf": xliff_1(
        "".join(f"<trans-unit><source>{b}</source><target>{a}</target></trans-unit>" for a, b in XML),
        'source-language="fr" target-language="en"',
    ),
    "2.xliff": xliff_2("<unit>" + "".join(f"<segment>{sides}</segment>" for sides in SIDES) + "</unit>"),
    "a.po": po(PAIRS),
    "windows.po": "\ufeff" + po(PAIRS).replace("\n", "\r\n"),
    "latin1.po": po(PAIRS, "Content-Type: text/plain; charset=ISO-8859-1\\n").encode("latin-1"),
    "reversed.po": po(REVERSED, "Language: en_GB\\n"),
    "bare.csv": table(PAIRS),
    "excel.csv": "\ufeff" + table([("Strings", ""), ("", ""), ("English", "French"), *PAIRS, ("", "")], delimiter=";"),
    "stated.csv": "sep=|\r\n" + table(PAIRS, delimiter="|"),
    "tabs.csv": table([("fr", "en"), *REVERSED], delimiter="\t"),
    "line_break.csv": table(PAIRS).replace(", then", ",\nthen"),
    "two_cell_title.csv": table([("Exported", "today"), ("Source text", "Translation"), *PAIRS]),
    "roles_reversed.csv": table([("Source (fr-FR)", "Target (English)"), *REVERSED]),
    "regions.csv": table([("ID", "French (France)", "English (US)"), *((1, *pair) for pair in REVERSED)]),
    "french_names.csv": table([("Français", "Anglais"), *REVERSED]),
    "roles_last.csv": table([("FR (target)", "English source text"), *REVERSED]),
    "dashes.csv": table([("French - France", "American English"), *REVERSED]),
    "tracked.sdlxliff": xliff_1("".join(f"<trans-unit>{sides}</trans-unit>" for sides in SIDES)).replace(
        "puis", 'p<mrk mtype="x-sdl-deleted">a</mrk><mrk mtype="x-sdl-added">u</mrk>is'
    ),
    "other_words.csv": table([("French phrases (reviewed)", "Text in English"), *REVERSED]),
    "inflected.csv": table([("Phrase française", "Phrase anglaise"), *REVERSED]),
    "third_language.csv": table([("Französisch", "Englisch"), *REVERSED]),
    "keys.csv": table([("user_id", "title_fr", "titleEn"), *((1, *pair) for pair in REVERSED)]),
    "remarks.csv": table([("English remarks", "Target", "Source"), *(("x", *pair) for pair in REVERSED)]),
    "a.mxliff": xliff_1("".join(f"<trans-unit>{sides}</trans-unit>" for sides in SIDES)),
    "instructions.xlsx": workbook(Help=[["Read me"], ["Do not sort."]], Strings=PAIRS),
    "errors.xlsx": workbook(Strings=[*PAIRS, ["a", "#N/A"]]),
    "a.xlsx": workbook(Strings=[["Title"], [], [None, "fr", "en"], *([None, *pair] for pair in REVERSED)]),
    "a.jsonl": json_lines({"id": 1, "fr": target, "en": source} for source, target in PAIRS),
    "nested.jsonl": "\ufeff" + json_lines({"translation": {"en": a, "fr": b}} for a, b in PAIRS) + "\r\n",
    "roles.jsonl": json_lines({"target_text": b, "source_text": a, "source_lang": "en"} for a, b in PAIRS),
}


def config_for(tmp_path, name, content, **options):
    (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return DataConfig(test=str(path), **{"source_lang": "en", "target_lang": "fr"} | options)


def read(tmp_path, name, content, **options):
    return list(read_split(config_for(tmp_path, name, content, **options), "test"))


def entries(tmp_path, name, content, **options):
    config = config_for(tmp_path, name, content, **options)
    found = read_entries(tmp_path / name, ReadOptions(*config.direction))
    return [(source, target, reason) for _, source, target, reason in found]


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_format_gives_the_same_pairs(tmp_path, name):
    assert read(tmp_path, name, SAVED_AS[name]) == PAIRS


def test_columns_and_sheets_are_chosen_by_name(tmp_path):
    book = workbook(Notes=[["a", "b"]], Strings=[["Key", "Out", "In"], [1, "un", 1], [2]])
    assert read(tmp_path, "a.xlsx", book, columns="in, OUT", sheet="strings") == [("1", "un")]
    assert read(tmp_path, "a.jsonl", '{"out": "un", "in": 1.50}', columns="in,out") == [("1.50", "un")]


def test_a_column_of_serial_numbers_is_not_indonesian(tmp_path):
    files = {"a.csv": "ID,Source,Target\n1,Hi,Halo", "a.jsonl": '{"id": 1, "translation": {"en": "Hi", "id": "Halo"}}'}
    assert [read(tmp_path, *file, target_lang="id") for file in files.items()] == [[("Hi", "Halo")]] * 2


def test_no_pair_is_silently_taken_for_a_header_or_a_title(tmp_path):
    assert read(tmp_path, "a.csv", "en,fr,Hi,Salut\nen,fr,Yes,Oui", columns="3,4") == [("Hi", "Salut"), ("Yes", "Oui")]
    assert entries(tmp_path, "a.csv", "Hi,Salut\nEnglish,Français\nYes,Oui")[0][2] == Reason.ABOVE_THE_HEADER


def test_one_language_gives_the_direction_and_the_file_gives_the_other(tmp_path):
    assert read(tmp_path, "a.po", po(PAIRS), source_lang="fr", target_lang="") == REVERSED
    (path := tmp_path / "a.xlf").write_text(SAVED_AS["1.xlf"], encoding="utf-8")
    assert with_languages(DataConfig(train=str(path), source_lang="fr")).target_lang == ("en-US",)
    with pytest.raises(UserError, match="into fr, not into de"):
        read(tmp_path, "a.po", po(PAIRS), source_lang="", target_lang="de")


def test_inline_codes_read_as_the_tags_that_they_stand_for(tmp_path):
    segment = (
        'Press <bpt i="1">&lt;b></bpt>Start<ept i="1">&lt;/b></ept>.<ph>&lt;br/></ph>Now<ph/><hi>go</hi><!-- x -->!'
    )
    config = config_for(tmp_path, "a.tmx", tmx([{"en": segment, "fr": "x"}]))
    assert read_split(config, "test").sources == ["Press <tag1>Start</tag1>.<br tag2/>Now<tag3/><tag4>go</tag4>!"]
    assert list(read_split(config, "test", STRIP_SPANS.corpus_view)) == [("Press Start. Now go!", "x")]


def test_an_inline_code_has_one_number_on_both_sides_whatever_their_order(tmp_path):
    unit = (
        '<source><x id="a"/> &lt;tag1> <g id="b">c</g></source><target><g id="b">C</g> <x id="a"/> <x id="d"/></target>'
    )
    assert read(tmp_path, "a.xlf", xliff_1(f"<trans-unit>{unit}</trans-unit>")) == [
        ("<tagx1/> <tag1> <tagx2>c</tagx2>", "<tagx2>C</tagx2> <tagx1/> <tagx3/>")
    ]


@pytest.mark.parametrize("control", ["&#x1E;", "&#30;", "\x1e", "&#0;", "&#xFFFF;", "\uffff", "&#xD83D;"], ids=ascii)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_control_character_costs_only_its_unit(tmp_path, control, encoding):
    pairs = [("a&#x9;&#233;", "A"), (f"T{control}shirt", "B"), ("c", "C")]
    units = "".join(f"<trans-unit><source>{a}</source><target>{b}</target></trans-unit>" for a, b in pairs)
    memory = tmx({"en": a, "fr": b} for a, b in pairs).replace("<header/>", f'<header note="{control}"/>')
    for name, content in {"a.tmx": memory, "a.xlf": xliff_1(units)}.items():
        first, second, third = entries(tmp_path, name, content.encode(encoding))
        assert (first, third) == (("a\té", "A", Reason.NONE), ("c", "C", Reason.NONE))
        assert (len(second[0]), second[2]) == (len("T-shirt"), Reason.CONTROL_CHARACTER)


def test_a_control_character_is_found_wherever_the_file_is_cut_into_pieces(tmp_path):
    memory = tmx([{"en": "&#x1E;" * 40_000 + "\uffff" * 50_000, "fr": "b"}, {"en": "c", "fr": "d"}])
    assert read(tmp_path, "a.tmx", memory) == [("c", "d")]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("cell", ["a\tb", "List:\n\ta\n\tb\n\tc\n\td", 'x; "y"|\n' * 300 + "z"], ids=range(3))
def test_separators_inside_a_quoted_cell_are_text(tmp_path, separator, cell):
    rows, name = [("Hi", "Salut"), (cell, cell.upper())], "a.tsv" if separator == "\t" else "a.csv"
    assert [entry[:2] for entry in entries(tmp_path, name, table(rows, delimiter=separator))] == rows


def test_a_quotation_that_runs_over_two_lines_of_a_corpus_is_two_pairs(tmp_path):
    assert read(tmp_path, "a.tsv", '"Hi.\t«Salut.\nBye."\tAdieu.»\n') == [('"Hi.', "«Salut."), ('Bye."', "Adieu.»")]


@pytest.mark.parametrize(
    "row", [("French fries", "Frites"), ("English tea", "Thé anglais"), ("Say it in English.", "En français.")]
)
def test_a_pair_that_speaks_of_a_language_is_no_header(tmp_path, row):
    assert read(tmp_path, "a.csv", table([row, *PAIRS])) == [row, *PAIRS]


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("French text,English text\nchien,dog", "2 'English text' is the source and 1 'French text' the target."),
        ("chien,dog", "1 'chien' is the source and 2 'dog' the target, as no header says otherwise."),
    ],
)
def test_the_report_says_which_columns_were_taken(tmp_path, content, told):
    (path := tmp_path / "a.csv").write_text(content)
    (valid := tmp_path / "valid.tsv").write_text("Yes\tOui")
    corpus = load_corpus(DataConfig(train=str(path), valid=str(valid), source_lang="en", target_lang="fr"))
    assert f"Columns: {told}" in report(corpus.findings)


@pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.endings[0])
def test_every_format_reads_what_it_wrote(format, tmp_path):
    path, pairs = tmp_path / f"a{format.endings[0]}", [*PAIRS, PAIRS[0], ("北京 \\ <b>", "]]> \u00a0é")]
    write_pairs(path, pairs, ("en", "fr"))
    order = sorted if path.suffix == ".mo" else list  # gettext looks its messages up by bisection
    assert order(entry[1:3] for entry in read_entries(path, ReadOptions("en", "fr"))) == order(pairs)


def test_a_written_cell_is_never_a_formula(tmp_path):
    for name in ("a.xlsx", "a.csv"):
        write_pairs(tmp_path / name, [("=1+1", "@a")], ("en", "fr"))
    assert [cell.data_type for cell in openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]] == ["s", "s"]
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "'=1+1,'@a"


def test_a_chosen_variant_leaves_the_other_out(tmp_path):
    memory = tmx([{"en-US": "color", "fr": "couleur"}, {"en-GB": "colour", "fr": "teinte"}])
    assert read(tmp_path, "a.tmx", memory, source_lang="en-GB") == [("colour", "teinte")]


def test_unfinished_xliff_targets_are_skipped_with_their_reasons(tmp_path):
    units = (
        "<trans-unit><source>a</source></trans-unit>"
        '<group translate="no"><trans-unit><source>b</source><target>B</target></trans-unit></group>'
        '<trans-unit><source>c</source><target state="needs-review-translation">C</target></trans-unit>'
        '<trans-unit approved="yes"><source>d</source><target state="needs-review-l10n">D</target></trans-unit>'
    )
    reasons = [Reason.UNTRANSLATED, Reason.NOT_FOR_TRANSLATION, Reason.FUZZY, Reason.NONE]
    assert [reason for *_, reason in entries(tmp_path, "a.xlf", xliff_1(units))] == reasons


def test_unfinished_po_entries_are_skipped_with_their_reasons(tmp_path):
    content = '#, c-format, fuzzy\nmsgid "a"\nmsgstr "A"\n\nmsgid "b"\nmsgstr ""\n\n#~ msgid "c"\n#~ msgstr "C"\n'
    expected = [("a", "A", Reason.FUZZY), ("b", "", Reason.UNTRANSLATED), ("c", "C", Reason.OBSOLETE)]
    assert entries(tmp_path, "a.po", content) == expected


@pytest.mark.parametrize(
    ("forms", "sources"),
    [
        ("nplurals=2; plural=n > 1;", ["a day", "%d days"]),
        ("nplurals=1; plural=0;", ["%d days"]),
        ("nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;", ["%d days", "a day", "%d days"]),
        ("nplurals=2; plural=n%10 != 1;", ["%d days", "%d days"]),
    ],
)
def test_each_plural_form_gets_the_source_that_fits_its_counts(tmp_path, forms, sources):
    targets = "".join(f'msgstr[{form}] "x"\n' for form in range(len(sources)))
    content = po([], f"Plural-Forms: {forms}\\n") + f'msgid "a day"\nmsgid_plural "%d days"\n{targets}'
    assert [source for source, _ in read(tmp_path, "a.po", content)] == sources


def zip_bomb():
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(5_000_000))
    return content.getvalue()


LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10 if n else "ha"}">' for n in range(10))
REFUSED = {
    "variants.tmx": (tmx([{"en-US": "a", "fr": "b"}, {"en-GB": "c", "fr": "d"}]), "could be en-gb or en-us"),
    "both_variants.tmx": (tmx([{"en": "a", "fr-CA": "b", "fr-FR": "c"}]), "--target_lang=fr could be fr-ca or fr-fr"),
    "other.tmx": (tmx([{"en": "a", "de": "b"}]), "has de, en; give two"),
    "cut.tmx": (TMX[:-20], "line 4: not valid XML"),
    "nothing.tmx": ("", "not valid XML"),
    "laughs.tmx": (tmx([{"en": "&e9;", "fr": "b"}], f"<!DOCTYPE tmx [{LAUGHS}]>"), "not expanded|not valid XML"),
    "xliff.tmx": (xliff_1(""), "starts with <xliff>"),
    "other.xlf": (xliff_2(f"<unit><segment>{SIDES[0]}</segment></unit>").replace('"fr"', '"de"'), "from en into de"),
    "other.po": (po(PAIRS, "Language: de\\n"), "into de, not from en into fr"),
    "broken.po": ('msgid "a"\nmsgstr "b"\nc\n', "line 3"),
    "latin1.po": (po(PAIRS).encode("latin-1"), "not utf-8"),
    "untranslated.po": (po([("a", "")]), "1 untranslated"),
    "columns.csv": ("key,in,out\n1,a,b\n", "1 'key', 2 'in', 3 'out'"),
    "variants.csv": ("en-US,en-GB,fr\na,b,c\n", "1 'en-US', 2 'en-GB'"),
    "names.csv": ("English,German\na,b\n", "the header names English, German"),
    "separators.csv": ("a,b;c\n", "a comma or by a semicolon"),
    "quote.csv": ('a,b\n"c,d\ne,f\n', "line 2: .*quote a whole cell"),
    "sheets.xlsx": (workbook(One=[["a", "b"]], Two=[["c", "d"]]), "'One', 'Two'; give one as --sheet"),
    "text.xlsx": ("a,b\n", "not a whole .xlsx"),
    "bomb.xlsx": (zip_bomb(), "over 200 times"),
    "bomb.tsv.gz": (gzip.compress(b"a\tb\n" * 1_000_000), "over 200 times"),
    "bomb.tmx.gz": (gzip.compress(b"<tmx>" + b"<a/>" * 1_000_000), "over 200 times"),
    "keys.jsonl": ('{"in": "a", "out": "b"}', "1 'in', 2 'out'"),
    "array.json": ('[{"en": "a", "fr": "b"}]', "line 1: not a JSON object"),
    "indented.json": (json.dumps([{"en": "a", "fr": "b"}], indent=2), "line 1: begins JSON that runs over"),
    "list.jsonl": ('{"en": "a", "fr": "b"}\n{"en": "a", "fr": ["b"]}', "line 2: 'fr' is not text"),
    "surrogate.jsonl": ('{"en": "\\ud800", "fr": "b"}', "surrogate"),
    "old.xls": ("", "save it as"),
    "a.pdf": (b"%PDF-1.7\n\xe2\xe3", "a PDF file"),
    "pdf.tsv": (b"%PDF-1.7\n\xe2\xe3", "is a PDF file"),
    "workbook.csv": (workbook(One=[["a", "b"]]), "is a zip archive"),
    "packed.tmx": (gzip.compress(TMX.encode()), "gzip, not text; unpack it"),
    "latin1.tmx": (TMX.encode("latin-1"), "line 2: not in the encoding that it declares"),
    "half_known.csv": ("Français,Meaning\nchien,dog\n", "1 'Français', 2 'Meaning' looks like a header"),
    "deep.tmx": (tmx([{"en": "<hi>" * 900 + "</hi>" * 900, "fr": "b"}]), "nested too deeply"),
    "laughing_attribute.tmx": (f'<!DOCTYPE tmx [{LAUGHS}]><tmx a="&e9;"/>', "not valid XML"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_broken_or_ambiguous_is_refused_with_its_cause_or_choices(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(UserError, match=f"{name}.*({cause})"):
        read(tmp_path, name, content)


@pytest.mark.parametrize("declaration", ['<!ENTITY x SYSTEM "{}">', '<!ENTITY % p SYSTEM "{}.dtd"> %p;'])
def test_xml_opens_no_other_file(tmp_path, declaration):
    (secret := tmp_path / "secret").write_text("hidden")
    (tmp_path / "secret.dtd").write_text('<!ENTITY x "hidden">')
    memory = tmx([{"en": "&x;", "fr": "b"}], f"<!DOCTYPE tmx [{declaration.format(secret.as_uri())}]>")
    with pytest.raises(UserError, match=r"not expanded|not valid XML"):
        read(tmp_path, "a.tmx", memory)


@pytest.mark.skipif(not (SHARED / "formats").is_dir(), reason="needs the sample files in ../shared/formats")
class TestFilesFromTranslationTools:
    def reading(self, name, target_lang):
        config = ReadOptions("en", target_lang, drop_codes=STRIP_SPANS.corpus_view.drop_codes)
        return Reading.of(read_entries(SHARED / "formats" / name, config))

    @pytest.mark.parametrize(
        ("name", "target_lang", "count", "pair"),
        [
            (
                "Paragraph_TM.tmx",
                "de",
                7,
                ("Touch Retry to resume the procedure.", "Zur Fortsetzung des Verfahrens 'Wiederholen' drücken."),
            ),
            ("html_test.tmx", "fr", 11, ("First header tag", "FXrst hXader tXg")),
            ("mytm.tmx", "fr", 25, ("Big elephants cannot fly.", "Les gros éléphants ne peuvent pas voler.")),
            ("tmxtest-attributes.tmx", "fr", 9, ("Close the application.", "Fermer l'application.")),
            ("RB-12-Test02.xlf", "fr", 7, ("Text with code and bold.", "Text with code and bold.")),
            ("SF-12-Test02.xlf", "es", 90, ("About...", "Acerca de...")),
            ("test.txt_en-US_fr-FR.sdlxliff", "fr", 4, ("Modify.", "Modifier")),
            ("test01.xlf", "fr", 2, ("Segment's content.", "Contenu du segment.")),
            ("plurals-2.po", "ru", 3, ("day", "день")),
        ],
    )
    def test_each_gives_its_pairs(self, name, target_lang, count, pair):
        pairs = list(self.reading(name, target_lang).having(Reason.NONE))
        assert len(pairs) == count and pair in pairs

    def test_a_po_file_in_utf_16_is_refused(self):
        with pytest.raises(UserError, match="UTF-16"):
            self.reading("Test01.po", "fr")
