"""From the data options to a corpus on disk, which is prepared only if no earlier one fits."""

import dataclasses
import logging
from pathlib import Path

from nmt_tf.config.data import DataConfig, file_list, has_several
from nmt_tf.corpus import checksums
from nmt_tf.corpus.audit import AS_WRITTEN, Audit, CorpusView, PairAudit
from nmt_tf.corpus.named import languages_of
from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.prepared import Corpus, as_one_set
from nmt_tf.corpus.scored_sets import read_sets
from nmt_tf.corpus.store import Store
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats import completed_languages
from nmt_tf.formats.entries import Reason
from nmt_tf.formats.folders import files_in, names_several

_log = logging.getLogger(__name__)


def with_languages(config: DataConfig) -> DataConfig:
    """Fill in the languages that are not given, from the training files, the named corpus or the prepared one."""
    given = config.source_lang, config.target_lang
    if config.prepared:
        own = Corpus.load(user_path(config.prepared)).languages
        for flag, wanted, stated in zip(("source_lang", "target_lang"), given, own, strict=True):
            if wanted and (stated or has_several(wanted)) and wanted != stated:
                raise UserError(f"--{flag}={wanted} contradicts --prepared, which has {stated or 'none'}", "drop it")
        given = given[0] or own[0], given[1] or own[1]
    elif config.corpus:
        given = languages_of(config.corpus, given)
    elif config.is_multilingual and not all(given):
        raise UserError("a run with several languages must be told all of them", "give --source_lang and --target_lang")
    else:
        for name in file_list(config.train):
            for path in () if all(given) else files_in(name, given) if names_several(name) else [user_path(name)]:
                given = completed_languages(path, given)
    return dataclasses.replace(config, source_lang=given[0], target_lang=given[1])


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
    return as_one_set(sets, (config.source_lang, config.target_lang)) or None
