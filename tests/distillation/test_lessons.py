from unittest import mock

import pytest

from nmt_tf.config.distillation import DistillationOptions
from nmt_tf.distillation import lessons
from nmt_tf.formats.entries import ReadOptions
from nmt_tf.runs.folder import RunFolder
from tests.support import taught_pairs, write_lines

TEXT = [f"{number} is not {number}" for number in range(200)]


@pytest.fixture
def taught(monkeypatch):
    """Gives the sources that a teacher gets to in a command of one minute, at 100 lines a part."""
    clock = mock.Mock(return_value=0)
    stand_ins = {"time": mock.Mock(monotonic=clock), "start_tensorflow": mock.Mock()}
    for name, value in (stand_ins | {"_LEAST_PART": 100, "_MOST_PART": 100}).items():
        monkeypatch.setattr(lessons, name, value)

    def teach(folder, seconds_a_line=0, splices=2, scored=(), parts=None, protect=""):
        teacher = mock.Mock()

        def translate(texts):
            if parts is not None and teacher.translator().translations.call_count > parts:
                raise KeyboardInterrupt
            clock.return_value += seconds_a_line * len(texts)
            return ["none"] * len(texts)

        teacher.translator().translations.side_effect = translate
        own = lessons.Lessons.of(RunFolder(folder))
        own.flags["max_minutes"] = 1
        own.translate(
            teacher,
            TEXT,
            scored,
            DistillationOptions(splices=splices),
            mock.Mock(**{"search.protect": protect, "data.direction": ("en", "fr")}),
        )
        return [pair["source"] for pair in taught_pairs(folder)]

    return teach


@pytest.mark.parametrize(("seconds_a_part", "lines"), [(1, 600), (5, 300), (12, 200), (20, 200), (40, 100)])
def test_the_text_gets_half_of_the_time_and_its_splices_only_a_quarter(seconds_a_part, lines, taught, tmp_path):
    sources = taught(tmp_path, seconds_a_part / 100)
    assert len(set(sources)) == len(sources) == lines and sources[:200] == TEXT[:lines]


@pytest.mark.parametrize("seconds_a_line", [0.2, 0.5, 1, 2])
def test_a_slow_teacher_overruns_its_half_minute_by_a_quarter_at_most(seconds_a_line, taught, tmp_path, monkeypatch):
    monkeypatch.setattr(lessons, "_LEAST_PART", 2)
    assert 30 <= seconds_a_line * len(taught(tmp_path, seconds_a_line)) <= 37.5


def test_a_teacher_that_is_interrupted_among_the_splices_goes_on_even_with_more_of_them(taught, tmp_path):
    (broken := tmp_path / "broken").mkdir()
    with pytest.raises(KeyboardInterrupt):
        taught(broken, splices=1, parts=3)
    assert taught(broken, parts=3) == taught(tmp_path)


def test_no_splice_holds_a_piece_of_a_line_that_is_scored(taught, tmp_path):
    splices = taught(tmp_path, scored=set(TEXT[100:]))[200:]
    assert len(splices) == 200 and all(int(word) < 100 for line in splices for word in line.split()[::3])


def test_no_splice_holds_a_piece_of_a_line_with_a_span_that_the_student_protects(taught, tmp_path):
    splices = taught(tmp_path, protect=r"1\d\d is")[200:]
    assert len(splices) == 400 and all(int(word) < 100 for line in splices for word in line.split()[::3])


@pytest.mark.parametrize(
    ("name", "expected", "is_warned"),
    [
        ("**/*.txt", "abc", False),
        ("one", "bc", False),
        ("one/*.*", "bd", False),
        ("*.*", "ae", False),
        (".", "e", True),
    ],
)
def test_the_text_is_all_that_a_glob_matches_and_a_folder_says_what_it_skips(
    name, expected, is_warned, tmp_path, caplog
):
    (tmp_path / "one" / "two").mkdir(parents=True)
    for file, line in {"a.txt": "a", "one/b.txt": "b", "one/two/c.txt": "c", "one/d.en": "d", "e.tsv": "e\tf"}.items():
        write_lines(tmp_path / file, [line])
    assert sorted(lessons.read_sources([str(tmp_path / name)], ReadOptions("en", "fr"))) == list(expected)
    assert (".txt files are not read" in caplog.text) == is_warned


def test_an_icu_message_is_taught_as_the_sentences_that_the_student_will_be_asked(taught, tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "TEXT", ["You have {n, plural, one {# dog} other {# dogs}}."])
    assert set(taught(tmp_path, splices=0)) == {"You have %(tag1)d dog.", "You have %(tag1)d dogs."}
