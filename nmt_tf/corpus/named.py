"""The corpora that --corpus names."""

from collections.abc import Sequence
from types import ModuleType

from nmt_tf.config.data import Codes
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


def languages_of(name: str, sources: Codes, targets: Codes) -> tuple[Codes, Codes]:
    """`sources` and `targets`, with the corpus's default for a side that is empty."""
    if name not in _CORPORA:
        raise UserError(f"--corpus={name} must be one of {', '.join(_CORPORA)}", "give other text as --train")
    languages = _CORPORA[name].LANGUAGES
    sources = sources or _partner(targets, languages)
    targets = targets or _partner(sources, languages)
    if len(wanted := {*sources, *targets}) < 2 or not wanted <= set(languages):
        raise UserError(f"{name} has {', '.join(languages)}", "give two of those as --source_lang and --target_lang")
    return sources, targets


def _partner(other_side: Codes, languages: Sequence[str]) -> Codes:
    if other_side not in ((), ("en",)):
        return ("en",)
    return (next(code for code in languages if code not in other_side),)
