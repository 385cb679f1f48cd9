"""What a translator does with the memories that Python holds, and with a file's hints."""

import random

import pytest
from rapidfuzz.distance import Levenshtein

from nmt_tf.formats.entries import memory_context
from nmt_tf.translation.hints import Hint
from nmt_tf.translation.memory import Memory, sentence_pairs
from nmt_tf.translation.translator import Translator
from tests.translation.echo_model import Echo

OLD = "We keep backups for 30 days. Ask the <b>owner</b> for more.", "Gardées 30 jours. Demandez au <b>gérant</b>."


def row_of(translator, text, context="", old_pair=None):
    return translator.rows("", {"text": [text]}, hints=[Hint(context, old_pair)])[0]


def test_a_confirmed_pair_needs_no_model_and_outranks_older_ones():
    model = Echo({"Save": "Sauver"})
    first = Translator(model).with_memory([("Save", "Garder")])
    row = row_of(first.with_memory([("Save", "Enregistrer")]), " Save\n")
    assert (row["translation"], row["match"], row["match_target"]) == (" Enregistrer\n", 1, "Enregistrer")
    assert row_of(first, "Save")["translation"] == "Garder"
    assert not model.asked


def test_contexts_and_plural_forms_choose_the_translation():
    entries = {("noun", None): "Lumière", ("adjective", None): "Clair", (None, 0): "Feu", (None, 1): "Feux"}
    pairs = [("Light", target, memory_context(*key)) for key, target in entries.items()]
    translator = Translator(Echo()).with_memory(pairs)
    for key, target in (entries | {("traffic", 1): "Feux"}).items():
        row = row_of(translator, "Light", memory_context(*key))
        assert (row["translation"], row["match"], row["warnings"]) == (target, 1, "")
    for context in ("", "verb"):
        row = row_of(translator, "Light", context)
        assert row["match"] < 1
        assert "context" in row["warnings"]


def test_an_old_pair_keeps_its_unchanged_sentences_and_is_shown_for_the_changed_one():
    model = Echo()
    row = row_of(Translator(model), OLD[0].replace("30", "7"), old_pair=OLD)
    assert row["translation"] == "WE KEEP BACKUPS FOR 7 DAYS. Demandez au <b>gérant</b>."
    assert 0 < row["match"] < 1
    assert model.asked == {"We keep backups for 7 days.": ("We keep backups for 30 days.", "Gardées 30 jours.")}


def test_an_old_sentence_stays_when_another_is_added():
    row = row_of(Translator(Echo()), "It is full. Try later.\n", old_pair=("It is full.\n", "C'est plein.\n"))
    assert row["translation"] == "C'est plein. TRY LATER.\n"


def test_a_model_that_reads_no_matches_is_shown_none():
    translator = Translator(Echo(has_slots=False))
    assert row_of(translator, "Open the files", old_pair=("Open the file", "Ouvrir"))["translation"] == "OPEN THE FILES"


def test_the_models_exact_match_outranks_an_old_pair():
    text = OLD[0].replace("30", "7")
    assert row_of(Translator(Echo({text: "Humain"})), text, old_pair=OLD)["translation"] == "Humain"


def test_a_distant_pair_does_not_displace_the_models_own_near_matches():
    pair, close, distant = ("Delete the selected file", "Supprimer"), "Delete the selected files", "Delete the old page"
    model = Echo({"Save": "Sauver"})
    Translator(model).with_memory([pair]).rows("", {"text": [close, distant]})
    assert model.asked == {close: pair, distant: None}


def test_a_glossary_outranks_a_pair_that_lacks_its_term():
    pairs = [("Your orders", "Vos ordres"), ("My orders", "Mes commandes"), ("Borders", "Bords")]
    translator = Translator(Echo(), {"order": "commande"}).with_memory(pairs)
    assert translator.translations([source for source, _ in pairs]) == ["YOUR ORDERS", "Mes commandes", "Bords"]


def test_a_memory_is_for_one_target_language():
    translator = Translator(Echo(targets=("fr", "de")), languages=("", "fr")).with_memory([("Yes", "Oui")])
    assert translator.translations(["Yes", ">>de<< Yes"]) == ["Oui", "YES"]
    assert translator.for_languages("", "de").translations(["Yes", ">>fr<< Yes"]) == ["YES", "Oui"]


def test_a_whole_string_with_plurals_is_remembered():
    pair = "{n, plural, one {# cat} other {# cats}}", "{n, plural, one {# chat} other {# chats}}"
    assert Translator(Echo()).with_memory([pair]).translations([pair[0]]) == [pair[1]]


@pytest.mark.parametrize(
    "target",
    ["Une seule phrase de 30 jours, <b>gérant</b>.", "Demandez au <b>gérant</b>. Gardées 30 jours."],
)
def test_sentences_that_do_not_correspond_are_not_paired(target):
    assert not sentence_pairs(OLD[0], target)


def test_the_nearest_source_is_that_of_a_full_search():
    draw = random.Random(0)
    words = [f"w{number}" for number in range(300)]
    sources = [" ".join(draw.choices(words, [1 / rank for rank in range(1, 301)], k=8)) for _ in range(5000)]
    memory = Memory((source, source.upper()) for source in sources)
    for source in sources[:20]:
        text = f"{source.rsplit(maxsplit=1)[0]} new"
        assert memory.nearest(text)[1] == max(Levenshtein.normalized_similarity(text, own) for own in sources)
