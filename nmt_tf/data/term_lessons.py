"""Teaching a model to use the terms that it is shown, and to inflect them; see text/hints.py.

A word's translation is put after it, mostly in the commonest of its forms, as a glossary would have it. A model could
guess most of these by itself, and would learn to overlook them. So some are swapped for another word, in the target
too. Now and then a term does not fit, as "commande" does not fit "in order to", and the model learns to leave it.
"""

import collections
import functools
import itertools
import random
from collections.abc import Mapping

from nmt_tf.data.word_links import LinkedPair, Phrase, without_overlaps
from nmt_tf.vocabulary import slots

_FEWEST_BYTES = 3  # of a term's translation
_SHORTEST_STEM, _USUAL_STEM, _LONGEST_ENDING = 4, 5, 3  # letters
_OWN_FORM_SHARE, _SWAPPED_SHARE, _MISFIT_SHARE = 0.3, 0.25, 0.05
_COMMON_SHARE = 0.02  # of the sentences; a short word that is in more is no term


def term_lessons(pairs: Mapping[int, LinkedPair], seed: int) -> dict[int, tuple[str, str]]:
    """Changed versions of some of `pairs`, by their numbers."""
    terms = _Terms(pairs, random.Random(seed))
    return {
        number: terms.lesson(pair, terms.of_pair[number]) for number, pair in pairs.items() if terms.of_pair[number]
    }


class _Terms:
    """The phrases of a corpus that could be in a glossary."""

    def __init__(self, pairs: Mapping[int, LinkedPair], rng: random.Random) -> None:
        self._rng = rng
        self._counts = collections.Counter(unit[0].lower() for pair in pairs.values() for unit in pair.source_units)
        common = {
            word
            for word, count in self._counts.items()
            if count > _COMMON_SHARE * len(pairs) and len(word) <= _SHORTEST_STEM
        }
        self.of_pair = {
            number: [phrase for phrase in pair.phrases if _is_term(pair, phrase, common)]
            for number, pair in pairs.items()
        }
        self._translations: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        self._alike: dict[str, list[tuple[str, str]]] = collections.defaultdict(list)
        for number, pair in pairs.items():
            for phrase in self.of_pair[number]:
                family, used = _family(pair, phrase), pair.target[phrase.target]
                self._translations[family][used] += 1
                self._alike[_setting(pair, phrase)].append((family, used))

    def lesson(self, pair: LinkedPair, phrases: list[Phrase]) -> tuple[str, str]:
        def priority(phrase: Phrase) -> float:  # a glossary has rare words more than common ones
            return self._rng.random() * self._counts[pair.source[phrase.source].split()[-1].lower()] ** 0.5

        source, target, swaps = pair.source, pair.target, []
        for phrase in reversed(without_overlaps(sorted(phrases, key=priority)[: self._rng.choice((1, 1, 2, 3))])):
            family, used = _family(pair, phrase), pair.target[phrase.target]
            if self._rng.random() < _SWAPPED_SHARE:
                family, used = self._rng.choice(self._alike[_setting(pair, phrase)])
                swaps.append((phrase.target.start, phrase.target.stop, used))
            hint = f"{slots.TERM} {self._as_in_a_glossary(used, family, target)}{slots.TERM_END}"
            source = source[: phrase.source.stop] + hint + source[phrase.source.stop :]
        for start, stop, used in sorted(swaps, reverse=True):
            target = target[:start] + used + target[stop:]
        return source, target

    def _as_in_a_glossary(self, used: str, family: str, target: str) -> str:
        translations, luck = self._translations[family], self._rng.random()
        usual = translations.most_common(1)[0][0]
        if luck < _MISFIT_SHARE and used in target and usual[:_SHORTEST_STEM].lower() not in target.lower():
            return usual
        forms = {form: count**2 for form, count in translations.items() if _is_form_of(form, used)}
        form = used if luck > 1 - _OWN_FORM_SHARE else self._rng.choices(list(forms), list(forms.values()))[0]
        lower = form[0].lower() + form[1:]
        return lower if lower in translations else form


def _is_term(pair: LinkedPair, phrase: Phrase, common: set[str]) -> bool:
    words, target = pair.source[phrase.source].lower().split(), pair.target[phrase.target]
    is_word = target[0].isalpha() and target[-1].isalpha() and len(target.encode()) >= _FEWEST_BYTES
    return is_word and words[0] not in common and words[-1] not in common


def _family(pair: LinkedPair, phrase: Phrase) -> str:
    """The same for most forms of a source phrase."""
    return " ".join(word[:_USUAL_STEM] for word in pair.source[phrase.source].lower().split())


def _setting(pair: LinkedPair, phrase: Phrase) -> str:
    """Translations that follow the same word, and begin alike in case, mostly have the same gender and number too."""
    before = pair.target[: phrase.target.start].split()[-1:]
    return f"{before} {pair.target[phrase.target.start].isupper()}"


@functools.lru_cache(maxsize=2**16)
def _is_form_of(one: str, other: str) -> bool:
    """Or the first is a part of the other, which is a compound."""
    one, other = one.lower(), other.lower()
    shared = sum(1 for _ in itertools.takewhile(bool, map(str.__eq__, one, other)))
    is_inflected = shared >= max(_SHORTEST_STEM, len(one) - _LONGEST_ENDING, len(other) - _LONGEST_ENDING)
    return one == other or is_inflected or (len(one) > _SHORTEST_STEM and one in other and " " not in other)
