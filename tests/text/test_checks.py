"""What the checks find in a sentence and its translation."""

import dataclasses
import random

import pytest
import tensorflow as tf
from babel import numbers

from benchmarks.minimal_pairs import minimal_pairs
from nmt_tf.text.checks import Checker, Fault
from nmt_tf.text.policy import SLOTS

NUMBERS = Fault.NUMBER_LOST | Fault.NUMBER_INVENTED


def faults(pairs, languages=("en", "fr")):
    checker = Checker(dataclasses.replace(SLOTS, languages=languages))
    return [Fault(int(found)) for found in checker.faults(*map(tf.constant, zip(*pairs, strict=True)))]


def test_a_number_may_be_reformatted_spelled_out_or_moved_to_the_other_clock():
    pairs = [
        ("We have 1,024 of 2.5", "Nous avons 1\u202f024 sur 2,5"),
        ("She has 3 cats and one dog", "Elle a trois chats et 1 chien"),
        ("There are 21 of them", "Il y en a vingt-et-un"),
        ("from 2 to 5 pm", "de 14 h à 17 h"),
        ("at 9:00 PM", "à 9 heures du soir"),
        ("at 11:30 p.m.", "à 23h30"),
        ("at 12 am", "à minuit"),
        ("on 03/04", "le 4 mars"),
        ("in the 1990s", "dans les années 90"),
        ("the 1st", "le premier"),
        ("page 42", "page ٤٢"),
    ]
    assert [pair for pair, found in zip(pairs, faults(pairs), strict=True) if found & NUMBERS] == []
    assert faults([("It has 30,000 rooms", "它有3万个房间"), ("It has 3 rooms", "它有三个房间")], ("en", "zh")) == [
        0,
        0,
    ]


def test_a_number_may_not_be_lost_changed_or_invented():
    expected = {
        ("He has 3 brothers", "Il a des frères"): Fault.NUMBER_LOST,
        ("He has brothers", "Il a 3 frères"): Fault.NUMBER_INVENTED,
        ("at 9 pm", "à 9 h"): NUMBERS,
        ("at 9 am", "à 21 h"): NUMBERS,
        ("only £250", "juste 250 $"): NUMBERS,
        ("in $", "en €"): 0,  # no price, although its neighbours have digits
        ("only 2.5 kg", "juste 25 kg"): NUMBERS,
        ("only 1,000 kg", "juste 100 kg"): NUMBERS,
    }
    assert faults(expected) == list(expected.values())


def test_any_quantity_in_babels_formats_passes_and_any_other_fails():
    rng = random.Random(0)
    values = [rng.randrange(10 ** rng.randint(2, 9)) / rng.choice((1, 100)) + 40 for _ in range(200)]

    def pair(value, other):
        return f"for {numbers.format_decimal(value, locale='en')}", f"pour {numbers.format_decimal(other, locale='fr')}"

    assert not any(found & NUMBERS for found in faults(pair(value, value) for value in values))
    assert all(found & NUMBERS for found in faults(pair(value, value + 1) for value in values))


def test_a_lost_negation_is_found_and_another_way_to_say_it_is_not():
    twins = [(yes, no) for yes, no in minimal_pairs() if yes.kind == "affirmation"]
    assert all(found & Fault.NEGATION_LOST for found in faults((no.english, yes.french) for yes, no in twins))
    assert not any(faults([("File not found", "Fichier introuvable"), ("Cannot open it", "Impossible de l'ouvrir")]))
    assert faults([("Je ne sais pas", "I know"), ("Il fait un pas", "He takes a step")], ("fr", "en")) == [
        Fault.NEGATION_LOST,
        0,
    ]


def test_right_translations_have_no_fault_and_the_benchmarks_patterns_tell_them_from_their_twins():
    cases = [case for pair in minimal_pairs() for case in pair]
    assert len(set(cases)) >= 300 and not any(faults((case.english, case.french) for case in cases))
    for one, other in minimal_pairs():
        assert one.accepts(one.french) and other.accepts(other.french)
        assert not one.accepts(other.french) and not other.accepts(one.french)


@pytest.mark.parametrize(("languages", "expected"), [(("en", "fr"), Fault.UNTRANSLATED), (("en", "en"), 0)])
def test_a_copy_is_a_fault_only_between_two_languages(languages, expected):
    assert faults([("Close every other window first", "Fermer every other window first")], languages) == [expected]
