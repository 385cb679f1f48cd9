"""Audit parallel text as nmt_tf.train does, without training: what would be dropped, and where files slip."""

import dataclasses
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt_tf.cli.command import Command
from nmt_tf.config.data import DataConfig
from nmt_tf.config.options import Options, option
from nmt_tf.files import atomic, new_folder

if TYPE_CHECKING:
    from nmt_tf.corpus.loading import Corpus


@dataclasses.dataclass(frozen=True)
class _Options(Options):
    """Output"""

    output_dir: str = option("", "A new folder for the report, the dropped pairs, and each set as JSON lines.")


def _prepare(given: dict[str, Any]) -> None:
    from nmt_tf.corpus.loading import audit_training_text, corpus_from, with_languages
    from nmt_tf.corpus.report import report

    name, config = _Options.pick(given).output_dir, with_languages(DataConfig.pick(given))
    folder = new_folder(name, "--output_dir") if name else None
    audits = audit_training_text(config)
    try:
        corpus = corpus_from(audits, config)
    finally:  # a corpus that training would refuse needs its report most
        print(report(audits))
    print(
        f"Pairs: {len(corpus.train):,} to train, {len(corpus.valid):,} to validate, {len(corpus.test or ()):,} to test."
    )
    if folder:
        _write(corpus, folder)
    print(
        f"Wrote {name}." if name else "Give --output_dir to have the sets and the dropped pairs written.",
        file=sys.stderr,
    )


def _write(corpus: "Corpus", folder: Path) -> None:
    from nmt_tf.corpus.report import write_json_lines, write_report

    folder.parent.mkdir(parents=True, exist_ok=True)
    with atomic(folder) as scratch:
        scratch.mkdir()
        write_report(corpus.audits, scratch)
        for split, pairs in (("train", corpus.train), ("valid", corpus.valid), ("test", corpus.test)):
            if pairs:
                records = ({"source": source, "target": target} for source, target in pairs)
                write_json_lines(scratch / f"{split}.jsonl", records)


_COMMAND = Command("nmt_tf.prepare", __doc__, (_Options, DataConfig), _prepare)

if __name__ == "__main__":
    sys.exit(_COMMAND.run(sys.argv[1:]))
