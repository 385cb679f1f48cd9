"""Renamed files, changed pictures and mistyped flags lose nobody's work, and leave nothing stale without a word."""

import io
from pathlib import Path

import pytest

from nmt_tf.errors import UserError
from tests.translation.test_updating import edit, folder, save, text, update  # noqa: F401  (a fixture)
from tests.translation.updated_files import PO_HEADER, WRITERS

ITEMS = [(1, "Open the door."), (2, "Keep it for 30 days."), (3, "Close the window.")]
each_kind = pytest.mark.parametrize("ending", ["md", "json"])


def corrected(ending):
    save(f"en/a.{ending}", WRITERS[ending](ITEMS))
    update("en", "fr")
    edit(f"fr/a.{ending}", "OPEN THE DOOR", "Ouvrez la porte")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def notes(report):
    return [own.note for own in report.strings if own.note]


@each_kind
@pytest.mark.parametrize("is_renamed_too", [False, True])
def test_a_renamed_source_keeps_its_corrections_and_is_still_updated(ending, is_renamed_too):
    corrected(ending)
    for side in ("en", "fr") if is_renamed_too else ("en",):
        Path(side, "guide").mkdir()
        Path(side, f"a.{ending}").rename(f"{side}/guide/b.{ending}")
    edit(f"en/guide/b.{ending}", "30", "7")
    save(f"en/c.{ending}", WRITERS[ending]([(4, "Another page."), (5, "With other words."), ITEMS[0]]))
    before = files()
    assert update("en", "fr", dry_run=True).pending
    assert files() == before
    update("en", "fr")
    assert "Ouvrez la porte" in text(f"fr/guide/b.{ending}")
    assert "FOR 7 DAYS" in text(f"fr/guide/b.{ending}")
    assert "Ouvrez" not in text(f"fr/c.{ending}")
    assert not update("en", "fr", dry_run=True).pending


def test_another_languages_page_within_the_output_is_not_taken_for_a_renamed_one():
    save("en/a.md", WRITERS["md"](ITEMS))
    update("en", "site/de")
    edit("site/de/a.md", "OPEN THE DOOR", "Tür auf")
    update("en", "site")
    assert "Tür" not in text("site/a.md")


def test_a_copy_follows_its_source_and_a_localised_one_is_flagged_until_it_is_edited():
    corrected("md")
    for name in ("logo.svg", "menu.svg"):
        save(f"en/{name}", "1")
    update("en", "fr")
    save("fr/menu.svg", "un")
    assert notes(update("en", "fr")) == []
    for name in ("logo.svg", "menu.svg"):
        save(f"en/{name}", "2")
    assert [Path(name).name for name in update("en", "fr", dry_run=True).pending] == ["logo.svg"]
    for _ in range(2):
        assert [Path(own.output).name for own in update("en", "fr").strings if own.note] == ["menu.svg"]
        assert (text("fr/logo.svg"), text("fr/menu.svg")) == ("2", "un")
    save("fr/menu.svg", "deux")
    assert notes(update("en", "fr")) == []


@each_kind
@pytest.mark.parametrize("overwrite", [False, True])
def test_swapped_flags_leave_the_source_alone(ending, overwrite):
    corrected(ending)
    save("fr/_notes.md", "Une page de plus.\n")
    before = files()
    for source, output in (("fr", "en"), (f"fr/a.{ending}", f"en/a.{ending}")):
        with pytest.raises(UserError, match="swap --input and --output"):
            update(source, output, overwrite=overwrite)
    assert files() == before
    save(f"de/a.{ending}", WRITERS[ending]([(key, f"Satz {key}.") for key, _ in ITEMS]))
    assert not update("fr", "de").refused  # a translation may be the source of another


@each_kind
def test_a_translation_is_not_translated_in_place(ending):
    corrected(ending)
    with pytest.raises(UserError, match="give its source"):
        update(f"fr/a.{ending}", f"fr/a.{ending}")
    assert "Ouvrez la porte" in text(f"fr/a.{ending}")


@pytest.mark.parametrize(
    ("source", "output"),
    [("-", "fr.po"), ("-", "fr.md"), ("en.txt", "fr.json"), ("en.md", "fr.po"), ("en.md", "fr.json")],
)
def test_a_file_of_another_format_is_not_replaced(source, output, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    for name in ("en.txt", "en.md", "fr.md"):
        save(name, "Open the door.\n")
    save("fr.po", f'{PO_HEADER}\nmsgid "Open"\nmsgstr "Ouvrez"\n')
    save("fr.json", '{"a": "Ouvrez"}')
    before = files()
    with pytest.raises(UserError, match="another format"):
        update(source, output)
    assert files() == before


def test_json_lines_replace_earlier_ones():
    for line in ("one", "two"):
        save("en.txt", line)
        update("en.txt", "rows.json", output_format="jsonl")
    assert "TWO" in text("rows.json")


@each_kind
def test_a_source_that_returns_is_flagged_if_a_person_had_translated_it(ending):
    corrected(ending)
    edit(f"en/a.{ending}", "door", "gate")
    update("en", "fr")
    edit(f"en/a.{ending}", "gate", "door")
    assert notes(update("en", "fr")) == [f"an earlier translation of this text is in .a.{ending}.nmt_tf"]
    assert "Ouvrez la porte" in text(f"fr/.a.{ending}.nmt_tf")
