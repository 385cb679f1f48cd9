"""Translating a folder into another with the same tree."""

import dataclasses
import logging
import shutil
from pathlib import Path

from nmt_tf.config.translating import FileOptions
from nmt_tf.errors import UserError
from nmt_tf.files import atomic, user_path
from nmt_tf.formats import has_structure, is_bilingual
from nmt_tf.formats.catalogues.settings import holds_settings
from nmt_tf.formats.folders import visible_files
from nmt_tf.formats.kinds import ending
from nmt_tf.translation.files import FileReport, Refusal, for_paths, translate_file
from nmt_tf.translation.translator import Translator

_log = logging.getLogger(__name__)


def translate_folder(translator: Translator, options: FileOptions) -> FileReport:
    """A file that cannot be read is reported with the refused texts, and the other files are still translated."""
    source, target = _folders(options)
    holds_output = target != source and target.is_relative_to(source)
    files = [path for path in visible_files(source) if not (holds_output and path.is_relative_to(target))]
    wanted = {path for path in files if _is_translated(path)}
    inputs = {path.resolve() for path in files}
    outputs = {path: target / path.relative_to(source) for path in files}
    for path in sorted(wanted):
        if outputs[path].resolve() in inputs and not is_bilingual(path.name):
            raise UserError(
                f"{outputs[path]} is a file of the input, whose text would be lost", "give another --output"
            )
    for folder in {output.parent for output in outputs.values()}:
        if blocker := next((own for own in (folder, *folder.parents) if own.is_file()), None):
            raise UserError(f"{blocker} is a file, where the input has a folder", "move it away")
    if not wanted:
        raise UserError(f"{options.input}: no file there can be translated", "give a folder of documents or catalogues")
    translator.ask_languages()
    translator = for_paths(translator, source, target)
    if not translator.choice.is_open:
        translator.check()
        translator.load_model()  # so that a model's fault is not blamed on each file
    texts, refused, copies = 0, list[Refusal](), 0
    for path, output in outputs.items():
        output.parent.mkdir(parents=True, exist_ok=True)
        if path not in wanted:
            copies += _copy(path, output)
            continue
        if is_bilingual(path.name) and output.exists():  # people may have worked on it since
            path = output
        try:
            report = translate_file(translator, dataclasses.replace(options, input=str(path), output=str(output)))
        except UserError as error:
            if not error.cause.startswith((str(path), str(output))):
                raise
            report = FileReport(0, [Refusal(0, str(error))], False)
        texts += report.texts
        refused += [refusal._replace(file=str(path)) for refusal in report.refused]
    _log.info(f"{texts:,} text(s) found in {len(wanted):,} file(s); {copies:,} other file(s) copied.")
    return FileReport(texts, refused, False)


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
    except UserError:  # a damaged archive, which is reported when its turn comes
        return True


def _copy(path: Path, output: Path) -> bool:
    """A file that is there already stays, as it may be a picture that someone has localised."""
    if output.exists():
        return False
    with atomic(output) as scratch:
        shutil.copy(path, scratch)
    return True
