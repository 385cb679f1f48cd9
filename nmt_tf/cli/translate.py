"""Translate text line by line: N lines in give N lines out, in order.

With --sample, a language model continues each line.

An --input that is an XLIFF or PO file comes out with its empty targets filled, and marked for review. A document (HTML,
Markdown, DOCX, SRT, WebVTT), a catalogue (JSON, YAML, Android, Apple, Java) or a folder comes out with only its text
changed. A catalogue that exists at --output gets only the strings that it lacks.
"""

import sys
from typing import Any

import nmt_tf
from nmt_tf.cli.command import Command
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.translating import FileOptions, ModelOptions, ServerOptions
from nmt_tf.errors import UserError

_ONLY_WITH = {
    **dict.fromkeys(("temperature", "seed", "top_k", "top_p"), "sample"),
    "lm_weight": "lm",
    **dict.fromkeys(("timeout", "retries"), "server"),
}
_NOT_WITH = {
    "sample": ("beam_size", "length_penalty", "lm"),
    "align": ("lm",),
    "score": (
        "lm",
        "beam_size",
        "length_penalty",
        "glossary",
        "split_sentences",
        "max_length_ratio",
        "stop_loops",
        "min_output_length",
    ),
}


def _refuse_idle_flags(given: dict[str, Any], mode: str) -> None:
    for name in given:
        if name in _ONLY_WITH and not given.get(_ONLY_WITH[name]):
            raise UserError(f"--{name} has no effect without --{_ONLY_WITH[name]}", "remove it")
        if name in _NOT_WITH.get(mode, ()):
            raise UserError(f"--{name} has no effect with --{mode}", "remove it")
    if "n_best" in given and not (mode == "alternatives" or given.get("lm")):
        raise UserError("--n_best has no effect without --alternatives or --lm", "remove it")
    if mode not in ("", "sample") and given.get("output_format") == "text":
        raise UserError(f"--{mode} writes JSON lines", "remove --output_format=text")


def _translate(given: dict[str, Any]) -> None:
    _refuse_idle_flags(given, FileOptions.pick(given).mode)
    options = FileOptions.among(given)
    source, output = options.pop("input", "") or "-", options.pop("output", "") or "-"
    translator = nmt_tf.Translator(**{name: value for name, value in given.items() if name not in FileOptions.rules()})
    report = translator.translate_file(source, output, **options)
    if report.is_filled:
        print(f"{report.texts:,} empty target(s) found; those filled are marked for review.", file=sys.stderr)
    if report.refused:
        line, error, file = report.refused[0]
        where = f"{file or ('standard input' if source == '-' else source)}, line {line}: " if line else ""
        done = f"{len(report.refused)} such {'text(s) or file(s)' if file else 'line(s)'} left untranslated"
        raise UserError(f"{where}{error} ({done}, all others done)")


COMMAND = Command("nmt_tf.translate", __doc__, (ModelOptions, FileOptions, ServerOptions, SearchConfig), _translate)
