"""What the graph guarantees by itself. The model is untrained, so it would get all of this wrong if it could."""

import dataclasses
import random
import re

import keras
import pytest
import tensorflow as tf
from lxml import etree

from nmt_tf.config.search import SearchConfig
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.graph.built_in import BuiltIn
from nmt_tf.graph.modules import module_of
from nmt_tf.graph.stages import TextStages
from nmt_tf.models import build_model
from nmt_tf.text.checks import Checker, warnings_about
from nmt_tf.text.policy import SLOTS
from nmt_tf.vocabulary.subwords import learn_vocabulary
from tests.support import Signatures, phrases
from tests.toy_models import toy_config

CORPUS = phrases("train", 300)
POLICY = SLOTS.learned(CORPUS, ("fr", "en"), has_memory=True)
VOCABULARY = learn_vocabulary(CORPUS, 500, reserved=POLICY.reserved_pieces)
MEMORY = {
    "_Ouvrir le sac\nde {name} ": "_Open  {name}’s\nbag",
    "Je cherche %s dans la valise rouge.": "I seek %s in the red case.",
}
NAMED = [
    "{name}",
    "%(count)d",
    "%2$s",
    "$(ARG1)",
    "%PRODUCTNAME",
    "https://a.org/b",
    "<code>a b</code>",
    "🙂",
    "Öztürk",
]
BARE, NUMBERS = ["%s", "%d", "%.2f"], ["7", "7", "88213", "12:45", "AB0455"]
TAGS = r"</?[biu]>"


def loaded(model, vocabulary=VOCABULARY, policy=POLICY, **options):
    keras.utils.set_random_seed(0)
    network = build_model(toy_config(model, encoder_layers=1) if model == "rnn" else toy_config(model), vocabulary.ids)
    built_in = BuiltIn(memory=Pairs.of(MEMORY.items()))
    return Signatures(module_of(network, vocabulary, policy, SearchConfig(**options), built_in).signature_functions())


@pytest.fixture(scope="module")
def model():
    return loaded("transformer", max_source_length=40, max_output_length=40, beam_size=2)


def random_text(rng, depth=0, numbers=NUMBERS):
    """Words and spans, with tags that are well nested. Some texts have more spans than there are slots.

    Those are also too long for the model, so their numbers are tested apart.
    """
    items, count = ["sac"], rng.choice([0, 1, 2, 4, 14] if depth == 0 else [0, 1, 2])
    numbers = ["AB0455"] if count == 14 else numbers
    for _ in range(count):
        tag = rng.choice("biu")
        nested = f"<{tag}>{random_text(rng, depth + 1, numbers)}</{tag}>" if depth < 3 and rng.random() < 0.25 else ""
        items.append(nested or rng.choice(rng.choice([NAMED, BARE, numbers, ["le", "valise"]])))
    return " ".join(items)


def assert_spans_are_kept(text, translation):
    def found(spans, side):
        return re.findall("|".join(map(re.escape, spans)), side)

    assert sorted(found(NAMED + NUMBERS, translation)) == sorted(found(NAMED + NUMBERS, text))
    assert found(BARE, translation) == found(BARE, text)
    assert sorted(re.findall("[0-9]", translation)) == sorted(re.findall("[0-9]", text))
    assert sorted(re.findall(TAGS, translation)) == sorted(re.findall(TAGS, text))
    etree.fromstring(f"<all>{''.join(re.findall(TAGS, translation))}</all>")  # raises unless they are well nested


def translations(model, signature, texts):
    count = len(texts)
    others = {
        "sample": {"seed": [3] * count, "temperature": [1.0] * count},
        "with_glossary": {"glossary": ["valise\ttrunk"] * count},
    }
    rows = model.call(signature, {"text": texts, **others.get(signature, {})})
    assert not any(row["error"] for row in rows)
    return [row["translations"][-1] if signature == "alternatives" else row["translation"] for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize("signature", ["serving_default", "greedy", "sample", "alternatives", "with_glossary"])
def test_each_span_comes_out_once_and_well_nested_whatever_its_neighbours(model, signature):
    rng = random.Random(signature)
    texts = [random_text(rng) for _ in range(60)]
    together = translations(model, signature, texts)
    for text, translation in zip(texts, together, strict=True):
        assert_spans_are_kept(text, translation)
    for count in (1, 1, 7):
        rows = rng.sample(range(len(texts)), count)
        assert translations(model, signature, [texts[row] for row in rows]) == [together[row] for row in rows]


@pytest.mark.slow
def test_a_sentence_with_too_many_tokens_or_numbers_for_slots_is_warned_of_a_lost_number(model):
    texts = ["le sac " * 30 + "88213", "sac " + " le ".join(map(str, range(11, 20)))]
    assert all("a number is missing" in row["warnings"] for row in model.call("greedy", {"text": texts}))


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["rnn", "convs2s", "pervasive"])
def test_every_architecture_keeps_spans(architecture):
    rng = random.Random(architecture)
    texts = [random_text(rng) for _ in range(12)]
    written = translations(loaded(architecture, max_output_length=24), "greedy", texts)
    for text, translation in zip(texts, written, strict=True):
        assert_spans_are_kept(text, translation)


@pytest.mark.slow
def test_tags_without_slots_stay_around_a_placeholder():
    policy = SLOTS.for_corpus(CORPUS).learned(CORPUS, ("fr", "en"), False)
    assert not policy.writes_tags
    texts = [f"{text[:-1]} <b>{{name}}</b> et 12." for text in phrases("test", 20).sources]
    for translation in translations(loaded("transformer", policy=policy, max_output_length=24), "greedy", texts):
        assert re.search("<b>[^<]*{name}[^<]*</b>", translation)


@pytest.mark.slow
def test_no_stretch_of_words_is_written_over_and_over(model):
    for translation in translations(model, "greedy", ["Le sac.", "La valise.", "Le sac est rouge.", "Une valise"]):
        assert not re.search(r"(\b\w{2,}(?: \w+){0,2} )\1{3}", translation)


@pytest.mark.slow
def test_the_memory_gives_an_exact_match_as_it_was_written_and_says_how_close_others_are(model):
    exact, other_placeholder = next(iter(MEMORY)), "Je cherche {thing} dans la valise rouge."
    rows = model.call("serving_default", {"text": [exact, other_placeholder, "Où sont mes clés ?"]})
    assert [row["translation"] for row in rows[:2]] == [MEMORY[exact], "I seek {thing} in the red case."]
    assert [row["match"] for row in rows] == pytest.approx([1, 0.99, 0])
    assert not rows[0]["warnings"] and "low confidence" in rows[2]["warnings"]

    # What this model makes of a near match fails the checks, so their similarities are read before the search.
    stages = TextStages(POLICY, VOCABULARY, SearchConfig(), BuiltIn(memory=Pairs.of(MEMORY.items())))
    near = tf.constant(["je cherche %s dans la valise rouge.", "Je cherche %s dans la valise noire."])
    edited, other_word = stages.read(near).recalled.similarities.numpy()
    assert edited == pytest.approx(0.98) and 0.8 < other_word < 0.98  # 0.99 is only for a human translation


@pytest.mark.slow
def test_a_glossary_outranks_the_memory(model):
    text = list(MEMORY)[1]
    agrees, differs = model.call("with_glossary", {"text": [text] * 2, "glossary": ["valise\tcase", "valise\ttrunk"]})
    assert agrees["translation"] == MEMORY[text] and "trunk" in differs["translation"] and differs["match"] < 1


def test_warnings_name_what_a_reviewer_should_check():
    source = "Copy the 1,250 files into the other folder"
    expected = {
        "Copier les 1 250 fichiers dans l'autre dossier": "",
        "Copier les fichiers dans l'autre dossier": "a number is missing",
        "Copier les 250 fichiers dans l'autre dossier": "a number is missing; a number is not in the source",
        "Copier les 1250 fichiers dans les 1250 fichiers": "a number is not in the source; words are repeated",
        "1250": "much shorter than the source",
        "1250 " + "x" * 120: "much longer than the source",
        source: "not translated",
    }
    checker, rows = Checker(dataclasses.replace(SLOTS, languages=("en", "fr"))), tf.range(len(expected))
    found = warnings_about(
        checker.faults(tf.fill([len(expected)], source), tf.constant(list(expected))), rows, rows < 0
    )
    assert [text.decode() for text in found.numpy()] == list(expected.values())


@pytest.mark.parametrize(("match", "expected"), [(1.0, b""), (0.0, b"not translated")])
def test_a_copy_of_the_source_is_warned_of_unless_a_person_wrote_it(match, expected):
    stages, text = TextStages(POLICY, VOCABULARY, SearchConfig(), BuiltIn()), tf.constant(["Copy the files"])
    sure, no_parts = tf.ones(1), tf.zeros(0, tf.int32)
    assert stages.check(text, text, sure, sure == 0, match * sure, no_parts, no_parts).numpy().tolist() == [expected]
