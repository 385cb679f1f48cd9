"""From the data options to a corpus."""

import dataclasses
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType

import numpy as np

from nmt_tf.config.data import DataConfig, file_list
from nmt_tf.corpus import multi30k, phrasebook, tatoeba
from nmt_tf.corpus.audit import Audit
from nmt_tf.corpus.formats import completed_languages, read_entries, read_text_entries
from nmt_tf.corpus.lines import read_aligned
from nmt_tf.corpus.pairs import Pairs, choose_held_out, joined
from nmt_tf.corpus.reading import Entry, Reading, Reason, list_dropped
from nmt_tf.errors import UserError
from nmt_tf.files import user_path

# Each has ABOUT, LANGUAGES, whose first two are the default direction, and read_split().
_NAMED_CORPORA: dict[str, ModuleType] = {"multi30k": multi30k, "phrasebook": phrasebook, "tatoeba": tatoeba}


@dataclasses.dataclass(frozen=True)
class Corpus:
    audits: list[Audit]  # one for each training corpus
    valid: Pairs
    test: Pairs | None
    fingerprint: str  # of what a resumed run depends on: the training files as read, and the validation set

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
            given = completed_languages(user_path(name), given)
        return dataclasses.replace(config, source_lang=given[0], target_lang=given[1])
    if config.corpus not in _NAMED_CORPORA:
        raise UserError(f"--corpus={config.corpus} must be one of {', '.join(_NAMED_CORPORA)}")
    languages = _NAMED_CORPORA[config.corpus].LANGUAGES
    source = config.source_lang or _partner(config.target_lang, languages)
    target = config.target_lang or _partner(source, languages)
    if source == target or not {source, target} <= set(languages):
        raise UserError(f"--source_lang and --target_lang must be two of {', '.join(languages)} for {config.corpus}")
    return dataclasses.replace(config, source_lang=source, target_lang=target)


def _partner(language: str, languages: Sequence[str]) -> str:
    return "en" if language not in ("", "en") else next(code for code in languages if code != language)


def load_corpus(config: DataConfig, parallel: bool = True) -> Corpus:
    """Unless `parallel`, only the targets are read, and each stands on both sides of its pair."""
    config = with_languages(config)
    return corpus_from(audit_training_text(config, parallel), config)


def audit_training_text(config: DataConfig, parallel: bool = True) -> list[Audit]:
    if not config.has_training_text:
        raise UserError(
            f"no training data: give {'--train_source and --train_target, or ' * parallel}--train, or --corpus"
        )
    count = bool(config.corpus) + len(file_list(config.train)) + len(file_list(config.train_source))
    if len(config.weights()) not in (0, count):
        raise UserError(f"--corpus_weights={config.corpus_weights} must have a number for each of the {count} corpora")
    return [Audit(reading, config.clean) for reading in _readings(config, "train", parallel)]


def corpus_from(audits: list[Audit], config: DataConfig) -> Corpus:
    """Goes on with the audits: duplicates across them, the validation set, and overlap with it and the test set."""
    _refuse_slips(audits)
    valid, test = (_checked_split(config, split, audits[0].reading.is_parallel) for split in ("valid", "test"))
    for group in [[audit] for audit in audits] if config.corpus_weights else [audits]:
        is_first = joined(audit.kept() for audit in group).is_first()
        ends = np.cumsum([audit.is_kept.sum() for audit in group])
        for audit, flags in zip(group, np.split(is_first, ends), strict=False):
            audit.flag(Reason.DUPLICATE, audit.among_kept(~flags))
    for audit in audits:
        flag_overlap(audit, valid, test)
    require_pairs(audits, config)
    valid = valid or _hold_out(audits, audits[:1] if config.corpus_weights else audits)
    require_pairs(audits, config)
    return Corpus(audits, valid, test, _fingerprint([*(audit.reading.having(Reason.NONE) for audit in audits), valid]))


def _refuse_slips(audits: Iterable[Audit]) -> None:
    for audit in audits:
        if audit.is_too_misaligned:
            slips = "; ".join(audit.describe_slips()[:4])
            raise UserError(f"{audit.reading.name}: out of alignment: {slips}; mend it, or give --noclean if it is not")


def _checked_split(config: DataConfig, split: str, parallel: bool) -> Pairs | None:
    readings = list(_readings(config, split, parallel))
    _refuse_slips(Audit(reading, config.clean) for reading in readings)
    return _usable(readings)


def flag_overlap(audit: Audit, valid: Pairs | None, test: Pairs | None) -> None:
    for reason, pairs in ((Reason.IN_THE_VALIDATION_SET, valid), (Reason.IN_THE_TEST_SET, test)):
        if pairs:
            audit.flag(reason, audit.plain.shares_a_side_with(pairs.without_spans()))


def require_pairs(audits: Sequence[Audit], config: DataConfig) -> None:
    """Among them all; or in each, where each has a weight."""
    empty = [audit for audit in audits if not audit.is_kept.any()]
    if empty and (config.corpus_weights or len(empty) == len(audits)):
        reasons, remedy = empty[0].reasons, "give other data, or --noclean to keep more"
        if Reason.OVER_MAX_LENGTH in reasons:
            remedy = f"raise --max_length={config.max_length}, or split the text"
        raise UserError(f"{empty[0].reading.name}: no pair is left to train on ({list_dropped(reasons)}); {remedy}")


def _hold_out(audits: Sequence[Audit], donors: Sequence[Audit]) -> Pairs:
    valid = choose_held_out(joined(audit.kept() for audit in donors))
    unseen = set(valid)
    for audit in audits:
        overlaps = audit.plain.shares_a_side_with(valid)
        for index in np.flatnonzero(overlaps & audit.is_kept):
            if (pair := (audit.plain.sources[index], audit.plain.targets[index])) in unseen:
                unseen.remove(pair)
                audit.reasons[index] = Reason.HELD_OUT
        audit.drop(Reason.IN_THE_VALIDATION_SET, overlaps)
    return valid


def _fingerprint(parts: Sequence[Pairs]) -> str:
    digest = hashlib.sha256()
    for pairs in parts:
        for source, target in pairs:
            digest.update(f"{source}\n{target}\n".encode())
        digest.update(b"\n")
    return digest.hexdigest()


def read_split(config: DataConfig, split: str, parallel: bool = True) -> Pairs | None:
    """A validation or test set. It is not cleaned, and keeps its protected spans."""
    return _usable(_readings(config, split, parallel))


def _usable(readings: Iterable[Reading]) -> Pairs | None:
    return joined(reading.having(Reason.NONE) for reading in readings) or None


def _readings(config: DataConfig, split: str, parallel: bool) -> Iterator[Reading]:
    for reading in _all_readings(config, split, parallel):
        if Reason.NONE not in reading.reasons:
            counts = f" ({dropped})" if (dropped := list_dropped(reading.reasons)) else ""
            sides, wanted = (" on both sides", "sentence pairs") if parallel else ("", "one sentence on each line")
            raise UserError(f"{reading.name}: empty, with no usable text{sides}{counts}; give {wanted}")
        yield reading


def _all_readings(config: DataConfig, split: str, parallel: bool) -> Iterator[Reading]:
    reading_of, entries_of = (Reading.of, read_entries) if parallel else (Reading.of_targets, read_text_entries)
    both, sources, targets = ([*map(user_path, file_list(names))] for names in config.files(split))
    if len(sources) != len(targets):
        raise UserError(f"--{split}_source names {len(sources)} file(s) and --{split}_target {len(targets)}; pair them")
    if config.corpus and (split == "train" or not (both or sources)):
        pairs = _NAMED_CORPORA[config.corpus].read_split(split, config.source_lang, config.target_lang, config.data_dir)
        yield reading_of(config.corpus, _numbered(pairs))
    for path in both:
        yield reading_of(str(path), entries_of(path, config))
    for source, target in zip(sources, targets, strict=True):
        pairs = Pairs(*read_aligned(source, target))
        yield Reading.of(f"{source} and {target}", _numbered(pairs), (str(source), str(target)))


def _numbered(pairs: Pairs) -> Iterator[Entry]:
    return (Entry(line, *pair) for line, pair in enumerate(pairs, 1))
