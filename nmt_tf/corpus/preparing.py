"""Auditing a corpus, and writing it as shards. Only a few blocks of it are in memory at any time."""

import collections
import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from nmt_tf.config.data import DataConfig
from nmt_tf.corpus import checksums
from nmt_tf.corpus.audit import Audit, CorpusView
from nmt_tf.corpus.filters import Filters
from nmt_tf.corpus.ledger import Ledger, open_ledger
from nmt_tf.corpus.measuring import measured_blocks
from nmt_tf.corpus.pairs import Pairs, joined
from nmt_tf.corpus.prepared import SHARDS_DIR, Corpus, Part, Sets
from nmt_tf.corpus.report import DROPPED_FILE, REPORT_FILE, Findings, RefusedCorpus, report, require_pairs
from nmt_tf.corpus.rules import Rules
from nmt_tf.corpus.scored_sets import describe_slips, read_sets, refuse_slips
from nmt_tf.corpus.shards import Shards
from nmt_tf.corpus.sources import Source, sources_of
from nmt_tf.errors import UserError
from nmt_tf.formats.entries import Languages, Reason, TextPairs
from nmt_tf.formats.pairs.json_lines import write_records

_log = logging.getLogger(__name__)
_REPORT_EVERY = 30  # seconds
_SEAM = 100  # lines at the start of a block, in which the shift of the block before is found again

Avoided = Sequence[tuple[Reason, Pairs]]  # further sets, with which no training pair may share a side


def prepare_corpus(
    config: DataConfig,
    view: CorpusView,
    kind: type[Audit],
    folder: Path,
    avoided: Avoided = (),
    on_pairs: Callable[[Languages, TextPairs], None] | None = None,
) -> Corpus:
    """Fill `folder`. `on_pairs` is given the training pairs of each direction, in the order of their files."""
    sources = _training_sources(config, view, kind)
    directions = _parts_by_direction(sources, config)
    with open_ledger(folder / "spill") as ledger:
        findings, digest = _enter(ledger, sources, config, view, kind)
        try:
            valid, test = _judge(ledger, sources, findings, config, view, kind, avoided)
        except UserError as error:
            raise RefusedCorpus(error, report(findings, config.is_multilingual)) from None
        write_records(folder / DROPPED_FILE, _dropped(ledger, findings, kind))
        parts = [
            Part(
                source.corpus,
                source.options.languages,
                own,
                Shards.write(folder / SHARDS_DIR, f"pairs-{number}", ledger.shuffled(number)),
            )
            for number, (source, own) in enumerate(zip(sources, findings, strict=True))
        ]
        if on_pairs:
            for direction, numbers in directions.items():
                query = (
                    f"SELECT source, target FROM judged WHERE reason = 0 AND part IN {tuple(numbers)} ORDER BY number"
                )
                on_pairs(direction, ledger.rows(query))
    checked = joined(valid.values())
    if view.hashes_held_out_words and any(Reason.HELD_OUT in own.counts for own in findings):
        checked = checked.map(view.words_of)
    digest.update(checksums.as_bytes(checked) + b"\n")
    files_checksum = checksums.of_files(config, [sources[0].whole().pairs] if config.corpus else [])
    languages = config.source_lang, config.target_lang
    corpus = Corpus(folder, *languages, parts, valid, test, digest.hexdigest(), files_checksum, config.corpus_weights)
    (folder / REPORT_FILE).write_text(report(findings, config.is_multilingual) + "\n", encoding="utf-8")
    corpus.save()
    return corpus


def _training_sources(config: DataConfig, view: CorpusView, kind: type[Audit]) -> list[Source]:
    if not config.has_training_text:
        raise UserError("no training data", f"give {kind.FLAGS}")
    if config.is_multilingual and len(kind.SIDES) < 2:
        raise UserError("text without translations has one language", "give one as --target_lang")
    sources = sources_of(config, "train", view, kind)
    config.require_weights(1 + sources[-1].corpus)
    for source in sources:
        Filters(config.filters, source.options.languages).check(kind.SIDES)
    return sources


def _parts_by_direction(sources: Sequence[Source], config: DataConfig) -> dict[Languages, list[int]]:
    parts = collections.defaultdict(list)
    for number, source in enumerate(sources):
        parts[source.options.languages].append(number)
    for side, flag in enumerate(("source_lang", "target_lang")):
        if missing := set(getattr(config, flag)) - {direction[side] for direction in parts}:
            raise UserError(
                f"--{flag} has {min(missing)!r}, and the training text has only {', '.join(map('-'.join, parts))}",
                "correct that code, or add text in that language",
            )
    return parts


def _enter(
    ledger: Ledger, sources: Sequence[Source], config: DataConfig, view: CorpusView, kind: type[Audit]
) -> tuple[list[Findings], "hashlib._Hash"]:
    """Gives what is known of each source so far, and the digest of their pairs."""
    findings = [
        Findings(source.name, kind.UNIT, [name.encode(errors="replace").decode() for name, _ in source.files])
        for source in sources
    ]
    digest, shifts, last = hashlib.sha256(), dict[int, int | None](), 0
    count, reported = 0, time.monotonic()
    for part, block, measures, slips in measured_blocks(sources, view, kind, config.filters):
        ledger.add(part, block, measures)
        digest.update(b"\n" * (part - last) + checksums.as_bytes(block.having(Reason.NONE)))
        new = [slip for slip in slips or () if slip.start > _SEAM or slip.shift != shifts.get(part, 0)]
        findings[part].slips += describe_slips(new, sources[part], block)
        if slips is None:
            findings[part].unaligned += len(block.pairs)
        shifts[part], last, count = slips[-1].shift if slips else 0, part, count + len(block.pairs)
        if time.monotonic() - reported > _REPORT_EVERY:
            _log.info(f"{count:,} {kind.UNIT} read.")
            reported = time.monotonic()
    digest.update(b"\n")
    for own, source in zip(findings, sources, strict=True):
        own.columns = source.columns
    return findings, digest


def _judge(
    ledger: Ledger,
    sources: Sequence[Source],
    findings: Sequence[Findings],
    config: DataConfig,
    view: CorpusView,
    kind: type[Audit],
    avoided: Avoided,
) -> tuple[Sets, Sets]:
    """Apply the rules, count their reasons in `findings`, and give the validation and test sets."""

    def count() -> None:
        for own, counts in zip(findings, ledger.counts(len(findings)), strict=True):
            own.counts, own.tolerated = counts

    directions = _parts_by_direction(sources, config)
    is_two_way = bool({source for source, _ in directions} & {target for _, target in directions})
    rules = Rules(ledger, view, config.clean, is_two_way and config.is_multilingual)
    rules.check_each_pair(len(sources), len(kind.SIDES) == 2)
    count()
    for own in findings:
        refuse_slips(own.name, own.counts.get(Reason.MISALIGNED, 0) / sum(own.counts.values()), own.slips)
    valid, test = (read_sets(config, split, view, kind, checks_slips=config.clean) for split in ("valid", "test"))
    firsts = [directions[source.options.languages][0] for source in sources]
    rules.drop_duplicates(range(len(sources)) if config.corpus_weights else firsts)
    scored = (Reason.IN_THE_VALIDATION_SET, joined(valid.values())), (Reason.IN_THE_TEST_SET, joined(test.values()))
    for reason, pairs in scored:
        if pairs:
            rules.drop_overlap(reason, pairs, config.clean)
    needs_all = bool(config.corpus_weights) or config.is_multilingual
    count()
    require_pairs(findings, needs_all, config.max_length)
    if not valid:
        donors = [numbers[:1] if config.corpus_weights else numbers for numbers in directions.values()]
        valid = dict(zip(directions, rules.hold_out(donors), strict=True))
        count()
        require_pairs(findings, needs_all, config.max_length)
    for reason, pairs in avoided:  # only now, so that the validation set is the same without them
        rules.drop_overlap(reason, pairs, drops=True)
        count()
    return valid, test


def _dropped(ledger: Ledger, findings: Sequence[Findings], kind: type[Audit]) -> Iterator[dict[str, Any]]:
    for part, file, line, reason, *texts in ledger.rows(
        f"""SELECT part, file, line, reason, {", ".join(kind.SIDES)} FROM judged
        WHERE reason > {Reason.HELD_OUT.value} ORDER BY number"""
    ):
        place = {"file": findings[part].files[file], "line": line, "reason": Reason(reason).text}
        yield place | dict(zip(kind.SIDES, texts, strict=True))
