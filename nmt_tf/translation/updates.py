"""Translating what a document, a catalogue or a translator's file needs, and putting the result in its place."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from nmt_tf.config.translating import FileOptions
from nmt_tf.corpus.aligning.blocks import align_blocks
from nmt_tf.errors import UserError
from nmt_tf.formats import is_bilingual
from nmt_tf.formats.dialects.grammar import Syntax
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.streams import require_writable
from nmt_tf.formats.updating import open_update
from nmt_tf.formats.updating.base import Outcome, Update
from nmt_tf.formats.updating.target import Target
from nmt_tf.formats.xliff.filling import FillableXliff
from nmt_tf.translation.hints import Hint
from nmt_tf.translation.model import Row
from nmt_tf.translation.product_names import count_of, product_name
from nmt_tf.translation.reports import FileReport, Refusal, all_counts, counted, note_of, outcome_of
from nmt_tf.translation.rewording import Rewording
from nmt_tf.translation.translator import Translator

_ATTEMPTS = 10

Known = dict[tuple[str, str], tuple[Syntax | None, Row]]  # the rows of earlier attempts, by text and context


class ModelError(UserError):
    """A fault of the model or the flags, which every other file would meet too."""


def update_file(translator: Translator, source: Path, languages: Languages, options: FileOptions) -> FileReport:
    """If the output is saved meanwhile, the update is made again on top of that, with the translations at hand."""
    known: Known = {}
    for _ in range(_ATTEMPTS):
        target = Target(options.output, source, options.overwrite)
        update = open_update(source, target, languages, _block_links)
        if options.dry_run:
            waiting = [Outcome("new", update.line(own), update.file.texts[own], "") for own in update.wanted]
            report = _report(update, waiting, source, options)
            return report._replace(pending=[options.output or "-"] if update.is_pending else [])
        if not update.is_pending:
            target.settle()
            return _report(update, [], source, options)
        if target.path and update.wanted:
            require_writable(target.path)
        outcomes = _with_displaced(_fill(update, translator, options.batch_size, known), target)
        refused = {number for number, own in zip(update.wanted, outcomes, strict=True) if own.status == "refused"}
        content, record, keeps_a_copy = update.result(refused)
        copy = target.place_for_copy() if keeps_a_copy else None
        if target.replace(content, record, copy):
            if copy and copy.exists():
                note = f"people's changes to layout and comments are only in the earlier file, now {copy.name}"
                outcomes.append(Outcome("obsolete", 0, "", "", note))
            return _report(update, outcomes, source, options)
    raise UserError(f"{options.output}: was saved again and again during the translation, and stays", "try later")


def _with_displaced(outcomes: Iterable[Outcome], target: Target) -> list[Outcome]:
    """A source that returns, as after a revert, may have had a person's translation."""
    sources = {line for own in target.record.displaced for line in (own.source, *own.source.split("\n"))}
    note = f"an earlier translation of this text is in {target.record_path and target.record_path.name}"
    return [
        own._replace(note="; ".join(filter(None, (own.note, note))))
        if own.source in sources and own.status != "refused"
        else own
        for own in outcomes
    ]


def _block_links(sources: Sequence[str], targets: Sequence[str]) -> set[tuple[int, int]]:
    links = align_blocks(sources, targets) if sources and targets else []
    return {(source, target) for link in links for source in link.sources for target in link.targets}


def _report(update: Update, outcomes: list[Outcome], source: Path, options: FileOptions) -> FileReport:
    refused = [Refusal(own.line, own.note) for own in outcomes if own.status == "refused"]
    strings = sorted([*outcomes, *update.outcomes], key=lambda own: (not own.line, own.line))
    strings = [own._replace(file=options.input, output=options.output or "-") for own in strings]
    return FileReport(len(update.wanted), refused, is_bilingual(source.name), all_counts(counted(strings)), strings)


def _fill(update: Update, translator: Translator, batch_size: int, known: Known) -> Iterator[Outcome]:
    file, earlier = update.file, dict(known)
    if update.confirmed and update.wanted:
        translator = translator.with_memory(update.confirmed)
    name = product_name(update.product, [*file.texts, *(own.source for own in update.outcomes)], update.confirmed)
    for start in range(0, len(update.wanted), batch_size):
        numbers = update.wanted[start : start + batch_size]
        keys = {own: (file.texts[own], update.context(own)) for own in numbers}
        syntaxes = {own: file.syntax(own) for own in numbers}
        rows = {
            own: earlier[key][1] for own, key in keys.items() if key in earlier and earlier[key][0] == syntaxes[own]
        }
        if asked := [own for own in numbers if own not in rows]:
            texts = [file.texts[own] for own in asked]
            hints = [Hint(update.context(own), update.old_pairs.get(own)) for own in asked]
            rows |= zip(asked, _rows(translator, texts, [syntaxes[own] for own in asked], hints, name), strict=True)
        for number in numbers:
            row, excess = rows[number], ""
            known[keys[number]] = syntaxes[number], row
            if isinstance(file, FillableXliff) and not row["error"] and file.excess(number, row["translation"]):
                row = _shorter(file, number, translator) or row
                excess = file.excess(number, row["translation"])
            error = row["error"] or file.fill(number, row["translation"], note_of(row))
            row = row | {"error": error, "warnings": "; ".join(filter(None, (row.get("warnings"), excess)))}
            yield outcome_of(row, update.line(number), file.texts[number], row["translation"])


def _rows(
    translator: Translator, texts: Sequence[str], syntaxes: Sequence[Syntax | None], hints: Sequence[Hint], name: str
) -> list[Row]:
    """A text whose translation loses the product's `name` is translated again, with that as a term."""
    try:
        rows = translator.rows("", {"text": list(texts)}, syntaxes, hints)
    except UserError as error:
        raise ModelError(error.cause, error.remedy) from None

    def loses_name(place: int, row: Row) -> bool:
        return not row["error"] and row["translation"].count(name) < count_of(name, texts[place])

    places = [place for place, row in enumerate(rows) if name and row.get("match", 0) < 1 and loses_name(place, row)]
    if not places or (keeping := translator.keeping(name)) is translator:
        return rows
    for place in places:
        warnings = [rows[place].get("warnings"), f"the name {name} is not kept"]
        rows[place] = rows[place] | {"warnings": "; ".join(filter(None, warnings))}
    with contextlib.suppress(UserError):  # this model takes no terms with a request
        columns = {"text": [texts[place] for place in places]}
        again = keeping.rows("", columns, [syntaxes[place] for place in places], [hints[place] for place in places])
        for place, row in zip(places, again, strict=True):
            rows[place] = rows[place] if row["error"] or loses_name(place, row) else row
    return rows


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
