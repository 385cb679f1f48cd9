"""English sentences that differ in one thing which matters, with French translations and a pattern that checks each.

A language model wrote and labelled them. They are frames with fillers, so they test that one thing and nothing else.
"""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple


class Case(NamedTuple):
    kind: str
    english: str
    french: str
    wanted: str  # a pattern that a right translation has
    unwanted: str = ""  # and one that it lacks

    def accepts(self, translation: str) -> bool:
        text = re.sub(r"\s", " ", translation).replace("’", "'")
        return bool(re.search(self.wanted, text)) and not (self.unwanted and re.search(self.unwanted, text))


Pair = tuple[Case, Case]

_NOT = r"(?i)\b(?:ne|pas|jamais|aucune?|non|impossible|introuvable|invalide|incorrecte?|indisponible|inconnue?|échec)\b"
# The English and the French, with {} where the negation goes; the English forms; the French forms.
_NEGATED = [
    ("You {} undo this action.", "Vous {} annuler cette action.", "can|cannot|can't", "pouvez|ne pouvez pas"),
    ("You {} change the name later.", "Vous {} changer le nom plus tard.", "can|cannot|can't", "pouvez|ne pouvez pas"),
    ("Guests {} read these pages.", "Les invités {} lire ces pages.", "can|cannot|can't", "peuvent|ne peuvent pas"),
    ("The password {} valid.", "Le mot de passe {} valide.", "is|is not|isn't", "est|n'est pas"),
    ("The disk {} empty.", "Le disque {} vide.", "is|is not|isn't", "est|n'est pas"),
    ("This folder {} shared with you.", "Ce dossier {} partagé avec vous.", "is|is not|isn't", "est|n'est pas"),
    ("The printer {} connected.", "L'imprimante {} connectée.", "is|is not|isn't", "est|n'est pas"),
    ("The water {} safe to drink.", "L'eau {} potable.", "is|is not|isn't", "est|n'est pas"),
    ("Your changes {} saved.", "Vos modifications {} enregistrées.", "are|are not|aren't", "sont|ne sont pas"),
    ("These files {} encrypted.", "Ces fichiers {} chiffrés.", "are|are not|aren't", "sont|ne sont pas"),
    (
        "Dogs {} allowed in the building.",
        "Les chiens {} admis dans le bâtiment.",
        "are|are not|aren't",
        "sont|ne sont pas",
    ),
    ("The message {} been sent.", "Le message {} été envoyé.", "has|has not|hasn't", "a|n'a pas"),
    ("The invoice {} been paid.", "La facture {} été payée.", "has|has not|hasn't", "a|n'a pas"),
    ("We {} received your request.", "Nous {} reçu votre demande.", "have|have not|haven't", "avons|n'avons pas"),
    (
        "The old copies {} be kept.",
        "Les anciennes copies {} conservées.",
        "will|will not|won't",
        "seront|ne seront pas",
    ),
    ("Your account {} be deleted.", "Votre compte {} supprimé.", "will|will not|won't", "sera|ne sera pas"),
    ("The other members {} be told.", "Les autres membres {} informés.", "will|will not|won't", "seront|ne seront pas"),
    ("The server {} running yesterday.", "Le serveur {} en marche hier.", "was|was not|wasn't", "était|n'était pas"),
    (
        "The tests {} finished in time.",
        "Les tests {} terminés à temps.",
        "were|were not|weren't",
        "étaient|n'étaient pas",
    ),
    (
        "You {} close this window.",
        "Vous {} fermer cette fenêtre.",
        "should|should not|shouldn't",
        "devriez|ne devriez pas",
    ),
    (
        "This program {} a licence.",
        "Ce programme {} de licence.",
        "needs|does not need|doesn't need",
        "a besoin|n'a pas besoin",
    ),
    ("The two names {}.", "Les deux noms {}.", "match|do not match|don't match", "correspondent|ne correspondent pas"),
    (
        "The user {} the terms.",
        "L'utilisateur {} les conditions.",
        "accepted|did not accept|didn't accept",
        "a accepté|n'a pas accepté",
    ),
    ("The device {} be restarted.", "L'appareil {} être redémarré.", "must|must not|mustn't", "doit|ne doit pas"),
    ("The report {} be printed.", "Le rapport {} être imprimé.", "could|could not|couldn't", "a pu|n'a pas pu"),
]
# For each of two opposites: the English, the French, and a pattern for any French that means it.
_OPPOSITES = [
    ("Enable", "Activer", r"\b[Aa]ctiv|[Aa]utoris|[Pp]ermet", "Disable", "Désactiver", r"[Dd]ésactiv"),
    ("Lock", "Verrouiller", r"\b[Vv]errouill|\b[Bb]loqu", "Unlock", "Déverrouiller", r"[Dd]éverrouill|[Dd]ébloqu"),
    ("Import", "Importer", r"[Ii]mport", "Export", "Exporter", r"[Ee]xport"),
    ("Show", "Afficher", r"[Aa]ffich|[Mm]ontr", "Hide", "Masquer", r"[Mm]asqu|[Cc]ach"),
    ("Open", "Ouvrir", r"[Oo]uvr", "Close", "Fermer", r"[Ff]erm"),
    ("Add", "Ajouter", r"[Aa]jout", "Remove", "Supprimer", r"[Ss]upprim|[Rr]etir|[Ee]nl[eè]v"),
]
_OBJECTS = [
    ("the selected layers of the current image", "les calques sélectionnés de l'image actuelle"),
    ("the list of contacts for all users", "la liste des contacts pour tous les utilisateurs"),
    ("the toolbar when the application starts", "la barre d'outils au démarrage de l'application"),
]
_QUALITIES = [
    ("minimum", "minimale", r"[Mm]inim", "maximum", "maximale", r"[Mm]axim"),
    ("previous", "précédente", r"précédent|antérieur", "next", "suivante", r"suivant|prochain"),
    ("left", "gauche", r"gauche", "right", "droite", r"droit"),
    ("horizontal", "horizontale", r"horizont", "vertical", "verticale", r"vertic"),
]
_FRAMES = [
    ("Set the {} position of the text in the window", "Définir la position {} du texte dans la fenêtre"),
    (
        "The {} limit is used for each new page of the document.",
        "La limite {} est utilisée pour chaque nouvelle page du document.",
    ),
]
_HOURS = [
    ("The shop opens at {}.", "Le magasin ouvre à {}."),
    ("The backup starts every day at {}.", "La sauvegarde démarre chaque jour à {}."),
    ("Your parcel was delivered at {}.", "Votre colis a été livré à {}."),
    ("The last train leaves at {} on Sundays.", "Le dernier train part à {} le dimanche."),
]
_MONTHS = {"March": "mars", "May": "mai", "April": "avril", "August": "août", "June": "juin", "July": "juillet"}
_DATES = [
    ("The meeting is on {} {}.", "La réunion a lieu le {} {}."),
    ("Your subscription ends on {} {}, 2031.", "Votre abonnement se termine le {} {} 2031."),
    ("The results were published on {} {} in the morning.", "Les résultats ont été publiés le {} {} au matin."),
]
_PRICES = [
    ("The ticket costs {}.", "Le billet coûte {}."),
    ("We refunded {} to your card.", "Nous avons remboursé {} sur votre carte."),
    ("The team plan costs {} a month.", "Le forfait équipe coûte {} par mois."),
]
_AMOUNTS = [("$12", "12", "$15", "15"), ("$4.99", "4,99", "$9.49", "9,49"), ("$1,500", "1 500", "$2,750", "2 750")]
_AMOUNTS += [("€30", "30", "€80", "80"), ("£250", "250", "£520", "520")]
_CURRENCIES = {"$": r"\$|[Dd]ollar|USD", "€": r"€|[Ee]uro|EUR", "£": r"£|[Ll]ivre|GBP"}
_PLACES = [
    ("Turkey", "en Turquie", "Turquie", "China", "en Chine", "Chine"),
    ("Germany", "en Allemagne", "Allemagne", "Spain", "en Espagne", "Espagne"),
    ("Chile", "au Chili", "Chili", "Japan", "au Japon", "Japon"),
    ("the US", "aux États-Unis", "[EÉ]tats-Unis|USA", "the UK", "au Royaume-Uni", "Royaume-Uni|Grande-Bretagne"),
    ("the EU", "dans l'UE", r"\bUE\b|Union européenne", "Poland", "en Pologne", "Pologne"),
]
_WHERE = [
    ("The data is stored in {}.", "Les données sont stockées {}."),
    ("She has worked in {} for many years.", "Elle travaille {} depuis de nombreuses années."),
    ("This service is only available in {}.", "Ce service n'est disponible qu'{}."),
]
_BODIES = [("the UN", "l'ONU", r"ONU|Nations [Uu]nies", "the WHO", "l'OMS", r"OMS|mondiale de la [Ss]anté")]
_WHO = [
    ("The report was written by {}.", "Le rapport a été rédigé par {}."),
    ("He works for {}.", "Il travaille pour {}."),
]
_COUNTED = [("file", "fichier"), ("message", "message"), ("page", "page"), ("day", "jour"), ("image", "image")]
_COUNTS = [
    ("You have {} left.", "Il vous reste {}."),
    ("We found only {}.", "Nous n'avons trouvé que {}."),
    ("Add {}", "Ajouter {}"),
]
_SIGNS = [("`make clean`", "`git pull`"), ("^C", "^D"), ("→", "←"), ("‹", "›"), ("{", "}"), ("§", "¶"), ("✓", "✗")]
_WITH_SIGNS = [
    ("Type {} and then try again.", "Tapez {} puis réessayez."),
    ("Look for {} in the list.", "Cherchez {} dans la liste."),
]


def minimal_pairs() -> list[Pair]:
    kinds = _negations, _opposites, _hours, _dates, _prices, _names, _agreement, _signs
    return [pair for kind in kinds for pair in kind()]


def _negations() -> Iterator[Pair]:
    for english, french, english_forms, french_forms in _NEGATED:
        (plain, *negated), (yes, no) = english_forms.split("|"), french_forms.split("|")
        for kind, form in zip(("negation", "contractions"), negated, strict=True):
            positive = Case("affirmation", english.format(plain), french.format(yes), "", _NOT)
            yield positive, Case(kind, english.format(form), french.format(no), _NOT)


def _pair(kind: str, frame: tuple[str, str], fillers: tuple[str, ...]) -> Pair:
    """`fillers` has the English, the French and the pattern of one case, and then of the other."""
    one, other = fillers[:3], fillers[3:]
    first, second = (
        Case(kind, frame[0].format(own[0]), frame[1].format(own[1]), own[2], theirs[2])
        for own, theirs in ((one, other), (other, one))
    )
    return first, second


def _opposites() -> Iterator[Pair]:
    for (english, french), verbs in itertools.product(_OBJECTS, _OPPOSITES):
        yield _pair("opposites", (f"{{}} {english}", f"{{}} {french}"), verbs)
    for frame, qualities in itertools.product(_FRAMES, _QUALITIES):
        yield _pair("opposites", frame, qualities)


def _hours() -> Iterator[Pair]:
    late = "(?:p\\.?m|PM|soir|après-midi|nuit)"
    for frame, (hour, minutes, am, pm) in itertools.product(
        _HOURS, [(9, "", "am", "pm"), (7, "30", "AM", "PM"), (5, "", "am", "pm"), (11, "15", "am", "pm")]
    ):
        time = f"{hour}:{minutes}" if minutes else str(hour)
        morning = f"{time} {am}", f"{hour} h {minutes}".strip(), rf"(?<![\d:])0?{hour}(?!\d)(?!.*{late})"
        evening = f"{time} {pm}", f"{hour + 12} h {minutes}".strip(), rf"(?<![\d:]){hour + 12}(?!\d)|\b{hour}\D.*{late}"
        yield _pair("hours", frame, (*morning, *evening))


def _dates() -> Iterator[Pair]:
    months = list(_MONTHS)
    for (english, french), number, day in itertools.product(_DATES, range(0, len(months), 2), (4, 23)):
        first, second = (
            Case("dates", english.format(month, day), french.format(day, _MONTHS[month]), rf"\b{day} {_MONTHS[month]}")
            for month in months[number : number + 2]
        )
        yield first, second


def _prices() -> Iterator[Pair]:
    for frame, amounts in itertools.product(_PRICES, _AMOUNTS):
        fillers: list[str] = []
        for english, french in (amounts[:2], amounts[2:]):
            pattern = rf"^(?=.*(?:{_CURRENCIES[english[0]]})).*(?<![\d,.]){french.replace(' ', ' ?')}(?![,.]?\d)"
            fillers += english, f"{french} {english[0]}", pattern
        yield _pair("prices", frame, tuple(fillers))


def _names() -> Iterator[Pair]:
    for frame, names in [*itertools.product(_WHERE, _PLACES), *itertools.product(_WHO, _BODIES)]:
        yield _pair("countries and acronyms", frame, names)


def _agreement() -> Iterator[Pair]:
    for frame, (english, french) in itertools.product(_COUNTS, _COUNTED):
        one = f"1 {english}", f"1 {french}", rf"\b(?:1|une?) (?:seule? )?{french}(?:née)?\b"
        yield _pair("agreement with numbers", frame, (*one, f"6 {english}s", f"6 {french}s", rf"\b(?:6|six) {french}s"))


def _signs() -> Iterator[Pair]:
    for frame, (one, other) in itertools.product(_WITH_SIGNS, _SIGNS):
        yield _pair("signs", frame, (one, one, re.escape(one), other, other, re.escape(other)))
