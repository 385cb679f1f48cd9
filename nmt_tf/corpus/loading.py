"""From the data options to a corpus on disk, which is prepared only if no earlier one fits."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from nmt_tf.config.data import Codes, DataConfig
from nmt_tf.config.lists import as_flag
from nmt_tf.corpus import checksums
from nmt_tf.corpus.audit import AS_WRITTEN, Audit, CorpusView, PairAudit
from nmt_tf.corpus.documents import paired_names
from nmt_tf.corpus.named import languages_of
from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.prepared import Corpus, as_one_set
from nmt_tf.corpus.scored_sets import read_sets
from nmt_tf.corpus.store import Store
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats import completed_languages
from nmt_tf.formats.entries import Languages, Reason
from nmt_tf.formats.folders import files_in, names_several

_log = logging.getLogger(__name__)


def with_languages(config: DataConfig) -> DataConfig:
    """Fill in the languages that are not given, from the training files, the named corpus or the prepared one."""
    sources, targets = config.source_lang, config.target_lang
    if config.prepared:
        corpus = Corpus.load(user_path(config.prepared))
        sources = _agreed("source_lang", sources, corpus.source_lang)
        targets = _agreed("target_lang", targets, corpus.target_lang)
    elif config.corpus:
        sources, targets = languages_of(config.corpus, sources, targets)
    elif not config.is_multilingual:
        source, target = _stated_in(config.train, config.direction)
        sources, targets = (source,) if source else (), (target,) if target else ()
    elif not (sources and targets):
        raise UserError("a run with several languages must be told all of them", "give --source_lang and --target_lang")
    return dataclasses.replace(config, source_lang=sources, target_lang=targets)


def _agreed(flag: str, wanted: Codes, prepared: Codes) -> Codes:
    """A flag may name the one language of a side that the prepared corpus left unnamed."""
    if wanted and (prepared or len(wanted) > 1) and wanted != prepared:
        raise UserError(
            f"--{flag}={as_flag(wanted)} contradicts --prepared, which has {as_flag(prepared) or 'none'}", "drop it"
        )
    return wanted or prepared


def _stated_in(names: Sequence[str], languages: Languages) -> Languages:
    """`languages`, with an empty side filled in from the files that `names` gives."""
    for name in paired_names(names, [languages]):
        if all(languages) or isinstance(name, tuple):
            continue
        for path in files_in(str(name), languages) if names_several(str(name)) else [name]:
            languages = completed_languages(path, languages)
    return languages


def load_corpus(
    config: DataConfig,
    view: CorpusView = AS_WRITTEN,
    kind: type[Audit] = PairAudit,
    store: Store | None = None,
    avoided: "list[tuple[Reason, Pairs]] | None" = None,
) -> Corpus:
    """`kind` says whether the text is parallel. No training pair will share a side with a set of `avoided`."""
    config = with_languages(config)
    if config.prepared:
        return _prepared(config, view, kind)

    def prepare(folder: Path) -> None:
        from nmt_tf.corpus.preparing import prepare_corpus  # DuckDB would slow every command's start

        prepare_corpus(config, view, kind, folder, avoided or ())

    key = checksums.of_inputs(config, view, kind, avoided)
    corpus, owner = (store or Store()).fetch("pairs", key, Corpus.load, prepare)
    return dataclasses.replace(corpus, owner=owner)


def _prepared(config: DataConfig, view: CorpusView, kind: type[Audit]) -> Corpus:
    corpus = Corpus.load(user_path(config.prepared))
    if corpus.unit != kind.UNIT:
        held = "parallel text" if corpus.unit == PairAudit.UNIT else "text without translations"
        raise UserError(f"{config.prepared} holds {held}", f"for this model, prepare {kind.WANTED}")
    checksums.require_unedited(corpus.folder)
    config.require_weights(1 + corpus.parts[-1].corpus)
    valid, test = (read_sets(config, split, view, kind, checks_slips=config.clean) for split in ("valid", "test"))
    for split, given, own in (("valid", valid, corpus.valid_sets), ("test", test, corpus.test_sets)):
        if given and list(given.values()) != list(own.values()):
            _log.warning(f"The training pairs may overlap this {split} set, as prepare was not given it.")
    if valid and list(valid.values()) != list(corpus.valid_sets.values()):
        fingerprint = checksums.of_pairs([Pairs([corpus.fingerprint], [""]), joined(valid.values())])
        corpus = dataclasses.replace(corpus, valid_sets=valid, fingerprint=fingerprint, files_checksum="")
    weights = config.corpus_weights or corpus.weights
    return dataclasses.replace(corpus, test_sets=test or corpus.test_sets, weights=weights)


def read_split(
    config: DataConfig, split: str, view: CorpusView = AS_WRITTEN, kind: type[Audit] = PairAudit
) -> Pairs | None:
    """A validation or test set."""
    sets = read_sets(config, split, view, kind)
    if config.prepared and not sets:
        sets = getattr(Corpus.load(user_path(config.prepared)), f"{split}_sets")
    return as_one_set(sets, config.source_lang, config.target_lang) or None
