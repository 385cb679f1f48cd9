"""Translating a folder into another with the same tree."""

import dataclasses
import logging
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from nmt_tf.config.translating import FileOptions
from nmt_tf.errors import DISK_FULL, UserError
from nmt_tf.files import user_path
from nmt_tf.formats import has_structure, is_bilingual
from nmt_tf.formats.catalogues.settings import holds_settings
from nmt_tf.formats.folders import visible_files
from nmt_tf.formats.kinds import ending
from nmt_tf.formats.text_file import MAX_BYTES
from nmt_tf.formats.updating.base import Outcome
from nmt_tf.formats.updating.record import record_path
from nmt_tf.translation.copies import Copies
from nmt_tf.translation.files import for_paths, translate_file
from nmt_tf.translation.origins import Renames, refuse_swapped
from nmt_tf.translation.reports import FileReport, all_counts, combined, counted, refused_file
from nmt_tf.translation.translator import Translator
from nmt_tf.translation.updates import ModelError

_log = logging.getLogger(__name__)
_ORPHANED = "its source file went; if no other page needs its text, delete it and its record"


def translate_folder(translator: Translator, options: FileOptions) -> FileReport:
    """A file that cannot be read or written is reported with the refused texts, and the others are still translated."""
    source, target = _folders(options)
    holds_output, faults = target != source and target.is_relative_to(source), list[OSError]()
    files = [
        path for path in visible_files(source, faults.append) if not (holds_output and path.is_relative_to(target))
    ]
    own_report = user_path(options.report).resolve()
    # A template that was filled in place would be a template no more.
    files = [path for path in files if path != own_report and not (target == source and ending(path.name) == ".pot")]
    wanted = set(filter(_is_translated, files))
    outputs = {path: target / path.relative_to(source) for path in files}
    _refuse_clashes(outputs, wanted)
    if not (wanted or faults):
        raise UserError(f"{options.input}: no file there can be translated", "give a folder of documents or catalogues")
    translator.ask_languages()
    translator = for_paths(translator, source, target)
    if not translator.choice.is_open:
        translator.check()
    languages = translator.choice.languages
    for path in sorted(wanted):  # before anything is written
        refuse_swapped(path, outputs[path], languages)
    reports, copies = [_unusable(error, source) for error in faults], Copies(target, options.dry_run)
    renames = Renames(target, set(outputs.values()), languages)
    for path, output in outputs.items():
        try:
            is_linked = Path(os.path.realpath(output)) != output
            if path not in wanted and output.exists() and (is_linked or output == path or not output.is_file()):
                continue
            if is_linked:
                raise UserError(f"{output}: is reached by a link, which is not followed", "remove the link")
            if not options.dry_run:
                output.parent.mkdir(parents=True, exist_ok=True)
            if path not in wanted:
                reports.append(copies.update(path, output))
                continue
            if not (options.dry_run or options.overwrite or faults):
                renames.follow(path, output)
            reports.append(_translate(translator, path, output, options))
        except UserError as error:
            if isinstance(error, ModelError) or not error.cause.startswith((str(path), str(output.parent))):
                raise
            reports.append(refused_file(str(path), str(error)))
        except OSError as error:
            if error.errno in DISK_FULL:
                raise
            reports.append(_unusable(error, path))
    copies.save()
    orphans = [] if faults else list(_orphans(target, set(outputs.values())))
    report = combined([*reports, FileReport(0, [], False, all_counts(counted(orphans)), orphans)])
    _log.info(
        f"{report.texts:,} text(s) to translate in {len(wanted):,} file(s); {copies.count:,} other file(s) copied."
    )
    return report


def _refuse_clashes(outputs: dict[Path, Path], wanted: Collection[Path]) -> None:
    inputs = {Path(os.path.realpath(path)) for path in outputs}
    for path in sorted(wanted):
        if Path(os.path.realpath(outputs[path])) in inputs and not is_bilingual(path.name):
            raise UserError(
                f"{outputs[path]} is a file of the input, whose text would be lost", "give another --output"
            )
    for folder in {output.parent for output in outputs.values()}:
        if blocker := next(filter(os.path.isfile, (folder, *folder.parents)), None):
            raise UserError(f"{blocker} is a file, where the input has a folder", "move it away")


def _translate(translator: Translator, path: Path, output: Path, options: FileOptions) -> FileReport:
    is_document = ending(path.name) != ".txt" or path.stat().st_size <= MAX_BYTES
    if not is_document and output.exists() and not options.overwrite:
        raise UserError(f"{path}: is too large to update, so its translation stays", "split it, or give --overwrite")
    return translate_file(translator, dataclasses.replace(options, input=str(path), output=str(output)), is_document)


def _unusable(error: OSError, path: Path) -> FileReport:
    return refused_file(str(path), f"{error.filename or path}: {error.strerror}; check its permissions")


def _orphans(target: Path, outputs: Collection[Path]) -> Iterator[Outcome]:
    """Translations whose source file went. Deleting a file is left to a person."""
    for path in visible_files(target) if target.is_dir() else ():
        if path not in outputs and record_path(path).exists():
            yield Outcome("obsolete", 0, "", "", _ORPHANED, output=str(path))


def _folders(options: FileOptions) -> tuple[Path, Path]:
    if options.mode or options.output_format != "text":
        raise UserError(f"--{options.mode or 'output_format'} does not go with a folder", "remove it")
    target = user_path(options.output).resolve()
    if options.output in ("", "-") or (target.exists() and not target.is_dir()):
        raise UserError(f"--input={options.input} is a folder", "give a folder as --output too")
    return user_path(options.input).resolve(), target


def _is_translated(path: Path) -> bool:
    try:
        return not holds_settings(path.name) and (has_structure(path) or ending(path.name) == ".txt")
    except (UserError, OSError):  # a damaged archive or a closed file, which is reported when its turn comes
        return True
