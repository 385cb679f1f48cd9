"""From the data options to a corpus."""

import dataclasses
from pathlib import Path
from types import ModuleType

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus import multi30k, phrasebook, tatoeba
from nmt_tf.corpus.lines import read_aligned
from nmt_tf.corpus.pairs import Corpus, Pairs, hold_out
from nmt_tf.corpus.tsv import read_tsv
from nmt_tf.errors import UserError

# Each has ABOUT, LANGUAGES, whose first two are the default direction, and read_split().
_NAMED_CORPORA: dict[str, ModuleType] = {"multi30k": multi30k, "phrasebook": phrasebook, "tatoeba": tatoeba}


def describe_corpus(name: str) -> str:
    return _NAMED_CORPORA[name].ABOUT


def with_languages(config: DataConfig) -> DataConfig:
    """Check the languages of a named corpus, and fill in those not given."""
    if not config.corpus:
        return config
    if config.corpus not in _NAMED_CORPORA:
        raise UserError(f"--corpus={config.corpus} must be one of {', '.join(_NAMED_CORPORA)}")
    languages = _NAMED_CORPORA[config.corpus].LANGUAGES
    source = config.source_lang or next(code for code in languages if code != config.target_lang)
    target = config.target_lang or next(code for code in languages if code != source)
    if source == target or not {source, target} <= set(languages):
        raise UserError(f"--source_lang and --target_lang must be two of {', '.join(languages)} for {config.corpus}")
    return dataclasses.replace(config, source_lang=source, target_lang=target)


def load_corpus(config: DataConfig) -> Corpus:
    config = with_languages(config)
    train, valid, test = (read_split(config, split) for split in ("train", "valid", "test"))
    assert train is not None  # DataConfig demands training data
    complete = Pairs.of(pair for pair in train if all(pair))
    incomplete = len(train) - len(complete)
    if valid is None:
        complete, valid = hold_out(complete)
    return Corpus(complete, valid, test, incomplete)


def read_split(config: DataConfig, split: str) -> Pairs | None:
    both, source, target = config.files(split)
    if both:
        pairs = read_tsv(Path(both), config)
    elif source:
        pairs = Pairs(*read_aligned(Path(source), Path(target)))
    elif config.corpus:
        pairs = _NAMED_CORPORA[config.corpus].read_split(split, config.source_lang, config.target_lang, config.data_dir)
    else:
        return None
    pairs = Pairs.of(filter(any, ((source.strip(), target.strip()) for source, target in pairs)))
    if not any(map(all, pairs)):
        where = both or (f"{source} and {target}" if source else config.corpus)
        raise UserError(f"{where}: empty, with no line that has text on both sides; give sentence pairs")
    return pairs
