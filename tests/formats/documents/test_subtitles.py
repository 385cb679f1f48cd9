"""Which cues are translated together."""

import pytest

from nmt_tf.errors import UserError
from nmt_tf.formats import open_for_translating
from tests.formats.structures import LANGUAGES, shouted, translated


def srt(*texts):
    return "\n".join(f"{n}\n00:00:{n:02},000 --> 00:00:{n:02},900\n{text}\n" for n, text in enumerate(texts, 1))


@pytest.mark.parametrize(
    ("cues", "texts"),
    [
        (["so we sat", "and we ate", "and we left", "by bus"], None),
        (["We sat", "and we ate", "and left."], ["We sat and we ate and left."]),
        (["We sat", "and ate,", "and then", "we all", "left."], ["We sat and ate,", "and then we all left."]),
        (["we sat", "we ate", "we paid", "we rose", "we left."], ["we sat", "we ate", "we paid we rose we left."]),
    ],
)
def test_only_a_few_cues_that_end_in_punctuation_are_joined(saved, cues, texts):
    assert open_for_translating(saved("a.srt", srt(*cues)), LANGUAGES).texts == (texts or cues)


@pytest.mark.parametrize("between", ["\n\n", "\n", ""])
@pytest.mark.parametrize("name", ["a.srt", "a.vtt"])
def test_two_files_that_were_joined_keep_all_their_cues(saved, name, between):
    def joined(*texts):
        files = (srt(text) if name == "a.srt" else f"WEBVTT\n\n{srt(text).replace(',', '.')}" for text in texts)
        return between.join(f"\ufeff{file.rstrip()}" for file in files)

    path = saved(name, joined("Come in.", "Go out."))
    assert open_for_translating(path, LANGUAGES).texts == ["Come in.", "Go out."]
    assert translated(path, shouted).decode() == joined("COME IN.", "GO OUT.")


def test_times_are_never_taken_for_text(saved):
    with pytest.raises(UserError, match="line 4: times stand in a cue's text"):
        open_for_translating(saved("a.srt", srt("Hello\n00:00:O2,OOO --> 00:00:03,000")), LANGUAGES)
