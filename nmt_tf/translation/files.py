"""Translating a file: line by line, or the texts of a document, a catalogue or a translator's file."""

import contextlib
import itertools
import json
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from nmt_tf.config.translating import FileOptions
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats import documents, format_of, has_structure, is_bilingual, require_lines
from nmt_tf.formats.journal import journal
from nmt_tf.formats.kinds import ending
from nmt_tf.formats.lines import read_lines
from nmt_tf.formats.streams import (
    input_lines,
    is_stream,
    ready_batches,
    refuse_link_to_input,
    replaces_input,
    require_folder_for,
)
from nmt_tf.formats.text_file import MAX_BYTES
from nmt_tf.formats.updating.base import Outcome
from nmt_tf.formats.updating.record import record_path
from nmt_tf.translation.in_order import in_order
from nmt_tf.translation.model import Columns, Row
from nmt_tf.translation.origins import refuse_swapped
from nmt_tf.translation.reports import FileReport, Refusal, all_counts, counted, is_flagged, outcome_of
from nmt_tf.translation.translator import Translator
from nmt_tf.translation.updates import update_file

_log = logging.getLogger(__name__)
_COMPARED = 8  # lines
_LISTED_WARNINGS = 100  # of plain lines, without --report
_ALSO_LINES = (".html", ".htm", ".xhtml")  # a model keeps tags, so such a file can be scored or aligned line by line


def translate_file(translator: Translator, options: FileOptions, is_document: bool = False) -> FileReport:
    """Plain lines replace their output, unless they are a document: one of a folder, or one that has a record."""
    refuse_link_to_input(options.input, options.output)
    if translator.model.is_made_greedy and (flag := translator.flag_of_other_search(options.mode)):
        raise UserError(f"--beam_size=1 with --{flag} needs a run folder", "remove it")
    path, wants_lines = user_path(options.input), bool(options.mode) or options.output_format == "jsonl"
    translator = for_paths(translator, path, user_path(options.output))
    translator.check(options.mode)
    _refuse_wrong_output(translator, options, wants_lines)
    if not has_structure(path):
        require_lines(options.input)
        has_record = not is_stream(options.output) and record_path(user_path(options.output).resolve()).exists()
        if has_record and (wants_lines or is_stream(options.input)) and not options.overwrite:
            raise UserError(
                f"{options.output}: has a record, and people may have corrected it",
                "give --overwrite, or another --output",
            )
        if wants_lines or is_stream(options.input) or not (is_document or has_record):
            return _translate_lines(translator, options)
    if wants_lines and ending(path.name) in _ALSO_LINES:
        return _translate_lines(translator, options)
    if wants_lines:
        kind = "an XLIFF or PO" if is_bilingual(path.name) else f"a {ending(path.name)}"
        raise UserError(f"--{options.mode or 'output_format'} does not go with {kind} file", "remove it")
    if documents.is_other_document(options.output, options.input):
        raise UserError(f"--output={options.output} names another format than the input's", "give it the same ending")
    path.stat()  # a missing file is named before any server is asked
    translator.ask_languages()
    translator = for_paths(translator, path, user_path(options.output))  # a server's languages were not known before
    if not (options.dry_run or is_stream(options.output)):
        require_folder_for(options.output)
    return update_file(translator, path, translator.choice.of_result(user_path(options.output)), options)


def _refuse_wrong_output(translator: Translator, options: FileOptions, wants_lines: bool) -> None:
    """So that a forgotten or mistyped flag cannot replace a translation, or a source."""
    source, output = user_path(options.input), user_path(options.output)
    if is_stream(options.output) or not (output.exists() and output.stat().st_size):
        return
    if not is_stream(options.input):
        refuse_swapped(source, output, translator.choice.languages)
    if options.overwrite:
        return
    if (ending(source.name), ending(output.name)) == (".po", ".pot"):
        raise UserError(
            f"{options.output}: is a template, and would get the translations of {options.input}",
            "swap --input and --output",
        )
    if replaces_input(options.input, options.output):
        if record_path(output.resolve()).exists() and not is_bilingual(output.name):
            raise UserError(f"{options.input}: has a record, so it is a translation", "give its source as --input")
    elif has_structure(output) and not (wants_lines and _holds_rows(output)) and _kind(source) != _kind(output):
        what = "standard input" if is_stream(options.input) else options.input
        raise UserError(
            f"{options.output}: is of another format than {what}, and would be lost",
            "check --input, or give --overwrite",
        )


def _kind(path: Path) -> str:
    """What can be updated from what. Two documents are compared more closely later."""
    if is_bilingual(path.name):
        return str(format_of(path.name))
    return "document" if documents.is_document(path.name) else "catalogue" if has_structure(path) else "lines"


def _holds_rows(path: Path) -> bool:
    """Whether it is an earlier output of JSON lines."""
    with path.open("rb") as stream:
        return bool(re.match(rb'\{.*"error": ', stream.readline(MAX_BYTES)))


def for_paths(translator: Translator, source: Path, target: Path) -> Translator:
    """For the languages that the source file states, or that the paths name."""
    return translator.for_languages(*translator.choice.for_file(source, target))


def text_of(row: Row) -> str:
    """A translation, or a language model's text."""
    return row["translation" if "translation" in row else "text"]


def sampling_columns(texts: Sequence[str], seed: int, temperature: float) -> Columns:
    """Text number i, from 0, is drawn with `seed + i`."""
    return {"text": texts, "seed": range(seed, seed + len(texts)), "temperature": [float(temperature)] * len(texts)}


def _translate_lines(translator: Translator, options: FileOptions) -> FileReport:
    lines = input_lines(options.input)
    if options.dry_run:
        count = sum(1 for _ in lines)
        return FileReport(count, [], False, all_counts({"new": count}), pending=[options.output or "-"])
    translations = read_lines(user_path(options.score)) if options.score else []
    as_json = options.output_format == "jsonl" or options.mode not in ("", "sample")
    is_in_place = replaces_input(options.input, options.output)  # so a refused line's text would be lost

    def translated(columns: Columns) -> list[tuple[str, Outcome]]:
        """Each line of the output."""
        written = []
        for source, row in zip(columns["text"], translator.rows(options.mode, columns), strict=True):
            is_kept = row["error"] and is_in_place
            line = source if is_kept and not as_json else _line(row | {"source": source} if is_kept else row, as_json)
            written.append((line, outcome_of(row, 0, source, row.get("translation", ""))))
        return written

    job = (
        translator.identity(),
        options.mode,
        as_json,
        options.seed,
        options.temperature,
        translations,
        bool(options.report),
    )
    with journal(options.input, options.output, job) as output, contextlib.ExitStack() as reading:
        if translator.model.is_remote and not as_json and (earlier := output.first_lines(_COMPARED)):
            # Only its translations can tell that a server now has another model.
            first = list(itertools.islice(input_lines(options.input), len(earlier)))
            again = translated(next(_columns(iter([first]), 0, translations, options)))
            if 2 * sum(line == own for line, (own, _) in zip(earlier, again, strict=True)) < len(earlier):
                output.start_anew()
        if output.lines:
            _log.info(f"Resuming after line {output.lines:,}.")
        batches = ready_batches(itertools.islice(lines, output.lines, None), options.batch_size)
        reading.callback(batches.close)
        translator.load_model()  # while a person is still typing the first line
        columns = _columns(batches, output.lines, translations, options)
        for rows in in_order(translated, columns, 1 if translator.reranker else translator.model.calls_at_once):
            outcomes = [own._replace(line=number) for number, (_, own) in enumerate(rows, output.lines + 1)]
            has_room = output.counts["flagged"] < _LISTED_WARNINGS
            listed = [own for own in outcomes if options.report or (own.note and (has_room or not is_flagged(own)))]
            output.counts.update(counted(outcomes))
            output.add([line for line, _ in rows], listed)
    strings = [Outcome(*own)._replace(file=options.input or "-", output=options.output or "-") for own in output.notes]
    refused = [Refusal(own.line, own.note) for own in strings if own.status == "refused"]
    return FileReport(output.lines, refused, False, all_counts(output.counts), strings)


def _columns(
    batches: Iterator[list[str]], done: int, translations: list[str], options: FileOptions
) -> Iterator[Columns]:
    """For each batch, the inputs of the signature. `done` lines come before the first."""
    for batch in batches:
        start, done = done, done + len(batch)
        if options.score and done > len(translations):
            break
        if options.sample:
            yield sampling_columns(batch, options.seed + start, options.temperature)
        else:
            yield {"text": batch, "translation": translations[start:done]} if options.score else {"text": batch}
    if options.score and (done > len(translations) or any(map(str.strip, translations[done:]))):
        raise UserError(f"{options.score} has {len(translations):,} lines, unlike the input", "give one for each")


def _line(row: Row, as_json: bool) -> str:
    """Without anything that some program takes as a line break."""
    if not as_json:
        return " ".join(text_of(row).splitlines())
    line = json.dumps(row, ensure_ascii=False, sort_keys=True)
    return line.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})
