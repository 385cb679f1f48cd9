"""The corpora that --corpus names."""

from collections.abc import Sequence
from types import ModuleType

from nmt_tf.config.data import language_list
from nmt_tf.corpus import multi30k, phrasebook, tatoeba
from nmt_tf.corpus.pairs import Pairs
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Languages

# Each module has ABOUT, read_split() and LANGUAGES, whose first two are the default direction.
_CORPORA: dict[str, ModuleType] = {"multi30k": multi30k, "phrasebook": phrasebook, "tatoeba": tatoeba}


def describe_corpus(name: str) -> str:
    return _CORPORA[name].ABOUT


def read_named(name: str, split: str, languages: Languages, data_dir: str) -> Pairs:
    return _CORPORA[name].read_split(split, *languages, data_dir)


def languages_of(name: str, given: Languages) -> Languages:
    """`given`, with the corpus's default for a side that is empty."""
    if name not in _CORPORA:
        raise UserError(f"--corpus={name} must be one of {', '.join(_CORPORA)}", "give other text as --train")
    languages = _CORPORA[name].LANGUAGES
    source = given[0] or _partner(given[1], languages)
    target = given[1] or _partner(source, languages)
    if len(wanted := {*language_list(source), *language_list(target)}) < 2 or not wanted <= set(languages):
        raise UserError(f"{name} has {', '.join(languages)}", "give two of those as --source_lang and --target_lang")
    return source, target


def _partner(language: str, languages: Sequence[str]) -> str:
    return "en" if language not in ("", "en") else next(code for code in languages if code != language)
