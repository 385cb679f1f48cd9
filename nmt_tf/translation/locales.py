"""One job for every language of a tree, which {lang} stands for, as in locale/{lang}/LC_MESSAGES/app.po."""

import dataclasses
import glob
import os
import re
from collections.abc import Callable
from pathlib import Path

from nmt_tf.config.translating import FileOptions
from nmt_tf.errors import UserError
from nmt_tf.files import user_path
from nmt_tf.formats.languages import is_language, is_same
from nmt_tf.formats.streams import require_folder_for, require_writable
from nmt_tf.formats.updating.record import ENDING
from nmt_tf.translation.files import translate_file
from nmt_tf.translation.folders import translate_folder
from nmt_tf.translation.reports import FileReport, combined, refused_file, write_report
from nmt_tf.translation.translator import Translator

LANGUAGE = "{lang}"


def translate_all(
    translator_for: Callable[[str], Translator], options: FileOptions, target_lang: str = ""
) -> FileReport:
    """A file, a folder, or one of those for each language; and then the report.

    `translator_for` is given a language of the tree, or "" if there is no tree. `target_lang` picks one language.
    """
    _check_report(options)
    if LANGUAGE in options.output:
        report = _translate_tree(translator_for, options, [target_lang] if target_lang else _languages(options.output))
    else:
        report = _translate(translator_for(""), options)
    if options.report:
        write_report(options.report, report)
    return report


def _translate(translator: Translator, options: FileOptions) -> FileReport:
    is_folder = options.input not in ("", "-") and user_path(options.input).is_dir()
    return (translate_folder if is_folder else translate_file)(translator, options)


def _check_report(options: FileOptions) -> None:
    """So that a mistyped flag cannot replace a translation."""
    if options.report in ("", "-"):
        if options.report and options.output in ("", "-") and not options.dry_run:
            raise UserError("--report=- would be mixed with the translation", "give --output, or a file for the report")
        return
    require_folder_for(options.report)
    require_writable(path := user_path(options.report).resolve())
    is_taken = path in (user_path(name).resolve() for name in (options.input, options.output)) or path.name.endswith(
        ENDING
    )
    if path.is_file():
        with path.open("rb") as stream:
            is_taken |= not re.match(rb'\s*\Z|\{\s*"format_version": \d+,\s*"counts"', stream.read(100))
    if is_taken:
        raise UserError(f"--report={options.report} would replace a file that is no report", "give another name")


def _languages(output: str) -> list[str]:
    """Those that the tree has, as its names spell them."""
    parts = user_path(output).parts
    pattern = str(Path(*parts[: 1 + next(place for place, part in enumerate(parts) if LANGUAGE in part)]))
    first, *others = pattern.split(LANGUAGE)
    name = re.compile(re.escape(first) + r"([\w@+-]+)" + r"\1".join(map(re.escape, others)))
    paths = glob.glob("*".join(map(glob.escape, pattern.split(LANGUAGE))))  # noqa: PTH207  (it may be absolute)
    found = sorted(own[1] for own in map(name.fullmatch, paths) if own and is_language(_code(own[1])))
    if not found:
        raise UserError(f"{pattern}: no language is there", "give --target_lang to begin one")
    return found


def _code(name: str) -> str:
    """Android writes pt-rBR and b+sr+Latn."""
    return re.sub(r"-r(?=[A-Z]{2})|\+", "-", name.removeprefix("b+"))


def _translate_tree(translator_for: Callable[[str], Translator], options: FileOptions, names: list[str]) -> FileReport:
    """A language that fails is reported, and the others are still done."""
    reports, sources = {}, set[str]()
    for name in names:
        source, output = (own.replace(LANGUAGE, name) for own in (options.input, options.output))
        if LANGUAGE not in options.input and os.path.realpath(user_path(source)) == os.path.realpath(user_path(output)):
            continue
        try:
            translator = translator_for(name)
            translator.ask_languages()
            sources.add(translator.choice.languages[0])
            if not translator.choice.targets and len(names) > 1:
                raise UserError(f"{translator.model.name} names no target language", "give --target_lang")
            translator = translator.for_languages("", _code(name))
            if not options.dry_run and user_path(source).is_file():
                user_path(output).parent.mkdir(parents=True, exist_ok=True)
            reports[name] = _translate(translator, dataclasses.replace(options, input=source, output=output))
        except (UserError, PermissionError, FileNotFoundError) as error:
            reports[name] = refused_file(source, f"{output}: {error}")
    if len(names) > 1:  # the source language's own files need no model
        lacking = (name for name, report in reports.items() if report.refused and not report.texts)
        for name in [name for name in lacking if any(is_same(_code(name), own) for own in sources)]:
            del reports[name]
    return combined(list(reports.values()))
