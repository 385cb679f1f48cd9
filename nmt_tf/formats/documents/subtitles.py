"""SubRip and WebVTT subtitles. A sentence that runs over a few cues is translated whole, and shared among them."""

import abc
import html
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nmt_tf.errors import UserError
from nmt_tf.formats.documents.passages import Passage
from nmt_tf.formats.documents.pieces import Span, TextDocument
from nmt_tf.formats.documents.sharing import shared
from nmt_tf.formats.edits import Edit
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.inline_codes import Code, CodeKind, Part, text_of
from nmt_tf.formats.text_file import LINE_END, TextFile, read_whole

_MOST_CUES = 3  # of one text, as words may move among them, and must stay near their time
_MOST_LINES = 12
_PAUSE, _LONG_PAUSE = 1.5, 5.0  # seconds of silence that end a sentence: before a capital, and before any word
_TAG = r"</?[A-Za-z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}"
_SPEAKER = r"(?:[-–—]|>>|&gt;&gt;)\s*|[A-Z][A-Z .'\d]+:\s+(?=.*[a-z])"
_MARKUP = re.compile(rf"({_TAG}|[♪♫]+)")
_NEW_SPEAKER = re.compile(rf"(?:{_TAG}|\s)*?(?:(?P<sign>{_SPEAKER})|<v[ .])")
_ENDS_SENTENCE = re.compile(r"(?:(?<!\.)(?<!Mr)(?<!Mrs)(?<!Ms)(?<!Dr)(?<!St)\.|[!?。！？؟।\])])[\"'”’»\s]*$")
_NEXT_LINE = re.compile(r"[\r\n]\s*")
_AFTER_TIMES = re.compile(r"\d[ \t]*-[ -] *>[^\r\n]*\s*")
_ENDS_CLAUSE = re.compile(r"[.,;:!?…–—。，、；：！？،؟।\])♪♫][\"'”’»\s]*$")
_NEXT_FILE = re.compile(r"\ufeff+(?=\s*\d+\s+\d+:\d|WEBVTT)")  # where two files were joined
_TIMES = re.compile(r"\d:\d\d[,.:]\d+ *-[ -] *>|-[ -] *> *\d+:\d\d[,.:]\d")  # of which one may be mistyped
_ELLIPSIS = r"\.\.\.|…"


class _Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]


class _Piece(NamedTuple):
    """Lines of one cue that belong to one sentence."""

    start: int
    end: int
    raw: str
    cue: _Cue


class _Subtitles(TextDocument):
    """The data of a code is its text."""

    # A cue's number goes with the line ends, and its times are the head of its text.
    _BETWEEN_PIECES = re.compile(r"((?:\A|(?:\r\n|\r(?!\n)|\n){2,})(?:\d+[ \t]*[\r\n]+)?)")

    def __init__(self, path: Path, languages: Languages) -> None:
        super().__init__()
        self._file = TextFile(path, read_whole(path))
        sentences: list[list[_Piece]] = []
        for piece in self._pieces(self._cues(_NEXT_FILE.sub("\n\n", LINE_END.sub("\n", self._file.text)))):
            if sentences and _goes_on(sentences[-1][-1], piece):
                sentences[-1].append(piece)
            else:
                sentences.append([piece])
        self._sentences = [self._add_sentence(own) for pieces in sentences for own in _short_runs(pieces)]

    @abc.abstractmethod
    def _cues(self, text: str) -> list[_Cue]: ...

    def _read(self, text: str) -> str:
        return text

    def _written(self, text: str) -> str:
        return text

    def _pieces(self, cues: list[_Cue]) -> Iterator[_Piece]:
        """The libraries give a cue's lines, but not where they are."""
        text, done = self._file.text, 0
        for cue in cues:
            pieces: list[_Piece] = []
            for line in filter(None, map(str.strip, cue.lines)):
                starts = (found.end() for found in (_NEXT_LINE if pieces else _AFTER_TIMES).finditer(text, done))
                start = next((start for start in starts if text.startswith(line, start)), None)
                if start is None:
                    where = f"{self._file.path}, line {self._file.line_at(done) + 1}"
                    raise UserError(f"{where}: a cue's text does not follow its times", "mend that cue")
                if _TIMES.search(line):
                    where = f"{self._file.path}, line {self._file.line_at(start)}"
                    raise UserError(f"{where}: times stand in a cue's text", "mend them, or the lines before them")
                done = start + len(line)
                has_room = pieces and pieces[-1].raw.count("\n") < _MOST_LINES
                if has_room and not (_NEW_SPEAKER.match(line) or _ends_sentence(pieces[-1].raw)):
                    pieces[-1] = pieces[-1]._replace(end=done, raw=f"{pieces[-1].raw}\n{line}")
                else:
                    pieces.append(_Piece(start, done, line, cue))
            yield from pieces

    def _add_sentence(self, pieces: list[_Piece]) -> tuple[Passage, list[tuple[_Piece, Passage]]]:
        line = self._file.line_at(pieces[0].start)
        edges = [(place > 0, place < len(pieces) - 1) for place in range(len(pieces))]
        own = [Passage(self._parts(piece.raw, *edge)) for piece, edge in zip(pieces, edges, strict=True)]
        parts = [part for passage in own for part in (" ", *passage.body)]
        return self.add(parts[1:], line, self._stays_text), list(zip(pieces, own, strict=True))

    def _stays_text(self, parts: list[Part]) -> bool:
        """SubRip has no way to escape what looks like a tag."""
        return re.findall(_TAG, self._markup(parts)) == [
            tag for part in parts if isinstance(part, Code) for tag in re.findall(_TAG, part.data)
        ]

    def _parts(self, raw: str, is_continued: bool, goes_on: bool) -> Iterator[Part]:
        """A dash, a speaker's name, and the dots between the halves of a sentence stay where they are."""
        raw = re.sub(r"</(\w+)>\n<\1>", " ", raw).replace("\n", " ")
        speaker = _NEW_SPEAKER.match(raw)
        kept = [speaker.span("sign")] if speaker and speaker["sign"] else []
        if is_continued and (dots := re.match(rf"(?:{_TAG})*({_ELLIPSIS})", raw)):
            kept.append(dots.span(1))
        if goes_on and (dots := re.search(rf"({_ELLIPSIS})(?:{_TAG})*$", raw)):
            kept.append(dots.span(1))
        bounds = [0, *itertools.chain(*sorted(set(kept))), len(raw)]
        for number, (start, end) in enumerate(itertools.pairwise(bounds)):
            if number % 2:
                yield Code(CodeKind.UNSEEN, raw[start:end])
                continue
            for place, text in enumerate(_MARKUP.split(raw[start:end])):
                yield _code(text) if place % 2 else self._read(text)

    def _spans(self) -> Iterator[Span]:
        """One for each cue. Cues that sentences join are translated together, so each has the texts of all."""
        groups: list[tuple[list[int], list[_Piece]]] = []
        number = 0
        for sentence, shares in self._sentences:
            if not (groups and groups[-1][1][-1].cue is shares[0][0].cue):
                groups.append(([], []))
            groups[-1][0].extend([number] if sentence.text else [])
            groups[-1][1].extend(piece for piece, _ in shares)
            number += bool(sentence.text)
        for numbers, pieces in groups:
            cues = [list(run) for _, run in itertools.groupby(pieces, lambda piece: id(piece.cue))]
            yield from (Span(cue[0].start, cue[-1].end, numbers, is_shared=len(cues) > 1) for cue in cues)

    def _edits(self) -> list[Edit]:
        edits = []
        for sentence, pieces in self._sentences:
            if sentence.is_changed:
                shares = shared(sentence.parts, [len(text_of(own.body)) for _, own in pieces], repeats=True)
                for (piece, own), share in zip(pieces, shares, strict=True):
                    lines = shared(share, [1] * (1 + piece.raw.count("\n")), repeats=False)
                    text = self._markup(own.head) + "\n".join(map(self._markup, lines)) + self._markup(own.tail)
                    edits.append(Edit(piece.start, piece.end, text.replace("\n", self._file.line_end)))
        return edits

    def _markup(self, parts: list[Part]) -> str:
        def plain(text: str) -> str:
            return self._written(re.sub("-+>", "→", re.sub(r"[\r\n]+", " ", text)))  # --> marks a cue's times

        return "".join(plain(part) if isinstance(part, str) else part.data for part in parts)


def _code(markup: str) -> Code:
    if tag := re.match(r"<(/?)([A-Za-z]+)", markup):
        return Code(CodeKind.CLOSES if tag[1] else CodeKind.OPENS, markup, tag[2].lower())
    return Code(CodeKind.UNSEEN, markup)


def _words(raw: str) -> str:
    return re.sub(_TAG, "", raw).strip()


def _ends_sentence(raw: str) -> bool:
    return bool(_ENDS_SENTENCE.search(_words(raw)[-20:])) or _words(raw).endswith(("♪", "♫"))


def _goes_on(piece: _Piece, following: _Piece) -> bool:
    before, after, pause = _words(piece.raw), _words(following.raw), following.cue.start - piece.cue.end
    if piece.cue is following.cue or _ends_sentence(piece.raw) or _NEW_SPEAKER.match(following.raw):
        return False
    if re.search(r"<\d", piece.raw + following.raw):  # a time inside a cue must not move to another
        return False
    if not (re.search(r"\w", before) and re.match(rf"(?:{_ELLIPSIS})?\s*[\"'“‘]?\w", after)) or pause < -0.1:
        return False
    is_plain_continuation = after[0].islower() or after.startswith(("...", "…"))
    if before.endswith(("...", "…")):
        return is_plain_continuation and pause <= _LONG_PAUSE
    return pause <= (_LONG_PAUSE if is_plain_continuation else _PAUSE)


def _short_runs(sentence: list[_Piece]) -> Iterator[list[_Piece]]:
    """Cut at commas and the like. Where no such sign says what belongs together, each cue stands alone."""
    start = 0
    while start < len(sentence):
        ends = range(min(start + _MOST_CUES, len(sentence)), start, -1)
        end = next((end for end in ends if _ENDS_CLAUSE.search(_words(sentence[end - 1].raw)[-20:])), start + 1)
        yield sentence[start:end]
        start = end


class SubRipFile(_Subtitles):
    def _cues(self, text: str) -> list[_Cue]:
        import srt

        try:
            cues = list(srt.parse(text))
        except srt.SRTParseError as error:
            line = 1 + text.count("\n", 0, error.expected_start)
            raise UserError(f"{self._file.path}, line {line}: not a cue", "begin it with a number and times") from None
        except (ValueError, OverflowError) as error:
            raise UserError(f"{self._file.path}: a cue's times cannot be read ({error})", "mend them") from None
        return [_Cue(cue.start.total_seconds(), cue.end.total_seconds(), cue.content.split("\n")) for cue in cues]


class WebVttFile(_Subtitles):
    def _cues(self, text: str) -> list[_Cue]:
        import webvtt
        from webvtt.errors import MalformedCaptionError, MalformedFileError

        try:
            captions = webvtt.from_string(text).captions
        except (MalformedFileError, MalformedCaptionError, ValueError) as error:
            raise UserError(f"{self._file.path}: not WebVTT ({error})", "begin it with the line WEBVTT") from None
        if len(captions) < len(re.findall(r"(?m)^[ \t]*\d[\d:.,]+\s*-->", text)):  # the library passes over them
            raise UserError(
                f"{self._file.path}: a cue is malformed", "put a blank line before each, and write times as 00:01.500"
            )
        return [_Cue(_seconds(each.start), _seconds(each.end), list(each.lines)) for each in captions]

    def _read(self, text: str) -> str:
        return html.unescape(text)

    def _written(self, text: str) -> str:
        return html.escape(text, quote=False)


def _seconds(time: str) -> float:
    return sum(float(field) * 60**power for power, field in enumerate(reversed(time.split(":"))))
