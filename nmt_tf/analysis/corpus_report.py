"""Auditing a corpus without training on it."""

import dataclasses
import itertools
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from nmt_tf.analysis.report import Report
from nmt_tf.config.data import SPLITS, DataConfig, from_data_dir
from nmt_tf.config.outputs import PreparationOptions
from nmt_tf.config.tasks import LANGUAGE_MODELLING
from nmt_tf.corpus import checksums
from nmt_tf.corpus.audit import Audit, CorpusView, PairAudit
from nmt_tf.corpus.loading import load_corpus, with_languages
from nmt_tf.corpus.prepared import Corpus
from nmt_tf.corpus.report import report
from nmt_tf.errors import UserError, writing_to
from nmt_tf.files import atomic, new_folder, user_path
from nmt_tf.formats import format_of, write_pairs
from nmt_tf.formats.documents import is_document
from nmt_tf.formats.entries import Languages, TextPairs
from nmt_tf.formats.kinds import foreign_kind
from nmt_tf.formats.lines import corpus_lines
from nmt_tf.text.policy import SLOTS, STRIP_SPANS

_log = logging.getLogger(__name__)
_LOOKED_AT = 1000  # lines


@dataclasses.dataclass(frozen=True, eq=False)
class _Sets(Mapping[str, list[tuple[str, str]]]):
    """A set is read when it is asked for, as the training set may not fit in memory."""

    corpus: Corpus

    def __getitem__(self, split: str) -> list[tuple[str, str]]:
        if split not in SPLITS:
            raise KeyError(split)
        return list(getattr(self.corpus, split) or ())

    def __iter__(self) -> Iterator[str]:
        return iter(SPLITS)

    def __len__(self) -> int:
        return len(SPLITS)


def audit_corpus(given: Mapping[str, Any]) -> Report:
    options, values = PreparationOptions.pick(given), from_data_dir(given)
    if values.get("prepared"):
        raise UserError("--prepared is for train", "give the text as --train")
    is_monolingual = given.get("monolingual", _looks_monolingual(values))
    if is_monolingual and "monolingual" not in given:
        _log.info("The lines have no TAB, so they are taken for text without translations.")
    config = with_languages(DataConfig.pick(_as_one_side(values) if is_monolingual else values))
    folder = new_folder(options.output_dir, "--output_dir") if options.output_dir else None
    policy = STRIP_SPANS if is_monolingual or config.text_policy == STRIP_SPANS.name else SLOTS
    view, kind = policy.corpus_view._replace(drop_codes=None), Audit if is_monolingual else PairAudit
    if folder:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with writing_to(folder), atomic(folder) as scratch:
            scratch.mkdir()
            _write(config, view, kind, scratch, "txt" if is_monolingual else options.output_format)
        _log.info("Wrote %s.", options.output_dir)
    corpus = Corpus.load(folder) if folder else load_corpus(config, view, kind)
    counts = f"{corpus.size:,} to train, {len(corpus.valid):,} to validate, {len(corpus.test or ()):,} to test"
    text = f"{report(corpus.findings, config.is_multilingual)}\n{kind.UNIT.capitalize()}: {counts}."
    return Report(text, data=_Sets(corpus))


def _looks_monolingual(values: Mapping[str, Any]) -> bool:
    """A file that gives --source_lang and --target_lang a use is meant as pairs, and is refused if it has none."""

    def is_plain(path: Path) -> bool:
        if format_of(path.name) or foreign_kind(path.name) or is_document(path.name) or not path.is_file():
            return False
        lines = [line.strip() for line in itertools.islice(corpus_lines(path), _LOOKED_AT)]
        return any(lines) and not any("\t" in line for line in lines)

    files = list(map(user_path, values.get("train", ())))
    is_paired = values.get("train_source") or values.get("corpus") or values.get("columns")
    has_both = values.get("source_lang") and values.get("target_lang")
    return bool(files) and not (is_paired or has_both) and all(map(is_plain, files))


def _as_one_side(values: Mapping[str, Any]) -> dict[str, Any]:
    if "output_format" in values:
        raise UserError("text without translations is written as plain lines", "remove --output_format")
    own = LANGUAGE_MODELLING.with_usual_names(values)
    if own.get("corpus") or own.get("target_lang"):
        return own
    return own | {"source_lang": (), "target_lang": own.get("source_lang", ())}


def _write(config: DataConfig, view: CorpusView, kind: type[Audit], folder: Path, ending: str) -> None:
    from nmt_tf.corpus.preparing import prepare_corpus

    written = []

    def write(split: str, direction: Languages, pairs: TextPairs) -> None:
        stem = f"{split}.{'-'.join(direction)}" if config.is_multilingual else split
        written.append(path := folder / f"{stem}.{ending}")
        if kind is PairAudit:
            write_pairs(path, pairs, direction)
        else:
            with path.open("w", encoding="utf-8") as stream:
                stream.writelines(f"{text}\n" for _, text in pairs)

    corpus = prepare_corpus(config, view, kind, folder, on_pairs=lambda *given: write("train", *given))
    for split, sets in (("valid", corpus.valid_sets), ("test", corpus.test_sets)):
        for direction, pairs in sets.items():
            write(split, direction, pairs)
    checksums.record_sizes(folder, written)
