"""How a pretrained model that keeps its vocabulary reads spans, and how they return to what it wrote."""

import random
import re

import pytest
import tensorflow as tf
from lxml import etree

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.pretrained.importing import Pretrained
from nmt_tf.text.masking import mark_counts, without_marks
from nmt_tf.text.ops import join
from nmt_tf.text.pairs import as_list, seen_pairs, words_as_seen
from nmt_tf.text.policy import STAND_INS
from nmt_tf.text.reader import Reader
from nmt_tf.text.writing import write
from tests.graph.test_untrained import BARE, NAMED, TAGS, loaded, random_text, translations
from tests.pretrained import seeded_models
from tests.text.stages import stages_for


@pytest.fixture(scope="module")
def vocabulary(tmp_path_factory):
    return Pretrained.find(str(seeded_models.t5(tmp_path_factory.mktemp("t5"))[0])).between("fr", "en").vocabulary()


@pytest.fixture(scope="module")
def stages(vocabulary):
    return stages_for(STAND_INS, vocabulary)


def read(stages, text):
    return stages.read(tf.constant([text])).document


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("Où est le sac ?", "Où est le sac ?"),
        ("_Le sac %s, de <b>{name}</b>", "Le sac X1, de X2"),
        ("le Łodz ~ le 北京 de 3 m²", "le X1 X2 le X3 de 3 X4"),  # none of which the vocabulary can spell
        ("le %dx%d, <b>{n}px</b>", "le X1, X2"),
        ("le X2 de {name}", "le X1 de X2"),
        ("le %s de sac%d et {a}", "le de sac et X1"),  # a bare %s could overtake the %d that stays a mark
        ("le sa\xadc de Ou\u0300", "le sac de Où"),
    ],
)
def test_what_the_model_reads(stages, text, seen):
    assert " ".join(without_marks(read(stages, text).segments).numpy().sum().decode().split()) == seen


@pytest.mark.parametrize(
    ("text", "written", "translation", "is_completed"),
    [
        ("le {a} de {b}", "X2's X1", "{b}'s {a}", False),
        ("le %s de %d et {a}", "X3, X2 of X1", "{a}, %s of %d", False),
        ("le {a} de {b}.", "the X2 X2 bag.", "the {b} bag {a}.", True),
        ("le <b>%s</b> de %dx.", "X2 of X1.", "<b>%s</b> of %dx.", False),
        ("le {a}", "the X1 X5", "the {a} X5", False),
        ("le X2 _Sac", "X1 bag is", "X2 bag i_s", False),
    ],
)
def test_each_span_returns_once_where_its_stand_in_was_written(stages, text, written, translation, is_completed):
    document = read(stages, text)
    result = write(document, tf.where(document.segments == "", "", written), document.parts)
    assert result.translation[0].numpy().decode() == translation
    assert result.was_completed[0] == is_completed


def test_a_training_pair_has_the_same_stand_in_on_both_sides_or_on_neither(vocabulary):
    expected = {
        ("le {a} de {b}", "{b} de {a}"): ("le X1 de X2", "X2 de X1"),
        ("_Le %s de <b>%s</b>", "<b>%s</b> _de %s"): ("Le X1 de X2", "X2 de X1"),
        ("le <b>sac</b> de 北京", "北京 <b>sac</b>"): ("le sac de X1", "X1 sac"),
        ("le sac de 北京", "le sac de Łodz"): ("le sac de 北京", "le sac de Łodz"),
        ("le {a} de {b}", "le {b} de {c}"): ("le de X2", "le X2 de"),
    }
    pairs, disagrees = seen_pairs(Reader(STAND_INS, subwords=vocabulary.source), Pairs.of(expected))
    assert list(pairs) == list(expected.values())
    assert disagrees.tolist() == [False] * 4 + [True]


def test_training_and_serving_show_the_model_the_same_source(stages):
    rng = random.Random(0)
    rows = [random_text(rng) + rng.choice(["", " ~ 北京", "²", " X1", " $4.99"]) for _ in range(100)]
    counts = mark_counts(stages.reader.mask(tf.constant(rows)).text).numpy()
    rows = [row for row, count in zip(rows, counts, strict=True) if count <= 8]  # serving cuts the others
    trained_on = seen_pairs(stages.reader, Pairs(rows, rows)).pairs
    sentences = stages.read(tf.constant(rows)).document.sentences
    served = as_list(join(without_marks(sentences.segments), sentences.segment_rows, len(rows)))
    assert trained_on.sources == trained_on.targets == [" ".join(text.split()) for text in served]
    assert sum("X1" in text for text in served) > 50


def test_analysis_gives_each_word_what_the_model_reads_for_it(vocabulary):
    reader, source = Reader(STAND_INS, subwords=vocabulary.source), "le {a} de <b>sac</b> {b}"
    assert words_as_seen(reader, [source]) == [["le", "X1", "de", "sac", "X2"]]
    assert words_as_seen(reader, ["{b} 北京 {a}"], [source]) == [["X2", "北京", "X1"]]


@pytest.mark.slow
def test_an_untrained_model_loses_no_span_and_no_unknown_character(vocabulary):
    rng, model = (
        random.Random(0),
        loaded("transformer", vocabulary, STAND_INS, max_source_length=40, max_output_length=16),
    )
    texts = [random_text(rng) + rng.choice(["", " ~ 北京", "²", " X1", ". Le %s."]) for _ in range(80)]
    together = translations(model, "greedy", texts)
    for text, translation in zip(texts, together, strict=True):
        for spans, order in (([*NAMED, "~", "北京", "²"], sorted), (BARE, list)):
            pattern = "|".join(map(re.escape, spans))
            assert order(re.findall(pattern, translation)) == order(re.findall(pattern, text))
        assert sorted(re.findall(TAGS, translation)) == sorted(re.findall(TAGS, text))
        etree.fromstring(f"<all>{''.join(re.findall(TAGS, translation))}</all>")  # raises unless they are well nested
    assert translations(model, "greedy", texts[5:9]) == together[5:9]
    rows = model.call("with_glossary", {"text": ["le sac de %s"] * 2, "glossary": ["sac\tbag", "sac\tŊ"]})
    assert "bag" in rows[0]["translation"] and "this model lacks" in rows[1]["error"]
