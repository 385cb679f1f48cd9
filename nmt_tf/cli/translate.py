"""Translate text line by line: N lines in give N lines out, in order.

With --sample, a language model continues each line.

An --input that is an XLIFF or PO file comes out with its empty targets filled, and marked for review. A document (HTML,
Markdown, DOCX, SRT, WebVTT), a catalogue (JSON, YAML, Android, Apple, Java) or a folder comes out with only its text
changed. If --output exists, it is updated: what is new or changed is translated, and people's edits stay.
"""

import sys
from typing import TYPE_CHECKING, Any

import nmt_tf
from nmt_tf.cli.command import Command
from nmt_tf.config.search import SearchConfig
from nmt_tf.config.translating import FileOptions, ModelOptions, ServerOptions
from nmt_tf.errors import UserError

if TYPE_CHECKING:
    from nmt_tf.formats.updating.base import Outcome
    from nmt_tf.translation.reports import FileReport

_SHOWN = 5  # flagged strings
_QUOTED = 40  # characters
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
    options = FileOptions.pick(given)
    _refuse_idle_flags(given, options.mode)
    source, output = options.input or "-", options.output or "-"
    report = nmt_tf.translate_files(**given | {"input": source, "output": output})
    if (source, output) != ("-", "-"):  # a filter in a pipe stays quiet
        _summarise(report, options)
    if report.refused:
        line, error, file = report.refused[0]
        where = f"{file or ('standard input' if source == '-' else source)}, line {line}: " if line else ""
        done = f"{len(report.refused)} such {'text(s) or file(s)' if file else 'line(s)'} left untranslated"
        raise UserError(f"{where}{error} ({done}, all others done)")
    if report.pending:
        others = f" and {len(report.pending) - 1:,} more" if report.pending[1:] else ""
        raise UserError(f"{report.pending[0]}{others}: not up to date", "run the command without --dry_run")


def _place(outcome: "Outcome") -> str:
    """A text that has no line in the input is named by its first words."""
    if outcome.line:
        return f"{outcome.file}, line {outcome.line}"
    words = " ".join((outcome.source or outcome.target).split())
    if not words:
        return outcome.output
    if len(words) > _QUOTED:
        words = f"{words[:_QUOTED]}..."
    return f"{outcome.output}, {words!r}"


def _summarise(report: "FileReport", options: FileOptions) -> None:
    flagged = [own for own in report.strings if own.note and own.status != "refused"]
    shown = sorted(flagged, key=lambda own: own.status == "kept")[:_SHOWN]
    for line in dict.fromkeys(f"{_place(own)}: {own.note}" for own in shown):  # a plural's forms share a line
        print(line, file=sys.stderr)
    if (more := report.counts["flagged"] - _SHOWN) > 0:
        print(f"{more:,} more are flagged; {options.report or '--report=FILE'} lists them all.", file=sys.stderr)
    counts = ", ".join(f"{count:,} {name}" for name, count in report.counts.items())
    is_marked = report.is_filled and report.texts > len(report.refused) and not options.dry_run
    print(f"{counts}.{' Filled targets are marked for review.' * is_marked}", file=sys.stderr)


COMMAND = Command("nmt_tf.translate", __doc__, (ModelOptions, FileOptions, ServerOptions, SearchConfig), _translate)
