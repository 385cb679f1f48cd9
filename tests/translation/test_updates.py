"""After any edits of a source and of its translation, an update loses no person's text and leaves none stale."""

import itertools
import os
import random
import re
from pathlib import Path

import pytest

from nmt_tf.config.translating import FileOptions
from nmt_tf.translation.locales import translate_all
from nmt_tf.translation.translator import Translator
from tests.formats.scripted import Scripted
from tests.translation.updated_files import DOCUMENTS, WRITERS, raw_text, replace_text, shown_text

SEEDS = int(os.environ.get("NMT_TF_UPDATE_SEEDS", "2"))
WORDS = ["red", "bag", "door", "open", "close", "every", "small", "window", "before", "garden", "keep", "river"]
each_format = pytest.mark.parametrize("ending", WRITERS)


class Project:
    """Each version of a sentence has a mark of its own, such as S12X, which its translations have too."""

    def __init__(self, folder, ending, seed):
        self.random, self.ending, self.numbers = random.Random(f"{ending}{seed}"), ending, itertools.count(1)
        self.source, self.target = folder / f"in/a.{ending}", folder / f"out/a.{ending}"
        self.source.parent.mkdir(parents=True)
        self.items = [(key := next(self.numbers), self.sentence(key)) for _ in range(8)]
        self.corrections, self.notes, self.removed = {}, [], set()  # people's marks, by the source's; and without one
        self.source.write_bytes(WRITERS[ending](self.items))

    def sentence(self, number):
        return f"The s{number}x {' '.join(self.random.sample(WORDS, self.random.randint(3, 7)))}."

    def update(self, translate=str.upper, **flags):
        self.model = Scripted(translate)
        options = FileOptions(str(self.source.parent), str(self.target.parent), **flags)
        return translate_all(lambda language: Translator(self.model), options)

    def files(self):
        return {path.name: path.read_bytes() for path in self.target.parent.iterdir()}

    def change(self, place):
        key, text = self.items[place]
        self.items[place] = key, re.sub(r"s\d+x", f"s{next(self.numbers)}x", text)
        self.source.write_bytes(WRITERS[self.ending](self.items))

    def edit_source(self):
        for _ in range(self.random.randint(1, 4)):
            kind, place = (
                self.random.choice(["change", "insert", "move", "delete"]),
                self.random.randrange(len(self.items)),
            )
            key, text = self.items[place]
            if kind == "change":
                self.change(place)
            elif kind == "insert" or len(self.items) < 4:
                self.items.insert(place, (key := next(self.numbers), self.sentence(key)))
            else:
                del self.items[place]
                if kind == "move":
                    self.items.insert(self.random.randrange(len(self.items) + 1), (key, text))
        self.source.write_bytes(WRITERS[self.ending](self.items))

    def edit_target(self, count, only=None):
        shown = shown_text(self.target)
        found = [own for own in re.finditer(r"THE (S\d+X)[^.]*\.", shown) if raw_text(self.target).count(own[0]) == 1]
        for old in self.random.sample(found, min(count, len(found))):
            kinds = ["correct"] * 3 + ["annotate", "both", "remove"] * (self.ending in ("md", "txt", "docx", "html"))
            kind, mark, note = self.random.choice(only or kinds), f"H{next(self.numbers)}Y", f"N{next(self.numbers)}Y"
            new = [] if kind == "remove" else [old[0] if kind == "annotate" else old[0].replace("THE", mark)]
            if kind in ("correct", "both"):
                self.corrections[old[1]] = mark
            if kind in ("annotate", "both"):
                new.append(f"A note {note} by the translator.")
                self.notes.append(note)
            if kind == "remove":
                self.removed.add(old[1])
            replace_text(self.target, old[0], new)

    def check(self, report):
        shown, marks = shown_text(self.target), [re.search(r"S\d+X", text.upper())[0] for _, text in self.items]
        record = self.target.with_name(f".{self.target.name}.nmt_tf")
        anywhere = raw_text(self.target) + (record.read_text() if record.exists() else "")
        assert not report.refused
        assert [own for own in (*self.corrections.values(), *self.notes) if own not in anywhere] == []
        assert set(re.findall(r"S\d+X", shown)) <= set(marks), "a stale translation"
        assert [own for own in marks if shown.count(own) != 1 and own not in self.removed] == []
        assert [own for own in marks if self.corrections.get(own, "") not in shown] == []
        if self.ending in DOCUMENTS:
            assert re.findall(r"S\d+X", raw_text(self.target)) == [own for own in marks if own in shown]
        before = self.files()
        assert not self.update(dry_run=True).pending
        assert (self.update().texts, self.model.asked, self.files()) == (0, [], before)


def projects(folder, ending):
    for seed in range(SEEDS):
        project = Project(folder / str(seed), ending, seed)
        project.update()
        yield project


@each_format
def test_any_mix_of_edits_loses_nothing_and_leaves_nothing_stale(tmp_path, ending):
    for project in projects(tmp_path, ending):
        for _ in range(3):
            project.edit_target(3)
            before, old_texts = shown_text(project.target), {text for _, text in project.items}
            project.edit_source()
            report = project.update()
            new_texts = {text for _, text in project.items} - old_texts
            assert {text for text in project.model.asked if text.upper()[4:] in before} == set()
            assert new_texts <= set(project.model.asked)
            left = set(re.findall(r"[HN]\d+Y", before)) - set(re.findall(r"[HN]\d+Y", shown_text(project.target)))
            assert left <= set(re.findall(r"[HN]\d+Y", " ".join(own.target for own in report.strings)))
            project.check(report)


@each_format
def test_an_older_copy_that_returns_brings_nothing_stale_back(tmp_path, ending):
    """A translator takes a copy, perhaps corrects it, and returns it one or two releases later."""
    for project in projects(tmp_path, ending):
        project.edit_target(2, ["correct"])
        copy = project.target.read_bytes()
        project.change(project.random.randrange(len(project.items)))
        for _ in range(project.random.randint(1, 2)):
            project.edit_source()
            project.update()
        project.target.write_bytes(copy)
        project.edit_target(project.random.choice([0, 4]), ["correct"])
        assert project.update(dry_run=True).pending
        project.check(project.update())


@each_format
def test_a_source_that_is_copied_over_its_translation_is_translated(tmp_path, ending):
    for project in projects(tmp_path, ending):
        copy, age = project.source.read_bytes(), project.random.choice(["present", "earlier", "next"])
        project.edit_source()
        if age != "next":
            project.update()
        project.target.write_bytes(copy if age == "earlier" else project.source.read_bytes())
        assert project.update(dry_run=True).pending
        project.check(project.update())
        assert not re.search(r"s\d+x", shown_text(project.target))


@pytest.mark.parametrize("ending", sorted(DOCUMENTS.keys() - {"docx"}))
def test_without_peoples_edits_a_document_becomes_what_a_fresh_translation_is(tmp_path, ending):
    for project in projects(tmp_path, ending):
        for _ in range(2):
            project.edit_source()
            project.update()
            updated = project.files()
            project.update(overwrite=True)
            assert project.files() == updated


@each_format
def test_an_edit_that_is_saved_during_the_translation_stays(tmp_path, ending):
    for project in projects(tmp_path, ending):
        project.items.append((key := next(project.numbers), project.sentence(key)))
        project.edit_source()
        edits = [2]

        def translate(text, project=project, edits=edits):
            if edits:
                project.edit_target(edits.pop())
            return text.upper()

        report = project.update(translate)
        assert len(project.model.asked) == len(set(project.model.asked))
        project.check(report)


@each_format
def test_a_kill_at_any_rename_loses_nothing(tmp_path, ending, monkeypatch):
    """The files are put back as they were at that moment, so that no cleaning up counts."""
    project, moments, rename = next(projects(tmp_path, ending)), [], Path.replace
    project.edit_target(6)
    project.items[0] = project.items[0][0], project.sentence(next(project.numbers))
    project.edit_source()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda *paths: (moments.append(project.files()), rename(*paths))[1])
        project.update()
    assert len(moments) >= 2
    for files in moments:
        for path in list(project.target.parent.iterdir()):
            path.unlink()
        for name, content in files.items():
            project.target.with_name(name).write_bytes(content)
        project.check(project.update())
        assert not [name for name in project.files() if re.search("unfinished|-new|-record", name)]
