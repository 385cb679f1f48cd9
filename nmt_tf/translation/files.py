"""Translating a file: line by line, or the texts of a document, a catalogue or a translator's file."""

import itertools
import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nmt_tf.config.translating import FileOptions
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats import has_structure, is_bilingual, open_for_translating, require_lines
from nmt_tf.formats.catalogues import is_catalogue
from nmt_tf.formats.documents import is_other_document
from nmt_tf.formats.entries import Fillable
from nmt_tf.formats.journal import journal
from nmt_tf.formats.kinds import ending
from nmt_tf.formats.lines import read_lines
from nmt_tf.formats.streams import input_lines, output_stream, ready_batches, replaces_input
from nmt_tf.formats.text_file import read_whole
from nmt_tf.formats.xliff.filling import FillableXliff
from nmt_tf.translation.in_order import in_order
from nmt_tf.translation.model import Columns, Row
from nmt_tf.translation.rewording import Rewording
from nmt_tf.translation.translator import Translator

_log = logging.getLogger(__name__)
_COMPARED = 8  # lines
_ALSO_LINES = (".html", ".htm", ".xhtml")  # a model keeps tags, so such a file can be scored or aligned line by line


class Refusal(NamedTuple):
    line: int  # 0 if a whole file of a folder was refused
    error: str
    file: str = ""  # if the input is a folder


class FileReport(NamedTuple):
    """What `translate_file` did."""

    texts: int  # lines, passages, missing strings or empty targets that were found
    refused: list[Refusal]  # those that were not translated
    is_filled: bool  # whether it was an XLIFF or PO file, whose new targets are marked for review


def translate_file(translator: Translator, options: FileOptions) -> FileReport:
    if translator.model.is_made_greedy and (flag := translator.flag_of_other_search(options.mode)):
        raise UserError(f"--beam_size=1 with --{flag} needs a run folder", "remove it")
    path, wants_lines = user_path(options.input), bool(options.mode) or options.output_format == "jsonl"
    translator = for_paths(translator, path, user_path(options.output))
    translator.check(options.mode)
    if not has_structure(path):
        require_lines(options.input)
        return _translate_lines(translator, options)
    if wants_lines and ending(path.name) in _ALSO_LINES:
        return _translate_lines(translator, options)
    if wants_lines:
        kind = "an XLIFF or PO" if is_bilingual(path.name) else f"a {ending(path.name)}"
        raise UserError(f"--{options.mode or 'output_format'} does not go with {kind} file", "remove it")
    if is_other_document(options.output, options.input):
        raise UserError(f"--output={options.output} names another format than the input's", "give it the same ending")
    path.stat()  # a missing file is named before any server is asked
    translator.ask_languages()
    translator = for_paths(translator, path, user_path(options.output))  # a server's languages were not known before
    is_in_place = replaces_input(options.input, options.output)
    languages = translator.choice.of_result(user_path(options.output))
    file = open_for_translating(path, languages, _existing_catalogue(options), is_in_place)
    return _fill(file, translator, options)


def for_paths(translator: Translator, source: Path, target: Path) -> Translator:
    """For the languages that the source file states, or that the paths name."""
    return translator.for_languages(*translator.choice.for_file(source, target))


def _existing_catalogue(options: FileOptions) -> Path | None:
    output = user_path(options.output)
    is_other_file = options.output != "-" and output.is_file() and not replaces_input(options.input, options.output)
    is_other_file &= not str(output).startswith(("/dev/", "/proc/"))
    return output if is_other_file and is_catalogue(user_path(options.input)) and read_whole(output).strip() else None


def text_of(row: Row) -> str:
    """A translation, or a language model's text."""
    return row["translation" if "translation" in row else "text"]


def sampling_columns(texts: Sequence[str], seed: int, temperature: float) -> Columns:
    """Text number i, from 0, is drawn with `seed + i`."""
    return {"text": texts, "seed": range(seed, seed + len(texts)), "temperature": [float(temperature)] * len(texts)}


def _translate_lines(translator: Translator, options: FileOptions) -> FileReport:
    lines = input_lines(options.input)
    translations = read_lines(user_path(options.score)) if options.score else []
    as_json = options.output_format == "jsonl" or options.mode not in ("", "sample")
    is_in_place = replaces_input(options.input, options.output)  # so a refused line's text would be lost

    def translated(columns: Columns) -> list[tuple[str, str]]:
        """Each line of the output, and its error."""
        written = []
        for source, row in zip(columns["text"], translator.rows(options.mode, columns), strict=True):
            is_kept = row["error"] and is_in_place
            line = source if is_kept and not as_json else _line(row | {"source": source} if is_kept else row, as_json)
            written.append((line, row["error"]))
        return written

    job = translator.identity(), options.mode, as_json, options.seed, options.temperature, translations
    with journal(options.input, options.output, job) as output:
        if translator.model.is_remote and not as_json and (earlier := output.first_lines(_COMPARED)):
            # Only its translations can tell that a server now has another model.
            first = list(itertools.islice(input_lines(options.input), len(earlier)))
            again = translated(next(_columns(iter([first]), 0, translations, options)))
            if 2 * sum(line == own for line, (own, _) in zip(earlier, again, strict=True)) < len(earlier):
                output.start_anew()
        if output.lines:
            _log.info(f"Resuming after line {output.lines:,}.")
        batches = ready_batches(itertools.islice(lines, output.lines, None), options.batch_size)
        translator.load_model()  # while a person is still typing the first line
        columns = _columns(batches, output.lines, translations, options)
        for rows in in_order(translated, columns, 1 if translator.reranker else translator.model.calls_at_once):
            refused = [(number, error) for number, (_, error) in enumerate(rows, output.lines + 1) if error]
            output.add([line for line, _ in rows], refused)
    return FileReport(output.lines, list(itertools.starmap(Refusal, output.notes)), False)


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


def _fill(file: Fillable, translator: Translator, options: FileOptions) -> FileReport:
    refused = []
    with output_stream(options.output) as output:
        for start in range(0, len(file.texts), options.batch_size):
            texts = file.texts[start : start + options.batch_size]
            rows = translator.rows("", {"text": texts}, [file.syntax(start + number) for number in range(len(texts))])
            for number, row in enumerate(rows, start):
                if isinstance(file, FillableXliff) and not row["error"] and file.excess(number, row["translation"]):
                    row = _shorter(file, number, translator) or row
                if error := row["error"] or file.fill(number, row["translation"], _note(row)):
                    refused.append(Refusal(file.lines[number], error))
        output.write(file.to_bytes())
    return FileReport(len(file.texts), refused, is_bilingual(options.input))


def _shorter(file: FillableXliff, number: int, translator: Translator) -> Row | None:
    """The best of the model's alternatives that is within the unit's limit."""
    rewording = Rewording(file.texts[number], translator.choice.languages, file.syntax(number))
    try:
        rows = translator.rows("alternatives", {"text": rewording.texts})
    except UserError:  # an export gives none with a glossary
        return None
    if any(row["error"] for row in rows):
        return None
    for translations in zip(*(row["translations"] for row in rows), strict=False):
        if (translation := rewording.assembled(translations)) and not file.excess(number, translation):
            return {"translation": translation, "error": "", "warnings": "an alternative was taken, to fit the width"}
    return None


def _note(row: Row) -> str:
    """For the reviewer. An export of an earlier release has neither output."""
    notes = []
    if (match := row.get("match", 0)) >= 0.005:
        notes.append(f"memory match {match:.0%}")
    if warnings := row.get("warnings"):
        notes.append(f"check: {warnings}")
    return "; ".join(notes)
