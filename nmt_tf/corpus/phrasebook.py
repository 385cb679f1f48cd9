"""A synthetic French-English travel phrasebook, for trying the toolkit without a download.

It is generated from a small grammar, so its scores say nothing about real text. A model still has to learn
reordering (adjectives, object pronouns, negation, questions) and agreement (gender, number, person, elision).
"""

import functools
import random
import re
from typing import NamedTuple

from nmt_tf.corpus.pairs import Pairs

ABOUT = "a synthetic phrasebook, whose scores say nothing about real text"
LANGUAGES = ("fr", "en")
_SIZES = {"train": 12_000, "valid": 300, "test": 300}


def _table(text: str) -> list[list[str]]:
    return [entry.strip().split("/") for entry in text.split(",")]


# French, its gender, English
_THINGS = _table(
    """billet/m/ticket, valise/f/suitcase, sac/m/bag, carte/f/map, clé/f/key, vélo/m/bicycle, voiture/f/car,
    parapluie/m/umbrella, chemise/f/shirt, livre/m/book, serviette/f/towel, oreiller/m/pillow, assiette/f/plate,
    bouteille/f/bottle, téléphone/m/phone, écharpe/f/scarf, ordinateur/m/computer, couverture/f/blanket"""
)
_PLACES = _table(
    """gare/f/station, musée/m/museum, plage/f/beach, aéroport/m/airport, église/f/church, marché/m/market,
    banque/f/bank, hôtel/m/hotel, pont/m/bridge, piscine/f/pool"""
)
# masculine, feminine, English
_BEFORE_NOUN = _table("petit/petite/small, grand/grande/big, joli/jolie/pretty")
_AFTER_NOUN = _table(
    """rouge/rouge/red, vert/verte/green, noir/noire/black, blanc/blanche/white, bleu/bleue/blue,
    propre/propre/clean, lourd/lourde/heavy, léger/légère/light, italien/italienne/Italian"""
)
# French stem of a regular -er verb, English
_VERBS = _table("cherch/seek, aim/like, gard/keep, apport/bring, lou/rent, command/order, trouv/find")
# French, its verb ending, English
_SUBJECTS = _table("je/e/I, nous/ons/we, vous/ez/you, il/e/he, elle/e/she, ils/ent/they")
_NUMBERS = _table("deux/two, trois/three, quatre/four, cinq/five, six/six, dix/ten")
_TIMES = _table("aujourd'hui/today, ce matin/this morning, ce soir/this evening, maintenant/now")
_RELATIONS = _table("devant/in front of, derrière/behind, dans/in, près de/near")


class _Phrase(NamedTuple):
    french: str
    english: str
    feminine: bool = False
    plural: bool = False


def read_split(split: str, source_lang: str, target_lang: str, data_dir: str) -> Pairs:
    sides = dict(zip(LANGUAGES, zip(*_splits()[split], strict=True), strict=True))
    return Pairs(list(sides[source_lang]), list(sides[target_lang]))


@functools.cache
def _splits() -> dict[str, list[tuple[str, str]]]:
    """No sentence of either language occurs twice, so the test sentences are unseen."""
    rng = random.Random(0)
    seen: set[str] = set()
    splits: dict[str, list[tuple[str, str]]] = {split: [] for split in _SIZES}
    order = [split for split, size in _SIZES.items() for _ in range(size)]
    rng.shuffle(order)  # there are few distinct short sentences, and every split should get some
    for split in order:
        while seen.intersection(pair := _sentence(rng)):
            pass
        seen.update(pair)
        splits[split].append(pair)
    return splits


def _sentence(rng: random.Random) -> tuple[str, str]:
    french, english = rng.choice([_action, _action, _pronoun_action, _location, _description, _request])(rng)[:2]
    french = re.sub(r"\b(j|n|l|qu)[ea] (?=[aeéiouh])", r"\1'", french)
    french = re.sub(r"\bde le\b", "du", french)
    english = re.sub(r"\ba (?=[aeiouI])", "an ", english)
    return french[0].upper() + french[1:], english[0].upper() + english[1:]


def _agree(adjective: list[str], feminine: bool, plural: bool) -> str:
    singular = adjective[1] if feminine else adjective[0]
    return f"{singular}s" if plural else singular


def _thing(rng: random.Random, definite: bool = False) -> _Phrase:
    french, gender, english = rng.choice(_THINGS)
    feminine, plural = gender == "f", rng.random() < 0.4
    if plural:
        french, english = f"{french}s", f"{english}s"
    english = english.replace("scarfs", "scarves")
    if rng.random() < 0.6:
        adjective = rng.choice(_AFTER_NOUN)
        french, english = f"{french} {_agree(adjective, feminine, plural)}", f"{adjective[2]} {english}"
    if rng.random() < 0.3:
        adjective = rng.choice(_BEFORE_NOUN)
        french, english = f"{_agree(adjective, feminine, plural)} {french}", f"{adjective[2]} {english}"
    vowel = french[0] in "aeéiou"
    if plural:
        determiners = [["les", "the"], ["mes", "my"], ["vos", "your"], ["ces", "these"]]
        indefinite = rng.choice(_NUMBERS)
    else:
        determiners = [
            ["la" if feminine else "le", "the"],
            ["ma" if feminine and not vowel else "mon", "my"],
            ["votre", "your"],
            ["cette" if feminine else "cet" if vowel else "ce", "this"],
        ]
        indefinite = ["une" if feminine else "un", "a"]
    determiner = rng.choice(determiners if definite else [*determiners, indefinite, indefinite])
    return _Phrase(f"{determiner[0]} {french}", f"{determiner[1]} {english}", feminine, plural)


def _place(rng: random.Random) -> _Phrase:
    french, gender, english = rng.choice(_PLACES)
    relation = rng.choice(_RELATIONS)
    return _Phrase(f"{relation[0]} {'la' if gender == 'f' else 'le'} {french}", f"{relation[1]} the {english}")


def _adverbial(rng: random.Random) -> _Phrase:
    """A place, a time or nothing, with its leading space."""
    french, english = rng.choice([_place(rng)[:2], rng.choice(_TIMES), ("", "")])
    return _Phrase(french and f" {french}", english and f" {english}")


def _clause(rng: random.Random, clitic: str, french_object: str, english_object: str, negative: bool) -> _Phrase:
    subject, ending, english_subject = rng.choice(_SUBJECTS)
    stem, english_verb = rng.choice(_VERBS)
    third_person = english_subject in ("he", "she")
    do = "does" if third_person else "do"
    adverbial = _adverbial(rng)
    verb, rest = f"{clitic}{stem}{ending}", f"{french_object}{adverbial.french}"
    english_rest = f"{english_object}{adverbial.english}"
    if negative:
        return _Phrase(f"{subject} ne {verb} pas{rest}.", f"{english_subject} {do} not {english_verb} {english_rest}.")
    if rng.random() < 0.3:
        return _Phrase(f"est-ce que {subject} {verb}{rest} ?", f"{do} {english_subject} {english_verb} {english_rest}?")
    if third_person:
        english_verb += "s"
    return _Phrase(f"{subject} {verb}{rest}.", f"{english_subject} {english_verb} {english_rest}.")


def _action(rng: random.Random) -> _Phrase:
    negative = rng.random() < 0.3
    thing = _thing(rng, definite=negative)  # "pas un" would have to become "pas de"
    return _clause(rng, "", f" {thing.french}", thing.english, negative)


def _pronoun_action(rng: random.Random) -> _Phrase:
    clitic, pronoun = rng.choice([("le ", "it"), ("les ", "them")])
    return _clause(rng, clitic, "", pronoun, negative=rng.random() < 0.3)


def _to_be(thing: _Phrase) -> tuple[str, str]:
    return ("sont", "are") if thing.plural else ("est", "is")


def _location(rng: random.Random) -> _Phrase:
    thing, place = _thing(rng, definite=True), _place(rng)
    french, english = _to_be(thing)
    if rng.random() < 0.4:
        return _Phrase(f"où {french} {thing.french} ?", f"where {english} {thing.english}?")
    return _Phrase(f"{thing.french} {french} {place.french}.", f"{thing.english} {english} {place.english}.")


def _description(rng: random.Random) -> _Phrase:
    thing = _thing(rng, definite=True)
    adjective = rng.choice([entry for entry in _BEFORE_NOUN + _AFTER_NOUN if entry[2] not in thing.english.split()])
    french, english = _to_be(thing)
    return _Phrase(
        f"{thing.french} {french} {_agree(adjective, thing.feminine, thing.plural)}.",
        f"{thing.english} {english} {adjective[2]}.",
    )


def _request(rng: random.Random) -> _Phrase:
    thing = _thing(rng)
    if rng.random() < 0.5:
        return _Phrase(f"je voudrais {thing.french}, s'il vous plaît.", f"I would like {thing.english}, please.")
    french, english = ("coûtent", "do") if thing.plural else ("coûte", "does")
    return _Phrase(f"combien {french} {thing.french} ?", f"how much {english} {thing.english} cost?")
