"""Auditing a corpus without training on it."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nmt_tf.analysis.report import Report
from nmt_tf.config.data import DataConfig, from_data_dir
from nmt_tf.config.outputs import PreparationOptions
from nmt_tf.corpus.loading import Corpus, audit_training_text, corpus_from, with_languages
from nmt_tf.corpus.report import report, write_report
from nmt_tf.errors import UserError
from nmt_tf.files import atomic, new_folder
from nmt_tf.formats import write_pairs
from nmt_tf.text.policy import StripSpans
from nmt_tf.text.slot_policy import SlotPolicy

_log = logging.getLogger(__name__)


class RefusedCorpus(UserError):
    """Training would refuse the corpus. Such a corpus needs its `report` most."""

    report: str


def audit_corpus(given: Mapping[str, Any]) -> Report:
    options, config = PreparationOptions.pick(given), with_languages(DataConfig.pick(from_data_dir(given)))
    folder = new_folder(options.output_dir, "--output_dir") if options.output_dir else None
    policy = StripSpans if config.text_policy == StripSpans.NAME else SlotPolicy
    audits = audit_training_text(config, policy.CORPUS_VIEW._replace(drop_codes=None))
    try:
        corpus = corpus_from(audits, config)
    except UserError as error:
        refusal = RefusedCorpus(error.cause, error.remedy)
        refusal.report = report(audits)
        raise refusal from None
    sets = {"train": list(corpus.train), "valid": list(corpus.valid), "test": list(corpus.test or ())}
    if folder:
        _write(corpus, sets, folder, options.output_format, config)
        _log.info("Wrote %s.", options.output_dir)
    counts = "Pairs: {:,} to train, {:,} to validate, {:,} to test.".format(*map(len, sets.values()))
    return Report(f"{report(audits)}\n{counts}", data=sets)


def _write(
    corpus: Corpus, sets: Mapping[str, list[tuple[str, str]]], folder: Path, ending: str, config: DataConfig
) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with atomic(folder) as scratch:
        scratch.mkdir()
        write_report(corpus.audits, scratch)
        for split, pairs in sets.items():
            if pairs:
                write_pairs(scratch / f"{split}.{ending}", pairs, (config.source_lang, config.target_lang))
