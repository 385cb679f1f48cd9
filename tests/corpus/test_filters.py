import pytest

import nmt_tf
from nmt_tf.corpus.filters import numbers_differ
from tests.support import phrases, write_lines


@pytest.mark.parametrize(
    ("source", "target", "language", "differ"),
    [
        ("It costs $1,250.50.", "Es kostet 1.250,50 $.", "de", False),
        ("About 10,000 came.", "Environ 10\u202f000 sont venus.", "fr", False),
        ("On 2024-03-07 at 9:05", "Am 7.3.2024 um 09.05 Uhr", "de", False),
        ("Three of 21 dogs", "3 von einundzwanzig Hunden", "de", False),
        ("The 3rd day", "Le troisième jour", "fr", False),
        ("Page 12", "صفحة ١٢", "ar", False),
        ("He has 3 dogs.", "他有三只狗。", "zh", False),
        ("Version 2.5", "Version 2.6", "de", True),
        ("Only 19 left", "Nur noch 91", "de", True),
        ("Call us", "Rufen Sie 0800 123 an", "de", True),
        ("He is 100.", "Er ist 10.", "de", True),
        ("9" * 5000, "Viele", "de", True),
    ],
)
def test_numbers_may_change_their_form_but_not_their_value(source, target, language, differ):
    assert numbers_differ(source, target, ("en", language)) == differ


def test_each_filter_is_counted_and_only_where_it_is_asked_for(tmp_path):
    bad = [("Je voudrais une chambre pour ce soir.", "Ich möchte ein Zimmer für heute Abend."), ("Quai 4", "Gate 5")]
    path = write_lines(tmp_path / "web.tsv", map("\t".join, [*phrases("train", 50), ("Taxi !", "Taxi, please!"), *bad]))
    given = {"train": path, "source_lang": "fr", "target_lang": "en"}
    assert "dropped" not in nmt_tf.audit(**given).text
    report = nmt_tf.audit(**given, filters="language,numbers")
    assert " 1 dropped: wrong language" in report.text and " 1 dropped: mismatched numbers" in report.text
    assert not set(bad) & {*report.data["train"], *report.data["valid"]}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"filters": "language"}, "must know the language; give --source_lang"),
        ({"filters": "language", "source_lang": "mdw", "target_lang": "fr"}, "cannot identify mdw"),
        ({"filters": "langauge"}, "give language or numbers"),
    ],
)
def test_a_filter_that_cannot_work_is_refused(tmp_path, flags, message):
    with pytest.raises(nmt_tf.UserError, match=message):
        nmt_tf.audit(train=write_lines(tmp_path / "web.tsv", ["a\tb"]), **flags)
