"""The pairs that training makes up to teach numbers and terms."""

import re

from babel import Locale

from nmt_tf.corpus.pairs import Pairs
from nmt_tf.data.number_lessons import number_lessons
from nmt_tf.data.term_lessons import term_lessons
from nmt_tf.data.word_links import linked_pairs
from nmt_tf.vocabulary import slots
from tests.support import phrases

HINT = re.compile(f"{slots.TERM} (.*?){slots.TERM_END}")


def test_a_spelled_number_becomes_the_same_digits_or_slot_on_both_sides_and_keeps_its_plural():
    pairs = Pairs.of([("I have three cats.", "У меня три кошки.")] * 200)
    lessons = [pair for _, pair in number_lessons(pairs, ("en", "ru"), reads_numbers=True, seed=1)]
    numbers = {source.split()[2] for source, _ in lessons}
    assert lessons == [(source, f"У меня {source.split()[2]} кошки.") for source, _ in lessons] and len(numbers) > 5
    digits = numbers - {slots.CHARACTERS[slots.FIRST_DIGIT + 3]}
    assert {Locale("ru").plural_form(int(number)) for number in digits} == {"few"} and digits != numbers


def test_a_number_that_is_part_of_another_or_is_on_one_side_only_stays():
    pairs = [("two cats", "des chats"), ("one cat", "un chat"), ("2.5", "2,5")]
    assert list(number_lessons(Pairs.of(pairs), ("en", "fr"), reads_numbers=True, seed=1)) == []
    assert list(number_lessons(Pairs(["two hundred"], ["deux cent"]), ("en", "fr"), reads_numbers=True, seed=1)) == []


def test_a_taught_term_follows_its_word_and_is_nearly_always_in_the_target_even_where_it_is_no_translation():
    pairs = phrases("train", 1500)
    lessons = term_lessons(linked_pairs(pairs, seed=1), seed=1)
    assert all(HINT.sub("", source) == pairs.sources[number] for number, (source, _) in lessons.items())
    terms = [(term, target) for source, target in lessons.values() for term in HINT.findall(source)]
    assert 0.9 < sum(term[:4].lower() in target.lower() for term, target in terms) / len(terms) <= 1
    for_valise = [term for source, _ in lessons.values() for term in re.findall(f"valise{HINT.pattern}", source)]
    assert 0.5 < sum(term.startswith("suitcase") for term in for_valise) / len(for_valise) < 0.95
