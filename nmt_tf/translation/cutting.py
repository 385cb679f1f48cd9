"""Cutting a long text into pieces that an export translates just as it does inside the whole text.

A text is cut only where the export surely ends a sentence, and never inside a span or a term. An export reads a few
things from its whole row: whether the memory holds it, whether it is a label with an accelerator, and whether $2 is a
price and <none> a tag. So each piece gets a tail, which has no letters and is copied. It makes the export decide those
as for the whole text, and stands for the next sentence when the space between sentences is written.
"""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import re2
import regex

from nmt_tf.config.search import MAX_ROW_BYTES
from nmt_tf.config.tasks import TRANSLATION
from nmt_tf.corpus.memory import load_memory
from nmt_tf.formats.languages import split_prefix, with_prefix
from nmt_tf.runs import exports
from nmt_tf.text import software_spans, spans
from nmt_tf.translation.export_model import ExportModel
from nmt_tf.translation.model import Call, Model, Row
from nmt_tf.translation.rejoining import Piece, rejoined

LONGEST_WHOLE = 1000  # characters outside spans; a shorter text is not cut
_READ_WHOLE = ("score", "languages", exports.COMPILING)  # the signatures that do not translate sentence by sentence
# Of the abbreviations in text/sentences.py, those that would pass for a last word.
_ABBREVIATIONS = "[Aa]pprox|fig|vol|bzw|vgl|ggf|inkl|evtl|sog|env|стр"
_LAST_WORD = rf"(?<=(?<!%) )(?!(?:{_ABBREVIATIONS})\.)(?:[\p{{Ll}}\p{{Lo}}\pM]{{3,40}}|\pL[\pL\pM]{{4,40}})"
_SENTENCE_END = rf"(?:{_LAST_WORD}\.|(?<=[\pL\pM]) ?[!?؟।۔]) +(?=[\p{{Lu}}\p{{Lo}}])|(?<=\pL)[。！？](?=\pL)"
_LINE_END = r"\n(?![ \t\r\f]*[\n>])"  # a piece that began with >>de<< would name its language
_LETTER = regex.compile(r"\pL")
_ANCHOR = re.compile(r"(?<![\[\\])[$^]|\\[Az]")
_END_IN_A_TERM = regex.compile(r"(?<![\pL\pM])(\pL[\pL\pM]*+)\s*+[.!?؟।۔。！？]\s*\S")
_BEFORE_THE_END = regex.compile(r"(?r)(\pL[\pL\pM]*)\s*[.!?؟।۔。！？]\s*\Z")
_TAG_NAME = re.compile(r"</?([^\s>]*)")


class Cutter:
    def __init__(self, model: Model, remembered: Collection[str] | None = ()) -> None:
        """`remembered` are the sources in the model's own memory, or None if no text can safely be cut."""
        protect = model.search.protect
        self._can_cut = model.task == TRANSLATION and remembered is not None and not _ANCHOR.search(protect)
        self._remembered = {_bare(source) for source in remembered or () if len(source) > LONGEST_WHOLE // 2}
        self._in_terms = _words_before_ends(model.hidden_terms)
        self._has_prefixes = len(model.languages[1]) > 1 or bool(model.prefix_languages())
        self._ends = regex.compile(f"{_LINE_END}|{_SENTENCE_END}" if model.search.split_sentences else _LINE_END)
        own = f"(?:{protect})|" if protect else ""
        self._span_patterns = [re2.compile(own + pattern) for pattern in (software_spans.SPAN, spans.SPAN)]

    @classmethod
    def of_export(cls, model: ExportModel) -> "Cutter":
        """The first release split no sentences, and others kept no copy of the memory or the glossary."""
        memory, description = load_memory(model.path / exports.MEMORY_FILE), model.description
        lacks_terms = description.get("glossary_terms") and not model.hidden_terms
        if "split_sentences" not in description["search"] or lacks_terms or (model.may_have_memory and not memory):
            return cls(model, None)
        return cls(model, memory.sources if memory else ())

    def in_pieces(self, call: Call) -> Call:
        """With a row for each piece. Its `finish` gives a row for each text, or raises `CutInASentence`."""
        if call.signature in _READ_WHOLE:
            return call
        texts = call.columns["text"]
        glossaries = call.columns.get("glossary", [""] * len(texts))
        cut = [self.pieces(text, glossary) for text, glossary in zip(texts, glossaries, strict=True)]
        owners = [number for number, own in enumerate(cut) for _ in range(len(own) or 1)]
        columns: dict[str, Sequence[Any]] = {
            name: [column[number] for number in owners] for name, column in call.columns.items()
        }
        columns["text"] = [
            sent for text, own in zip(texts, cut, strict=True) for sent in [piece.sent for piece in own] or [text]
        ]

        def finish(rows: list[Row]) -> list[Row]:
            left = iter(rows)
            whole = [rejoined(own, list(itertools.islice(left, len(own)))) if own else next(left) for own in cut]
            return call.finish(whole)

        return call._replace(columns=columns, finish=finish)

    def pieces(self, given: str | bytes, glossary: str | bytes = "") -> list[Piece]:
        """None at all if the text is to stay whole. `glossary` is the one that is sent with it."""
        if not self._can_cut or len(given) <= LONGEST_WHOLE or not (text := _valid_text(given)):
            return []
        prefix, text = split_prefix(text) if self._has_prefixes else ("", text)
        if _bare(text) in self._remembered or re2.search(software_spans.ICU_HEAD, text):
            return []
        found = [span for pattern in self._span_patterns for span in pattern.finditer(text)]
        is_in_span = bytearray(len(text))
        for span in found:
            is_in_span[span.start() : span.end()] = b"\1" * len(span[0])
        if is_in_span.count(0) <= LONGEST_WHOLE:
            return []
        terms = glossary.decode(errors="replace") if isinstance(glossary, bytes) else glossary
        in_terms = self._in_terms | _words_before_ends([line.partition("\t")[0] for line in terms.splitlines()])
        places = [0, *self._places(text, is_in_span, in_terms), len(text)]
        closed = {_tag_name(span[0]) for span in found if span[0].startswith("</")}
        has_price = bool(re2.search(software_spans.PRICE, text))
        pieces = []
        for start, end in itertools.pairwise(places):
            tail = ("-\n-" if end < len(text) else "\n-") + _reminders(own := text[start:end], closed, has_price)
            pieces.append(Piece(own, with_prefix(own + tail, prefix), tail))
        return pieces if pieces[1:] else []

    def _places(self, text: str, is_in_span: bytearray, in_terms: set[str]) -> Iterator[int]:
        """Each piece has a letter, as an old export translates a number that is alone in its row."""
        letter = _LETTER.search(text)
        for end in self._ends.finditer(text):
            if not letter or letter.start() >= end.end() or 1 in is_in_span[end.start() : end.end()]:
                continue
            if in_terms and end[0] != "\n":
                word = _BEFORE_THE_END.search(text[max(0, end.start() - 50) : end.end()])
                if word and word[1].lower().endswith(tuple(in_terms)):
                    continue
            if letter := _LETTER.search(text, end.end()):
                yield end.end()


def _valid_text(given: str | bytes) -> str:
    """As the export gets it; or "" if the export would mend or refuse it."""
    content = given.encode(errors="replace") if isinstance(given, str) else given
    try:
        return content.decode() if len(content) <= MAX_ROW_BYTES else ""
    except UnicodeDecodeError:
        return ""


def _bare(text: str) -> str:
    return "".join(text.split())


def _words_before_ends(terms: Collection[str]) -> set[str]:
    """A term may hold what looks like the end of a sentence, as "Yahoo! Mail" does."""
    return {word.lower() for term in terms for word in _END_IN_A_TERM.findall(term)}


def _tag_name(tag: str) -> str:
    found = _TAG_NAME.match(tag)
    return found[1].lower() if found else ""


def _reminders(piece: str, closed: set[str], has_price: bool) -> str:
    """A price and closing tags, where those of the whole text decide how the piece is read."""
    reminders = [" $10"] if has_price and "$" in piece else []
    if closed and "<" in piece:
        doubtful = regex.findall(software_spans.MAY_BE_TEXT, piece)
        names = {_tag_name(tag) for tag in doubtful if not regex.fullmatch(software_spans.HTML_TAG, tag)}
        reminders += (f" </{name}>" for name in sorted(names & closed))
    return "".join(reminders)
