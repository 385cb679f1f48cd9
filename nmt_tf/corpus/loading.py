"""From the data options to a corpus."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType

import numpy as np

from nmt_tf.config.data import DataConfig, file_list
from nmt_tf.corpus import checksums, multi30k, phrasebook, tatoeba
from nmt_tf.corpus.aligned import read_aligned
from nmt_tf.corpus.audit import AS_WRITTEN, Audit, CorpusView, PairAudit
from nmt_tf.corpus.pairs import Pairs, choose_held_out, joined
from nmt_tf.corpus.reading import Reading, list_dropped
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats import completed_languages
from nmt_tf.formats.catalogues import is_catalogue, joined_by_key
from nmt_tf.formats.entries import Entry, ReadOptions, Reason
from nmt_tf.formats.folders import files_in, names_several

# Each module has ABOUT, read_split() and LANGUAGES, whose first two are the default direction.
_NAMED_CORPORA: dict[str, ModuleType] = {"multi30k": multi30k, "phrasebook": phrasebook, "tatoeba": tatoeba}


@dataclasses.dataclass(frozen=True)
class Corpus:
    audits: list[Audit]  # one for each training corpus
    valid: Pairs
    test: Pairs | None
    fingerprint: str  # a checksum of what a resumed run depends on: the training files as read, and the validation set
    files_checksum: str  # of their bytes, which stays the same when a release corrects how they are read

    @property
    def has_held_out(self) -> bool:
        """Whether the validation set was taken out of the training files."""
        return any(Reason.HELD_OUT in audit.reasons for audit in self.audits)

    @property
    def train(self) -> Pairs:
        return joined(audit.kept() for audit in self.audits)


def describe_corpus(name: str) -> str:
    return _NAMED_CORPORA[name].ABOUT


def with_languages(config: DataConfig) -> DataConfig:
    """Fill in the languages that are not given, from the training files or the named corpus."""
    if not config.corpus:
        given = config.source_lang, config.target_lang
        for name in file_list(config.train):
            for path in () if all(given) else files_in(name, given) if names_several(name) else [user_path(name)]:
                given = completed_languages(path, given)
        return dataclasses.replace(config, source_lang=given[0], target_lang=given[1])
    if config.corpus not in _NAMED_CORPORA:
        raise UserError(
            f"--corpus={config.corpus} must be one of {', '.join(_NAMED_CORPORA)}", "give other text as --train"
        )
    languages = _NAMED_CORPORA[config.corpus].LANGUAGES
    source = config.source_lang or _partner(config.target_lang, languages)
    target = config.target_lang or _partner(source, languages)
    if source == target or not {source, target} <= set(languages):
        raise UserError(
            f"{config.corpus} has {', '.join(languages)}", "give two of those as --source_lang and --target_lang"
        )
    return dataclasses.replace(config, source_lang=source, target_lang=target)


def _partner(language: str, languages: Sequence[str]) -> str:
    return "en" if language not in ("", "en") else next(code for code in languages if code != language)


def load_corpus(config: DataConfig, view: CorpusView = AS_WRITTEN, kind: type[Audit] = PairAudit) -> Corpus:
    """`kind` says whether the text is parallel, and so how it is read and audited."""
    config = with_languages(config)
    return corpus_from(audit_training_text(config, view, kind), config)


def audit_training_text(config: DataConfig, view: CorpusView, kind: type[Audit] = PairAudit) -> list[Audit]:
    if not config.has_training_text:
        raise UserError("no training data", f"give {kind.FLAGS}")
    count = bool(config.corpus) + len(file_list(config.train)) + len(file_list(config.train_source))
    if len(config.weights()) not in (0, count):
        raise UserError(
            f"--corpus_weights={config.corpus_weights} has {len(config.weights())} number(s)",
            f"give one for each of the {count} corpora",
        )
    return [kind(reading, config.clean, view) for reading in _readings(config, "train", view, kind)]


def corpus_from(audits: list[Audit], config: DataConfig) -> Corpus:
    """Finish the audits: drop duplicates across files, choose the validation set, and drop overlap with it and the test
    set.
    """
    _refuse_slips(audits)
    valid, test = (_checked_split(config, split, audits[0].view, type(audits[0])) for split in ("valid", "test"))
    for group in [[audit] for audit in audits] if config.corpus_weights else [audits]:
        is_first = joined(audit.kept_words() for audit in group).is_first()
        ends = np.cumsum([audit.is_kept.sum() for audit in group])
        for audit, flags in zip(group, np.split(is_first, ends), strict=False):
            audit.flag(Reason.DUPLICATE, audit.among_kept(~flags))
    flag_overlap(audits, valid, test)
    require_pairs(audits, config)
    valid = valid or _hold_out(audits, audits[:1] if config.corpus_weights else audits)
    require_pairs(audits, config)
    fingerprint = checksums.of_pairs([*(audit.reading.having(Reason.NONE) for audit in audits), valid])
    named = [audits[0].reading.pairs] if config.corpus else []
    return Corpus(audits, valid, test, fingerprint, checksums.of_files(config, named))


def _refuse_slips(audits: Iterable[Audit]) -> None:
    for audit in audits:
        if audit.is_too_misaligned:
            slips = "; ".join(audit.describe_slips()[:4])
            raise UserError(
                f"{audit.reading.name}: out of alignment: {slips}", "mend it, or give --noclean if it is not"
            )


def _checked_split(config: DataConfig, split: str, view: CorpusView, kind: type[Audit]) -> Pairs | None:
    readings = list(_readings(config, split, view, kind))
    _refuse_slips(kind(reading, config.clean, view) for reading in readings)
    return _usable(readings)


def flag_overlap(audits: Sequence[Audit], valid: Pairs | None, test: Pairs | None) -> None:
    for reason, pairs in ((Reason.IN_THE_VALIDATION_SET, valid), (Reason.IN_THE_TEST_SET, test)):
        if pairs:
            words = pairs.map(audits[0].view.words_of)
            for audit in audits:
                audit.flag(reason, audit.words.shares_a_side_with(words))


def require_pairs(audits: Sequence[Audit], config: DataConfig) -> None:
    """Refuse a corpus with nothing to train on. With weights, every file must have a pair."""
    empty = [audit for audit in audits if not audit.is_kept.any()]
    if empty and (config.corpus_weights or len(empty) == len(audits)):
        reasons, remedy = empty[0].reasons, "give other data, or --noclean to keep more"
        if Reason.OVER_MAX_LENGTH in reasons:
            remedy = f"raise --max_length={config.max_length}, or split the text"
        raise UserError(f"{empty[0].reading.name}: no pair is left to train on ({list_dropped(reasons)})", remedy)


def _hold_out(audits: Sequence[Audit], donors: Sequence[Audit]) -> Pairs:
    """Take a validation set out of the pairs of `donors`, and drop the pairs that share a side with it."""
    chosen = choose_held_out(joined(audit.kept_words() for audit in donors))
    wanted, as_written = set(chosen), {}
    for audit in audits:
        overlaps, pairs = audit.words.shares_a_side_with(chosen), audit.reading.pairs
        for index in np.flatnonzero(overlaps & audit.is_kept):
            words = audit.words.sources[index], audit.words.targets[index]
            if words in wanted and words not in as_written:
                as_written[words] = pairs.sources[index], pairs.targets[index]
                audit.reasons[index] = Reason.HELD_OUT
        audit.drop(Reason.IN_THE_VALIDATION_SET, overlaps)
    return chosen if audits[0].view.drop_codes else Pairs.of(as_written[words] for words in chosen)


def read_split(
    config: DataConfig, split: str, view: CorpusView = AS_WRITTEN, kind: type[Audit] = PairAudit
) -> Pairs | None:
    """A validation or test set. It is not cleaned, and keeps its protected spans."""
    return _usable(_readings(config, split, view, kind))


def _usable(readings: Iterable[Reading]) -> Pairs | None:
    return joined(reading.having(Reason.NONE) for reading in readings) or None


def _readings(config: DataConfig, split: str, view: CorpusView, kind: type[Audit]) -> Iterator[Reading]:
    for reading in _all_readings(config, split, view, kind):
        if Reason.NONE not in reading.reasons:
            counts = f" ({dropped})" if (dropped := list_dropped(reading.reasons)) else ""
            raise UserError(f"{reading.name}: empty, with no usable text{counts}", f"give {kind.WANTED}")
        yield reading


def read_options(config: DataConfig, view: CorpusView = AS_WRITTEN) -> ReadOptions:
    return ReadOptions(config.source_lang, config.target_lang, config.columns, config.sheet, drop_codes=view.drop_codes)


def _all_readings(config: DataConfig, split: str, view: CorpusView, kind: type[Audit]) -> Iterator[Reading]:
    options = read_options(config, view)
    both, sources, targets = ([*map(user_path, file_list(names))] for names in config.files(split))
    if len(sources) != len(targets):
        raise UserError(
            f"--{split}_source names {len(sources)} file(s) and --{split}_target {len(targets)}", "pair them"
        )
    if config.corpus and (split == "train" or not (both or sources)):
        pairs = _NAMED_CORPORA[config.corpus].read_split(split, config.source_lang, config.target_lang, config.data_dir)
        yield Reading.of(config.corpus, kind.used(_numbered(pairs)))
    for path in both:
        is_several = names_several(str(path))
        files = files_in(str(path), options.languages) if is_several else [path]
        readings = [Reading.of_file(file, lambda *given: kind.used(kind.read(*given)), options) for file in files]
        yield Reading.of_files(str(path), readings) if is_several else readings[0]
    for source, target in zip(sources, targets, strict=True):
        if is_catalogue(source) and is_catalogue(target):
            entries = joined_by_key(source, target, options.languages)
        else:
            entries = _numbered(Pairs(*read_aligned(source, target)))
        yield Reading.of(f"{source} and {target}", entries, (str(source), str(target)))


def _numbered(pairs: Pairs) -> Iterator[Entry]:
    return (Entry(line, *pair) for line, pair in enumerate(pairs, 1))
